"""Making a robot's estimate of the external force fit to be held against a limit."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from push_core.pose import Array


class SpikeFilter:
    """Drops a wrong sample, and does not delay a force that rises steadily, as against a jammed object.

    With f0 the newest sample and d the median of the last three changes, the output along each axis is
    median(f0, f1 + d, f2 + 2 d). A sudden step shows one sample late.
    """

    def __init__(self) -> None:
        self._samples_n = deque[ArrayLike](maxlen=4)

    def update(self, force_n: ArrayLike) -> Array:
        self._samples_n.extend([force_n] * (1 if self._samples_n else 4))
        samples_n = np.array(self._samples_n)
        change_n = np.median(np.diff(samples_n, axis=0), axis=0)
        return np.median(samples_n[1:] + np.outer([2, 1, 0], change_n), axis=0)


def tare_n(resting_n: ArrayLike, max_tare_n: float) -> Array:
    """The offset to subtract, given a reading at rest. It is bounded, so that it cannot hide a contact."""
    offset_n = np.nan_to_num(resting_n, posinf=0.0, neginf=0.0)
    return offset_n * min(max_tare_n / max(float(np.linalg.norm(offset_n)), 1e-9), 1.0)


def excess_force(force_n: ArrayLike, max_force_n: float) -> str:
    """The reason to stop if a (3,) contact force is over its limit or not finite, else an empty text."""
    if (size_n := np.linalg.norm(force_n)) <= max_force_n:
        return ""
    return (
        f"the arm presses with {size_n:.0f} N (max {max_force_n:g}); "
        "is the object jammed, or the stick's mass wrong?"
    )
