"""An `ArmWorld` as the physics of franka-sim's server, which chooses these methods' names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from franka_sim import ControlMode

from push_sim.rehearsal.world import ArmWorld, ForceEstimate


class Backend:
    def __init__(self, world: ArmWorld) -> None:
        self.torques_nm: Sequence[float] = [0.0] * len(world.joints()[0])
        self._flange_from_tool = np.eye(4)
        self._world = world
        self.estimate_forces()

    def estimate_forces(self) -> ForceEstimate:
        self._forces = self._world.estimate_forces(self._flange_from_tool)
        return self._forces

    def get_robot_state(self) -> dict[str, Any]:
        angles, speeds = self._world.joints()
        return {"q": angles, "dq": speeds, "O_T_EE": self._forces.base_from_tool.ravel("F")}

    def set_control_mode(self, mode: ControlMode) -> None:
        if mode is ControlMode.TORQUE:
            self._world.release()

    def update_joint_positions(self, _: Sequence[float]) -> None:
        """The server calls this only to end a motion, with the angles that the arm already has."""
        self._world.hold()

    def update_torques(self, torques_nm: Sequence[float]) -> None:
        self.torques_nm = torques_nm

    def update_ee_transform(self, columns: Sequence[float]) -> None:
        self._flange_from_tool = np.reshape(columns, (4, 4), order="F")
