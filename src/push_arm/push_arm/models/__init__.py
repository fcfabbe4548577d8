"""The facts of each supported arm, from the YAML file of its name in this folder."""

from functools import cache
from importlib.resources import files

from pydantic import BaseModel, ConfigDict

from push_core import Scene
from push_core.files.documents import parse_yaml


class Drivetrain(BaseModel):
    """For each joint, the inertia of its motor as the link feels it, and its dry friction."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rotor_kg_m2: tuple[float, ...]
    friction_nm: tuple[float, ...]


class ArmModel(BaseModel):
    """`fr3.yaml` explains each field. Those that a node has a parameter for are that parameter's default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    urdf: str
    srdf: str
    base_link: str
    flange: str
    controller: str
    joint_states: str
    home: tuple[float, ...]
    joint_acceleration: float
    lag_s2: float
    held_joints: tuple[int, ...]
    drivetrain: Drivetrain | None = None
    reach_m: tuple[float, float]
    guided_reach_m: float
    flange_radius_m: float
    flange_to_fingers_m: float
    hand_size_m: tuple[float, float, float]
    wrist_height_m: float
    limb_radius_m: float
    elbow_height_m: float
    elbow_share: float


@cache
def model_named(name: str) -> ArmModel:
    return parse_yaml(ArmModel, files(__name__).joinpath(f"{name}.yaml").read_bytes(), f"{name}.yaml")


def arm_model(scene: Scene) -> ArmModel:
    """The model of the scene's robot. A scene with no robot has the simulator's, a Panda."""
    return model_named(scene.robot.model if scene.robot else "panda")
