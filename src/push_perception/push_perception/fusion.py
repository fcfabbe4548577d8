"""One estimate of the object at rest from several frames.

With C the covariance of one frame, less the calibration's, the mean of N frames has the covariance

    C_calibration + C^½ (I - (1 - 1/N) S) C^½.

S is the share of C that is seen to change from frame to frame: the scatter of the poses in units of C,
lowered by its own standard error. Much of a sensor's error repeats, so S is at most `_MOST_AVERAGED`, and N
counts frames that resemble the one before as fewer.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from push_core import Estimate, Pose2D, Scene
from push_core.pose import Array, wrap
from push_perception.calibration.tip_check import CHECK_FRAMES
from push_perception.camera import calibration_covariance

QUICK_FRAMES, FRAMES, MAX_FRAMES = 3, 6, 60
LONGEST_LOOK_S = 4.0
_MOST_AVERAGED = 0.85
_ROOMY_SIGMAS, _TIGHT_SIGMAS = 6.0, 4.5
"""Tolerances of so many standard deviations leave the planner a half and a third of them to aim at."""
_WORTHWHILE_GAIN = 1.25
_REST_SIGMAS, _QUICK_SIGMAS = 4.0, 2.5
_REST_FLOOR = np.array([0.0001, 0.0001, 0.001])


class Fusion:
    """Averages the estimates newer than `after_s`, once `FRAMES` of them in a row agree.

    It looks for longer while the result is too vague for the tolerances and more frames would sharpen it,
    unless the first result `is_enough`. That is asked only once, so that no lucky one can be waited for.
    A `quick` look ends once `QUICK_FRAMES` agree. It is no surer than one frame, and judges no goal.
    Any other lasts until the camera has been checked against the ball, which rests from `settled_s` on.
    """

    def __init__(
        self,
        scene: Scene,
        after_s: float,
        position_tolerance_m: float = 0.003,
        yaw_tolerance_rad: float = math.radians(2),
        quick: bool = False,
        settled_s: float = -math.inf,
        is_enough: Callable[[Estimate], bool] | None = None,
    ) -> None:
        self._is_enough = is_enough
        self._quick, self._settled_s = quick, settled_s
        self._calibration = calibration_covariance(scene)
        yaw_tolerance_rad = math.inf if scene.object.footprint.is_disc else yaw_tolerance_rad
        self._tolerances = np.array([position_tolerance_m, yaw_tolerance_rad])
        self._newest_s, self._first_s = after_s, math.inf
        self._window: list[Estimate] = []

    def add(self, estimate: Estimate) -> Estimate | None:
        """The fused estimate, stamped as its newest frame, or None while more frames are needed."""
        finite = np.isfinite(estimate.pose).all() and np.isfinite(estimate.covariance).all()
        if not finite or estimate.stamp_s <= self._newest_s:
            return None
        self._newest_s, self._first_s = estimate.stamp_s, min(self._first_s, estimate.stamp_s)
        self._window = window = [*self._window[1 - MAX_FRAMES :], estimate]
        if self._quick:
            del window[:-QUICK_FRAMES]
        elif sum(each.stamp_s > self._settled_s for each in window) < CHECK_FRAMES:
            return None
        if len(window) < (QUICK_FRAMES if self._quick else FRAMES):
            return None

        offsets = np.array([each.pose for each in window]) - estimate.pose
        offsets[:, 2] = wrap(offsets[:, 2])
        own = np.mean([each.covariance for each in window], axis=0) - self._calibration
        # What that check adds to the newest frame holds for the earlier ones too.
        news = np.linalg.eigvalsh((estimate.covariance - self._calibration - own)[:2, :2])[0]
        own[[0, 1], [0, 1]] += max(news, 0.0)
        x, y, yaw = offsets.mean(axis=0) + estimate.pose
        mean = replace(estimate, pose=Pose2D.of([x, y, wrap(yaw)]), covariance=self._calibration + own)
        if self._quick:  # So few frames do not show their own noise.
            allowed = _QUICK_SIGMAS * (np.sqrt(np.maximum(own.diagonal(), 0)) + _REST_FLOOR)
            return mean if np.all(np.ptp(offsets, axis=0) <= allowed) else None
        if not _is_at_rest(offsets, own):
            del window[: 1 - FRAMES]
            return None

        covariance, least = (self._calibration + each for each in _averaged(offsets, own))
        variances = _variances(covariance)
        may_gain = variances > _WORTHWHILE_GAIN * _variances(least)
        has_time = len(window) < MAX_FRAMES and estimate.stamp_s - self._first_s < LONGEST_LOOK_S
        may_gain |= variances > self._tolerances**2 / _TIGHT_SIGMAS**2  # A short look may be unlucky.
        matters = variances > np.maximum(
            (self._tolerances / _ROOMY_SIGMAS) ** 2, 2 * _variances(self._calibration)
        )
        fused, is_enough, self._is_enough = replace(mean, covariance=covariance), self._is_enough, None
        if has_time and np.any(matters & may_gain) and not (is_enough and is_enough(fused)):
            return None
        return fused


def _variances(covariance: Array) -> Array:
    """Of the position in its worst direction, and of the yaw."""
    return np.array([np.linalg.eigvalsh(covariance[:2, :2])[-1], covariance[2, 2]])


def _is_at_rest(offsets: Array, own: Array) -> bool:
    """Whether (N, 3) poses have no outlier and no drift, given the covariance of one."""
    # Noise is what the covariance allows, but no more than the steps between frames show.
    variances = np.clip(own.diagonal(), 0, 2 * np.diff(offsets, axis=0).var(axis=0))
    noise, half = np.sqrt(variances) + _REST_FLOOR, len(offsets) // 2
    drift = offsets[half:].mean(axis=0) - offsets[:half].mean(axis=0)
    widest = _REST_SIGMAS + math.log(len(offsets) / FRAMES)
    return bool(
        np.all(np.abs(offsets - offsets.mean(axis=0)) <= widest * noise)
        and np.all(np.abs(drift) <= 2 * noise)
    )


def _averaged(offsets: Array, own: Array) -> tuple[Array, Array]:
    """The covariance of the mean of (N, 3) poses, and the least that a look without end might make it."""
    values, vectors = np.linalg.eigh(own)
    root = vectors * np.sqrt(np.maximum(values, 1e-18))
    whitened = np.linalg.solve(root, (offsets - offsets.mean(axis=0)).T)
    scatters, axes = np.linalg.eigh(np.cov(whitened))
    series = axes.T @ whitened
    alike = np.maximum((series[:, 1:] * series[:, :-1]).sum(axis=1) / ((series**2).sum(axis=1) + 1e-18), 0)
    counts = np.maximum(len(offsets) * (1 - alike) / (1 + alike), 1)
    error = math.sqrt(2 / (len(offsets) - 1))  # Of a variance, relative to it.
    shares = np.minimum(scatters / (1 + error), _MOST_AVERAGED)
    left = 1 - shares + (shares + np.maximum(scatters - 1, 0)) / counts
    least = 1 - np.minimum(scatters * (1 + 3 * error), _MOST_AVERAGED)
    root = root @ axes
    return (root * left) @ root.T, (root * least) @ root.T
