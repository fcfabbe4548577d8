"""The names and files of the robot, which default to the file of the scene's `robot.model`."""

import re
from pathlib import Path
from typing import Any, Self
from xml.etree import ElementTree

from ament_index_python import PackageNotFoundError, get_package_share_directory
from pydantic import Field, model_validator

from push_arm.arm import TipLimits
from push_arm.jointed.description import semantics, with_stick
from push_arm.models import ArmModel, arm_model
from push_core import InputError, Scene
from push_core.files.documents import read_limited
from push_core.ros.node import SceneParameters

_MAX_DESCRIPTION_BYTES = 5_000_000
_PACKAGE_URL = re.compile(r"package://(\w+)")


class ControllerParameters(SceneParameters):
    controller: str = Field(description="The trajectory controller's action.")

    @classmethod
    def for_scene(cls, scene: Scene) -> Self:
        """The defaults for this scene's robot."""
        return cls.model_validate(arm_model(scene).model_dump(include=set(cls.model_fields)))

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        scene = SceneParameters(scene=given.get("scene", "")).load_scene()
        return arm_model(scene).model_dump(include=set(cls.model_fields)) | given


class RobotParameters(ControllerParameters):
    urdf: str = Field(description="The robot's description without the stick: a path or a package URL.")
    srdf: str = Field(description="Says which pairs of links cannot collide: a path, a package URL or empty.")
    flange: str = Field(description="The link that carries the stick or the hand.")
    joint_states: str = Field(description="A topic that falls silent when the robot does.")

    def description(self, scene: Scene) -> str:
        return with_stick(_read(self.urdf, scene), scene, self.flange)

    def semantics(self, scene: Scene) -> str:
        return semantics(self.srdf and _read(self.srdf, scene), self.description(scene))


class ArmParameters(RobotParameters):
    home: list[float] = Field(description="Joint angles to park at, with the stick upright.")
    joint_acceleration: float = Field(gt=0, description="The most that a plan may ask, in rad/s².")
    lag_s2: float = Field(ge=0, description="Metres that the tip trails its plan for each m/s²; slows it.")
    use_driver: bool = Field(
        False, description="Move only while the node `franka` says that the robot is ready."
    )
    wrench: str = Field(description="The WrenchStamped topic of the force limit; empty if `franka` has it.")
    max_force_n: float = Field(20.0, gt=0, le=60, description="With `wrench`, a push stops at this force.")
    max_tare_n: float = Field(5.0, ge=0, le=10, description="With `wrench`, the most force that is tared.")
    silence_timeout_s: float = Field(
        0.5, gt=0, description="How long joint states, wrench, watchdog or `franka` may be silent."
    )
    controller_timeout_s: float = Field(2.0, gt=0, description="How late the controller may answer.")
    max_tip_error_m: float = Field(
        TipLimits.max_tip_error_m, gt=0, le=0.01, description="How far from its target the tip may stop."
    )
    max_lag_m: float = Field(
        TipLimits.max_lag_m, gt=0, le=0.05, description="How far the tip may trail the command in a push."
    )
    max_deflection_m: float = Field(
        TipLimits.max_deflection_m, gt=0, le=0.025, description="How far a push may force the tip aside."
    )
    max_stray_m: float = Field(
        TipLimits.max_stray_m, gt=0, le=0.02, description="How far from its path the moving tip may be."
    )

    def arm_model(self, scene: Scene) -> ArmModel:
        """The scene's arm, with these parameters in place of what its file says."""
        return arm_model(scene).model_copy(update=self.model_dump(include=set(ArmModel.model_fields)))


def robot_description(scene: Scene) -> str:
    """The URDF of the scene's robot, with the stick. Its root link is `table`."""
    return RobotParameters.for_scene(scene).description(scene)


def with_paths(text: str) -> str:
    """The text with a path for each package URL."""
    try:
        return _PACKAGE_URL.sub(lambda url: get_package_share_directory(url[1]), text)
    except PackageNotFoundError as error:
        name = error.args[0].split(",")[0]
        raise InputError(
            f"{name}; the arm needs a full ROS 2 with MoveIt and its description, see docs/arm.md"
        ) from None


def _read(url: str, scene: Scene) -> str:
    path = Path(with_paths(url))
    if path.suffix != ".xacro":
        try:
            root = ElementTree.fromstring(read_limited(path, _MAX_DESCRIPTION_BYTES))
        except ElementTree.ParseError as error:
            raise InputError(f"{path} is not valid XML: {error}") from None
        return ElementTree.tostring(root, encoding="unicode")
    import xacro  # Plain XML needs no full ROS.

    try:
        return xacro.process_file(str(path), mappings=dict(arm_model(scene).xacro_arguments)).toxml()
    except xacro.XacroException as error:
        raise InputError(f"{path}: {error}") from None
