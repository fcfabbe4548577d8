"""Fusing poses from a source of the user's own, such as motion capture, whose noise has to be measured."""

from collections import deque

import numpy as np
from scipy.special import ndtr, stdtrit

from push_core import Estimate, Pose2D
from push_core.pose import Array, wrap

_EXACT = np.array([2e-5, 2e-5, 2e-4])  # Poses that differ by less, in x, y and yaw, have no noise.
_EXACT_POSES = 3
_FINE = np.array([1.5e-4, 1.5e-4, 1.5e-3])  # A standard error that is not worth waiting to improve.
_LEAST_POSES = 15
_LEAST_INDEPENDENT = 8
_LONGEST_S = 3.0
_DRIFT_SIGMAS = 3.0


class OutsidePoses:
    """Averages the poses of an object at rest for up to 3 s, or until the mean is fine enough.

    For n poses of variance s² and lag-one autocorrelation r, the mean's variance is s² / m, where
    m = n (1 - r) / (1 + r) counts the independent poses. Student's t widens that, so that three sigma keep
    their meaning. Of a stated covariance, the part that does not show as scatter is kept as a bias.
    """

    def __init__(self) -> None:
        self._window: deque[Estimate] = deque()

    def add(self, estimate: Estimate) -> Estimate | None:
        """The object's pose once the estimates so far show it at rest."""
        window = self._window
        window.append(estimate)
        is_full = estimate.stamp_s - window[0].stamp_s >= _LONGEST_S
        while len(window) > _LEAST_POSES and estimate.stamp_s - window[1].stamp_s >= _LONGEST_S:
            window.popleft()
        offsets = np.array([each.pose for each in window]) - estimate.pose
        offsets[:, 2] = wrap(offsets[:, 2])
        if len(window) >= _EXACT_POSES and (np.ptp(offsets[-_EXACT_POSES:], axis=0) < _EXACT).all():
            return estimate
        if len(window) < _LEAST_POSES:
            return None

        is_noisy = np.ptp(offsets, axis=0) >= _EXACT
        scatter, independent = offsets.var(axis=0, ddof=1), _independent_count(offsets)
        early, late = np.array_split(offsets, 2)
        drift_std = 2 * np.sqrt(scatter / independent)
        drifts = np.abs(late.mean(axis=0) - early.mean(axis=0)) > _DRIFT_SIGMAS * drift_std
        if (is_noisy & (drifts | (independent < _LEAST_INDEPENDENT))).any():
            return None
        widening = stdtrit(np.maximum(independent, _LEAST_INDEPENDENT) - 1, ndtr(3.0)) / 3.0
        variance = widening**2 * scatter / independent
        if not (is_full or (variance < _FINE**2).all()):
            return None
        bias = np.maximum(estimate.covariance.diagonal() - scatter, 0.0)
        x, y, yaw = offsets.mean(axis=0) + estimate.pose
        return Estimate(Pose2D.of([x, y, wrap(yaw)]), np.diag(variance + bias), estimate.stamp_s)


def _independent_count(offsets: Array) -> Array:
    """For each axis of (N, 3) offsets. The autocorrelation is corrected for its bias in short series."""
    centred, count = offsets - offsets.mean(axis=0), len(offsets)
    correlation = (centred[1:] * centred[:-1]).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1e-30)
    correlation = np.clip(correlation + (1 + 4 * correlation) / count, 0.0, 0.999)
    return count * (1 - correlation) / (1 + correlation)
