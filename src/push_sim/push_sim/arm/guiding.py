"""Where a hand would leave the joints, to bring the ball to a point with the stick upright."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from push_arm.arm import Position
from push_arm.jointed.kinematics import Chain
from push_core import InputError
from push_core.pose import Array

_DOWN = (0.0, 0.0, -1.0)
_LIMIT_ROOM_RAD = 0.05
_TOLERANCE_M = 2e-4


def upright_at(chain: Chain, point: Position, posture_rad: ArrayLike, roughly: bool = False) -> Array:
    """(J,) angles q within the joints' ranges that put the ball at `point`, or `InputError`.

    They minimise |tip(q) - point|² + a² |stick(q) - down|² + b² |q - posture|². With `roughly`,
    the stick may lean by several degrees to spare the joints, as it does in a person's hand.
    """
    a, b = (0.01, 0.002) if roughly else (1.0, 1e-4)

    def errors(angles_rad: Array) -> Array:
        frame = chain.tip_frames(angles_rad)
        return np.r_[frame[:3, 3] - point, a * (frame[:3, 2] - _DOWN), b * (angles_rad - posture_rad)]

    if np.isfinite(point).all():
        low, high = np.transpose([joint.range_rad for joint in chain.joints])
        low, high = low + _LIMIT_ROOM_RAD, high - _LIMIT_ROOM_RAD
        found = least_squares(errors, np.clip(posture_rad, low, high), bounds=(low, high), max_nfev=100)
        if np.abs(found.fun[:3]).max() < _TOLERANCE_M:
            return found.x
    raise InputError(f"the arm cannot hold the stick upright at {point}; choose a point within its reach")
