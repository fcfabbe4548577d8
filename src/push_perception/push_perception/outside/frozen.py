"""Noticing a source of poses that has frozen, which would otherwise look like an object at rest."""

from collections import deque

import numpy as np

from push_core import Estimate, Pose2D
from push_core.pose import Array
from push_perception.outside.drift import offsets_from_last

SAME = np.array([2e-5, 2e-5, 2e-4])
"""Poses that differ by less, in x, y and yaw, are the same."""
REPEATS = (
    "the source repeats one pose under new stamps; restart it, or have it fall silent when it sees nothing"
)
FROZEN_S = 0.5
LEAST_DIFFERENT = 12
"""Fewer poses may be a flicker between rounded values."""
_MOST_NOISE = np.array([0.006, 0.006, 0.1])
_LEAST_REVERSALS = 0.5  # Noise turns back at two steps in three.


class FrozenPoseCheck:
    """A source that `is_noisy` cannot measure the same pose twice.

    It counts as that once so many `poses` in a row have shown an object at rest with noise.
    """

    def __init__(self, poses: int) -> None:
        self.is_noisy = False
        self._changes: deque[Pose2D] = deque(maxlen=poses)
        self._held: Estimate | None = None

    def repeated_s(self, estimate: Estimate) -> float:
        """Take every pose, and say for how long a noisy source has given it under new stamps."""
        if not (self._held and self._held.pose == estimate.pose):
            self._held = estimate
            self.is_noisy = self.is_noisy or self._shows_noise(estimate.pose)
        return (estimate.stamp_s - self._held.stamp_s) * self.is_noisy

    def _shows_noise(self, pose: Pose2D) -> bool:
        if self._changes and (np.abs(np.subtract(pose, self._changes[-1])) < SAME).all():
            return False
        self._changes.append(pose)
        is_full = len(self._changes) == self._changes.maxlen
        return is_full and _is_noise(offsets_from_last(np.array(self._changes)))


def _is_noise(offsets: Array) -> bool:
    """Whether (N, 3) poses go to and fro about one place."""
    steps = np.diff(offsets[:, np.ptp(offsets, axis=0) >= SAME], axis=0)
    return bool(
        ((steps[1:] * steps[:-1] < 0).mean(axis=0) >= _LEAST_REVERSALS).all()
        and (np.quantile(np.abs(offsets), 0.8, axis=0) < _MOST_NOISE).all()
        and len(np.unique(offsets, axis=0)) >= LEAST_DIFFERENT
    )
