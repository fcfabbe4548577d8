"""The facts of an arm, from a YAML file: one of those in this folder, or the user's own."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from push_core import InputError, Scene
from push_core.files.documents import load_yaml, read_limited, validate
from push_core.scene.equipment import SHIPPED_ARMS

_MAX_BYTES = 100_000
_TASK_FREEDOMS = 5  # The tip's position, and the stick's lean both ways.
_Length = Annotated[float, Field(gt=0, le=3)]
_Amounts = tuple[Annotated[float, Field(ge=0, le=10)], ...]


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Drivetrain(_Facts):
    """For each joint, the inertia of its motor as the link feels it, and its dry friction."""

    rotor_kg_m2: _Amounts
    friction_nm: _Amounts


class ArmModel(_Facts):
    """docs/arm.md explains each field. Where a node has a parameter of its name, it is the default."""

    name: str
    urdf: str
    xacro_arguments: dict[str, str] = {}
    srdf: str = ""
    base_link: str = ""
    flange: str
    controller: str
    joint_states: str = "joint_states"
    wrench: str = ""
    driver: Literal["franka_ros2"] | None = None

    home: tuple[float, ...]
    held_joints: tuple[int, ...]
    joint_acceleration: Annotated[float, Field(gt=0)] = 3.75
    lag_s2: Annotated[float, Field(ge=0, le=0.015)] = 0.007
    drivetrain: Drivetrain | None = None
    reach_m: tuple[_Length, _Length]
    guided_reach_m: _Length

    flange_radius_m: _Length
    wrist_height_m: _Length
    limb_radius_m: _Length
    elbow_height_m: _Length
    elbow_share: Annotated[float, Field(ge=0, le=1)]
    flange_to_fingers_m: Annotated[float, Field(ge=0, le=1)] = 0.0
    hand_size_m: tuple[_Length, _Length, _Length] = (0.20, 0.06, 0.07)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        joints, held = len(self.home), set(self.held_joints)
        if len(self.held_joints) != len(held & set(range(joints))) or joints - len(held) != _TASK_FREEDOMS:
            raise ValueError(
                f"held_joints must name all but {_TASK_FREEDOMS} of the {joints} joints of `home`, counted "
                "from 0; hold the last joint, and for seven joints also the one that swings the elbow"
            )
        if not self.reach_m[0] < self.reach_m[1] <= self.guided_reach_m:
            raise ValueError("reach_m must be [nearest, farthest], and guided_reach_m at least the farthest")
        return self


@cache
def model_named(name: str) -> ArmModel:
    """A shipped arm, or the one in the file at this path. With `like`, it starts from a shipped one."""
    path = Path(__file__).with_name(f"{name}.yaml") if name in SHIPPED_ARMS else Path(name)
    facts = load_yaml(read_limited(path, _MAX_BYTES), str(path))
    if isinstance(facts, dict):
        for key in ("urdf", "srdf"):
            if (place := facts.get(key)) and isinstance(place, str) and not place.startswith("package://"):
                facts[key] = str(path.parent / place)
        if (like := facts.pop("like", None)) is not None:
            if like not in SHIPPED_ARMS:
                raise InputError(f"{path}: like is {like!r}; choose from {', '.join(SHIPPED_ARMS)}")
            facts = dict(model_named(like)) | facts
    return validate(ArmModel, facts, str(path))


def arm_model(scene: Scene) -> ArmModel:
    """The model of the scene's robot. A scene with no robot has the simulator's, a Panda."""
    return model_named(scene.robot.model if scene.robot else "panda")
