"""Where a hand would leave the joints, to bring the ball to a point with the stick upright."""

import numpy as np
from scipy.optimize import least_squares

from push_arm.arm import Position
from push_arm.jointed.description import HOME_RAD
from push_arm.jointed.kinematics import Chain
from push_core import InputError
from push_core.pose import Array

_DOWN = (0.0, 0.0, -1.0)
_HOMESICKNESS = 1e-4
_TOLERANCE = 1e-5


def upright_at(chain: Chain, point: Position) -> Array:
    """(J,) angles within the joints' ranges and near home, or `InputError`."""

    def errors(angles_rad: Array) -> Array:
        frame = chain.tip_frames(angles_rad)
        return np.r_[frame[:3, 3] - point, frame[:3, 2] - _DOWN, _HOMESICKNESS * (angles_rad - HOME_RAD)]

    if np.isfinite(point).all():
        ranges_rad = np.transpose([joint.range_rad for joint in chain.joints])
        found = least_squares(errors, HOME_RAD, bounds=ranges_rad, max_nfev=100)
        if np.abs(found.fun[:6]).max() < _TOLERANCE:
            return found.x
    raise InputError(f"the arm cannot hold the stick upright at {point}; choose a point within its reach")
