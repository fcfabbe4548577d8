"""The names and files of the robot, which default to the Panda of moveit_resources."""

import re
from pathlib import Path

from ament_index_python import PackageNotFoundError, get_package_share_directory
from pydantic import Field

from push_arm.description import HOME_RAD, semantics, with_stick
from push_core import InputError, Scene
from push_core.documents import read_limited
from push_core.ros.node import Parameters, SceneParameters

_MAX_DESCRIPTION_BYTES = 5_000_000
_PACKAGE_URL = re.compile(r"package://(\w+)")


class ControllerParameters(Parameters):
    controller: str = Field(
        "panda_arm_controller/follow_joint_trajectory", description="The trajectory controller's action."
    )


class RobotParameters(SceneParameters, ControllerParameters):
    urdf: str = Field(
        "package://moveit_resources_panda_description/urdf/panda.urdf",
        description="The robot's description without the stick: a path or a package URL.",
    )
    srdf: str = Field(
        "package://moveit_resources_panda_moveit_config/config/panda.srdf",
        description="Says which pairs of links cannot collide: a path or a package URL.",
    )
    flange: str = Field("panda_link8", description="The link that carries the stick or the hand.")
    joint_states: str = Field("joint_states", description="A topic that falls silent when the robot does.")

    def description(self, scene: Scene) -> str:
        return with_stick(_read(self.urdf), scene, self.flange)

    def semantics(self, scene: Scene) -> str:
        return semantics(_read(self.srdf), self.description(scene))


class ArmParameters(RobotParameters):
    home: list[float] = Field(list(HOME_RAD), description="Joint angles to park at, with the stick upright.")
    joint_acceleration: float = Field(5.0, gt=0, description="The most that a plan may ask, in rad/s².")
    silence_timeout_s: float = Field(
        0.5, gt=0, description="How long joint states or watchdog may be silent."
    )
    controller_timeout_s: float = Field(2.0, gt=0, description="How late the controller may answer.")


def robot_description(scene: Scene) -> str:
    """The default robot's URDF, with the stick. Its root link is `table`."""
    return RobotParameters.model_validate({}).description(scene)


def with_paths(text: str) -> str:
    """The text with a path for each package URL."""
    try:
        return _PACKAGE_URL.sub(lambda url: get_package_share_directory(url[1]), text)
    except PackageNotFoundError as error:
        name = error.args[0].split(",")[0]
        raise InputError(f"{name}; the arm needs a full ROS 2 with MoveIt, see docs/arm.md") from None


def _read(url: str) -> str:
    return read_limited(Path(with_paths(url)), _MAX_DESCRIPTION_BYTES).decode()
