"""When a Franka calls a force a contact, and when a collision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from push_core.pose import Array

JOINT_REFLEX, CARTESIAN_REFLEX, LOST_COMMUNICATION = 6, 7, 25
"""Places in the robot's list of errors."""


@dataclass(frozen=True)
class Thresholds:
    """The limits for each joint, and for each force and torque at the tool. The defaults are lax guesses."""

    joint_contact: ArrayLike = 50.0
    joint_collision: ArrayLike = 50.0
    cartesian_contact: ArrayLike = 100.0
    cartesian_collision: ArrayLike = 100.0

    def exceeded(self, torques_nm: Array, wrench: Array) -> dict[str, Any]:
        """Flags under the names that they have in the robot's state."""
        joint, cartesian = np.abs(torques_nm), np.abs(wrench)
        return {
            name: ((joint if name.startswith("joint") else cartesian) > limits).tolist()
            for name, limits in vars(self).items()
        }


def reflexes(flags: dict[str, Any]) -> list[int]:
    causes = {JOINT_REFLEX: "joint_collision", CARTESIAN_REFLEX: "cartesian_collision"}
    return [error for error, name in causes.items() if any(flags[name])]
