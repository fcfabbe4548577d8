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
_HELD_S = 0.5
_POSES, _LEAST_DIFFERENT = 16, 12
_MOST_NOISE = np.array([0.006, 0.006, 0.1])
_LEAST_REVERSALS = 0.5  # Noise turns back at two steps in three.


class FrozenPoseCheck:
    """A source that has once shown an object at rest with noise cannot measure the same pose for long."""

    def __init__(self) -> None:
        self._changes: deque[Pose2D] = deque(maxlen=_POSES)
        self._held: Estimate | None = None
        self._is_noisy = False

    def is_frozen(self, estimate: Estimate) -> bool:
        """Take every pose, and say whether it is an old one under a new stamp."""
        if not (self._held and self._held.pose == estimate.pose):
            self._held = estimate
            self._is_noisy = self._is_noisy or self._shows_noise(estimate.pose)
        return self._is_noisy and estimate.stamp_s - self._held.stamp_s > _HELD_S

    def _shows_noise(self, pose: Pose2D) -> bool:
        if self._changes and (np.abs(np.subtract(pose, self._changes[-1])) < SAME).all():
            return False
        self._changes.append(pose)
        return len(self._changes) == _POSES and _is_noise(offsets_from_last(np.array(self._changes)))


def _is_noise(offsets: Array) -> bool:
    """Whether (N, 3) poses go to and fro about one place, and not merely between two rounded values."""
    steps = np.diff(offsets[:, np.ptp(offsets, axis=0) >= SAME], axis=0)
    return bool(
        ((steps[1:] * steps[:-1] < 0).mean(axis=0) >= _LEAST_REVERSALS).all()
        and (np.quantile(np.abs(offsets), 0.8, axis=0) < _MOST_NOISE).all()
        and len(np.unique(offsets, axis=0)) >= _LEAST_DIFFERENT
    )
