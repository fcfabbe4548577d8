"""Telling the outcome of a push from an object that was also moved by hand."""

import numpy as np

from push_core import Footprint
from push_core.pose import Array, from_frame, into_frame

_SENSING_M = 0.005
_MODEL_SHARE = 0.6


def is_plausible(
    footprint: Footprint, pusher_radius_m: float, push: Array, motion: Array, expected: Array
) -> bool:
    """Whether a push alone could have caused a motion. All three are in the object's frame before it.

    Whatever the friction, the tip cannot end inside the object, the object cannot run ahead of the tip
    that pushed it, and it cannot turn far from what was expected. Smaller knocks are left to the model.
    """
    engaged_m = float(footprint.contact_travels(push, pusher_radius_m))
    gap_m, expected_gap_m = footprint.distances(into_frame([motion, expected], push[2:])) - pusher_radius_m
    if gap_m < -_SENSING_M or gap_m > 2 * max(expected_gap_m, 0.0) + _SENSING_M + 0.05 * engaged_m:
        return False
    seen, foreseen = from_frame(np.array([motion, expected])[:, None], footprint.outline)
    return bool(np.linalg.norm(seen - foreseen, axis=1).mean() < _MODEL_SHARE * engaged_m + _SENSING_M)
