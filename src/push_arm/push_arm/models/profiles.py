"""What each maker's packages call the parts of their robot. Every entry is the default of a parameter."""

from dataclasses import dataclass

from push_core import Scene


@dataclass(frozen=True)
class Profile:
    urdf: str
    srdf: str
    flange: str
    controller: str
    joint_states: str
    joint_acceleration: float
    lag_s2: float


PROFILES = {
    "fr3": Profile(
        urdf="package://franka_description/robots/fr3/fr3.urdf.xacro",
        srdf="package://franka_description/robots/fr3/fr3.srdf.xacro",
        flange="fr3_link8",
        controller="fr3_arm_controller/follow_joint_trajectory",
        joint_states="franka/joint_states",  # `joint_states` goes on with fresh stamps after a reflex.
        joint_acceleration=3.75,
        lag_s2=0.007,
    ),
    "panda": Profile(
        urdf="package://moveit_resources_panda_description/urdf/panda.urdf",
        srdf="package://moveit_resources_panda_moveit_config/config/panda.srdf",
        flange="panda_link8",
        controller="panda_arm_controller/follow_joint_trajectory",
        joint_states="joint_states",
        joint_acceleration=5.0,
        lag_s2=0.0,
    ),
}


def profile_of(scene: Scene) -> Profile:
    """A scene with no robot has the simulator's, a Panda."""
    return PROFILES[scene.robot.model if scene.robot else "panda"]
