"""Fusing poses from a source of the user's own, such as motion capture, whose noise has to be measured."""

from collections import deque
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, stdtrit

from push_core import Estimate, Pose2D
from push_core.pose import Array, wrap
from push_core.scene.equipment import MARKER_ERROR_M
from push_perception.outside.drift import DriftMeter, offsets_from_last
from push_perception.outside.frozen import FROZEN_S, LEAST_DIFFERENT, REPEATS, SAME, FrozenPoseCheck

_EXACT_POSES = 3
_FINE = np.array([1.5e-4, 1.5e-4, 1.5e-3])  # A standard error that is not worth waiting to improve.
_LEAST_POSES = 15
_LEAST_INDEPENDENT = 8
_SHORTEST_S = 1.5
_LONGEST_S = 3.0
_QUICK_S, _QUICK_POSES = 0.3, 4
_OUTLIER_MEDIANS = 7.0  # For Gaussian noise this is 4.7 sigma.
_LEAST_USUAL = 0.85
_DRIFT_SIGMAS = 3.0
_BLOCKS = 6
_LEVER_M = 0.1  # A bias in position goes with the turn that it means at this distance.
_UNWATCHED_POSES = 150  # Between looks, a shorter spell of noise may be a hand that holds the object.
_MOST_WANDER = 4 * _FINE  # Beyond this, it is the object that is taken to move.


class OutsideSource:
    """What has been seen of a source. `scatter` is the covariance of one of its poses, as a look measured it.

    `noise_density` is the covariance of a look's mean times the look's seconds.
    `bias_m` is the standard deviation of the error that no look can show. If it is not given, a source that
    is not exact and states no covariance is taken to have that of a marker.
    """

    def __init__(self, bias_m: float | None = None) -> None:
        self.is_exact = False
        self.scatter: Array = np.zeros((3, 3))
        self.noise_density: Array = np.zeros((3, 3))
        self.frozen = FrozenPoseCheck(_UNWATCHED_POSES)
        self._bias_m = bias_m
        self._is_stated = True
        self._drift = DriftMeter()

    def watch(self, estimate: Estimate) -> Estimate:
        """Take every pose, also between looks. One that states no covariance gets the measured one.

        Raises `ValueError` for a pose that a noisy source has only stamped anew.
        """
        if self.frozen.repeated_s(estimate) > FROZEN_S:
            raise ValueError(f"{REPEATS}. If you have replaced it by an exact one, restart push_server")
        self._drift.add(estimate)
        self._is_stated = bool(estimate.covariance.any())
        return (
            estimate if self._is_stated else replace(estimate, covariance=self.scatter + self.bias(estimate))
        )

    def look(self, quick: bool = False) -> "OutsidePoses | QuickLook":
        """A look can be `quick` only once a long one has measured the noise."""
        self._drift.interrupt()
        return QuickLook(self) if quick and self.scatter.any() else OutsidePoses(self)

    def bias(self, estimate: Estimate) -> Array:
        """The covariance of the error that averaging leaves: the largest of stated, assumed and measured."""
        stated = estimate.covariance * self._is_stated
        is_unknown = self.scatter.any() and not stated.any()
        bias_m = MARKER_ERROR_M * is_unknown if self._bias_m is None else self._bias_m
        least = np.maximum((bias_m / np.array([1, 1, _LEVER_M])) ** 2, self._drift.variances)
        unseen = _unseen_part(stated, self.scatter)
        return unseen + np.diag(np.maximum(least - unseen.diagonal(), 0.0))


class OutsidePoses:
    """Averages the poses of an object at rest for 1.5 s, and for up to 3 s until the mean is fine enough.

    For n poses of variance s² and autocorrelations r_k, the mean's variance is s² / m, where
    m = n / (1 + 2 sum r_k) counts the independent poses. Student's t widens that, so that three sigma keep
    their meaning. The source's bias is added.

    A noisy source may repeat its last pose, between two measurements or while it sees nothing. So a source
    counts as exact only once a pose has stood for 1.5 s, and never after it has shown noise.
    """

    def __init__(self, source: OutsideSource) -> None:
        self._source = source
        self._window: deque[Estimate] = deque()

    def add(self, estimate: Estimate) -> Estimate | None:
        """The object's pose once the estimates so far show it at rest."""
        window, source = self._window, self._source
        window.append(estimate)
        while len(window) > _LEAST_POSES and estimate.stamp_s - window[1].stamp_s >= _LONGEST_S:
            window.popleft()
        ages_s = estimate.stamp_s - np.array([each.stamp_s for each in window])
        offsets = offsets_from_last(np.array([each.pose for each in window]))

        same = int(np.cumprod((np.abs(offsets[::-1]) < SAME).all(axis=1)).sum())
        if same >= _EXACT_POSES and (
            ages_s[-same] >= _SHORTEST_S or (source.is_exact and same == len(window))
        ):
            source.is_exact = not source.scatter.any()
            return replace(estimate, covariance=source.scatter + source.bias(estimate))
        if len(window) < _LEAST_POSES or ages_s[0] < _SHORTEST_S or same > len(window) / 2:
            return None
        is_usual = _are_usual(offsets)
        if is_usual.mean() < _LEAST_USUAL or not is_usual[-_EXACT_POSES:].all():
            return None
        covariance = _covariance_of_mean(offsets := offsets[is_usual])
        if covariance is None or not (ages_s[0] >= _LONGEST_S or (covariance.diagonal() < _FINE**2).all()):
            return None
        source.is_exact, source.scatter = False, np.cov(offsets.T)
        source.frozen.is_noisy |= _is_restless(offsets)
        source.noise_density = covariance * ages_s[0]
        return _mean(estimate, offsets, covariance + source.bias(estimate))


