"""An arm on ros2_control's mock hardware, with a simulated table and camera, for `real.launch.py`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from push_arm.jointed.kinematics import Chain
from push_arm.models import arm_model
from push_bringup.graphs.nodes import NodeSpec
from push_core import InputError, Scene

NAMESPACE = "mock"
"""Of the simulator, whose topics stand in for those of the sensors' drivers."""
_BROADCASTER = "joint_state_broadcaster"
_RATE_HZ = 100
_FRAME_RATE_HZ = 10.0


@dataclass(frozen=True)
class MockCell:
    """`urdf` is the scene's arm. The controller runs trajectories at `speed_scaling` times their speed."""

    scene_path: Path
    urdf: str
    speed_scaling: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.speed_scaling <= 1:
            raise InputError(f"speed_scaling is {self.speed_scaling:g}; give a share above 0 and at most 1")
        if self._model.driver or self._model.drivetrain:
            raise InputError(
                "mock hardware takes positions, so it suits no arm with a driver or a drivetrain"
            )

    @property
    def controllers(self) -> list[str]:
        return [_BROADCASTER, self._model.controller.split("/")[-2]]

    @property
    def joint_states(self) -> str:
        return self._model.joint_states

    def description(self) -> str:
        """The URDF, with mock hardware that stands at home in place of any other."""
        robot = ElementTree.fromstring(self.urdf)
        robot[:] = [part for part in robot if part.tag != "ros2_control"]
        joints = "".join(
            f'<joint name="{name}"><command_interface name="position"/><state_interface name="velocity"/>'
            f'<state_interface name="position"><param name="initial_value">{angle}</param></state_interface>'
            "</joint>"
            for name, angle in zip(Chain(self.urdf).names, self._model.home, strict=True)
        )
        hardware = "<hardware><plugin>mock_components/GenericSystem</plugin></hardware>"
        robot.append(
            ElementTree.fromstring(
                f'<ros2_control name="mock" type="system">{hardware}{joints}</ros2_control>'
            )
        )
        return ElementTree.tostring(robot, encoding="unicode")

    def parameters(self) -> dict[str, Any]:
        """The content of ros2_control's parameters file."""
        broadcaster, controller = self.controllers
        sections = {
            "controller_manager": {
                "update_rate": _RATE_HZ,
                "overruns": {"print_warnings": False},
                broadcaster: {"type": "joint_state_broadcaster/JointStateBroadcaster"},
                controller: {"type": "joint_trajectory_controller/JointTrajectoryController"},
            },
            controller: {
                "joints": Chain(self.urdf).names,
                "command_interfaces": ["position"],
                "state_interfaces": ["position", "velocity"],
                "speed_scaling": {"initial_scaling_factor": self.speed_scaling},
            },
        }
        return {f"/**/{node}": {"ros__parameters": values} for node, values in sections.items()}

    def simulator(self) -> NodeSpec:
        parameters = {"scene": str(self.scene_path), "joint_states": f"/{self.joint_states.lstrip('/')}"}
        return NodeSpec(
            "push_sim", "sim_bridge", {**parameters, "follow_joints": True, "frame_rate_hz": _FRAME_RATE_HZ}
        )

    @property
    def _model(self) -> Any:
        return arm_model(Scene.load(self.scene_path))