class QuickLook:
    """Averages the poses of the last 0.3 s, once their earlier and their later half agree."""

    def __init__(self, source: OutsideSource) -> None:
        self._source = source
        self._window: deque[Estimate] = deque()

    def add(self, estimate: Estimate) -> Estimate | None:
        window, source = self._window, self._source
        window.append(estimate)
        while len(window) > _QUICK_POSES and estimate.stamp_s - window[1].stamp_s >= _QUICK_S:
            window.popleft()
        if len(window) < _QUICK_POSES or (span_s := estimate.stamp_s - window[0].stamp_s) < _QUICK_S:
            return None
        offsets = offsets_from_last(np.array([each.pose for each in window]))
        early, late = np.array_split(offsets, 2)
        covariance = source.noise_density / span_s
        allowed = _DRIFT_SIGMAS * 2 * np.sqrt(covariance.diagonal()) + _FINE
        if (np.abs(late.mean(axis=0) - early.mean(axis=0)) > allowed).any():
            return None
        return _mean(estimate, offsets, covariance + source.bias(estimate))


def _are_usual(offsets: Array) -> Array:
    """Which of (N, 3) poses are no outliers, such as a flipped tag or a late pose from before a push."""
    distances = np.abs(offsets - np.median(offsets, axis=0))
    return (distances < _OUTLIER_MEDIANS * np.median(distances, axis=0) + _FINE).all(axis=1)


def _is_restless(offsets: Array) -> bool:
    """Whether (N, 3) poses of an object at rest scatter, however smoothly, and do not merely creep."""
    scatters = (offsets.std(axis=0) > SAME) & [
        _independent_count(axis) >= _LEAST_INDEPENDENT for axis in offsets.T
    ]
    return bool(scatters.any()) and len(np.unique(offsets, axis=0)) >= LEAST_DIFFERENT


def _mean(last: Estimate, offsets: Array, covariance: Array) -> Estimate:
    x, y, yaw = offsets.mean(axis=0) + last.pose
    return Estimate(Pose2D.of([x, y, wrap(yaw)]), covariance, last.stamp_s)


def _covariance_of_mean(offsets: Array) -> Array | None:
    """The covariance of the mean of (N, 3) offsets, or None if the object moves.

    An axis that drifts, or has few independent poses, cannot be averaged. Its error is taken as twice the
    spread of the means of six blocks, since a short look sees only part of a slow wander.
    """
    scatter, independent = np.cov(offsets.T), np.array([_independent_count(axis) for axis in offsets.T])
    std = np.sqrt(scatter.diagonal())
    early, late = np.array_split(offsets, 2)
    drifts = np.abs(late.mean(axis=0) - early.mean(axis=0)) > _DRIFT_SIGMAS * 2 * std / np.sqrt(independent)
    wanders = drifts | (independent < _LEAST_INDEPENDENT)
    wander = 2 * np.std([block.mean(axis=0) for block in np.array_split(offsets, _BLOCKS)], axis=0, ddof=1)
    if (wanders & (wander > _MOST_WANDER)).any():
        return None
    widening = stdtrit(np.maximum(independent, _LEAST_INDEPENDENT) - 1, ndtr(3.0)) / 3.0
    scale = np.maximum(widening / np.sqrt(independent), wanders * wander / np.maximum(std, 1e-30))
    return scatter * np.outer(scale, scale)


def _independent_count(values: Array) -> float:
    """The autocorrelations are summed up to the first that is negative, since the rest is mostly noise.

    The first is corrected for its bias in short series, and sets a floor: the sum for r_k = r_1^k.
    """
    centred, count = values - values.mean(), len(values)
    correlations = np.convolve(centred, centred[::-1])[count:] / max(centred @ centred, 1e-30)
    first = np.clip(correlations[0] + (1 + 4 * correlations[0]) / count, 0.0, 0.999)
    summed = correlations @ np.cumprod(correlations > 0)
    return float(count / (1 + 2 * max(summed, first / (1 - first))))


def _unseen_part(stated: Array, scatter: Array) -> Array:
    """The part of a stated covariance that does not show as scatter."""
    share = np.maximum(stated.diagonal() - scatter.diagonal(), 0.0) / np.maximum(stated.diagonal(), 1e-30)
    return stated * np.sqrt(np.outer(share, share))
