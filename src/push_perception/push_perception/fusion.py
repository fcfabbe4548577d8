"""One estimate of the object at rest from several frames."""

from collections import deque

import numpy as np

from push_core import Estimate, Pose2D, Scene
from push_core.pose import wrap
from push_perception.camera import calibration_covariance

FRAMES = 6
_REST_SIGMAS = 4.0
_REST_FLOOR = np.array([0.0001, 0.0001, 0.001])
_MAX_INDEPENDENT_SHARE = 0.5


class Fusion:
    """Averages the latest N = `FRAMES` estimates newer than `after_s`, once they agree.

    The mean's covariance is C - (1 - 1/N) s (C - C_calibration), where C is that of one frame and s is the
    share of it that is seen to vary between frames. s is at most 1/2, as much of a sensor's error repeats.
    """

    def __init__(self, scene: Scene, after_s: float) -> None:
        self._calibration = calibration_covariance(scene)
        self._newest_s = after_s
        self._window: deque[Estimate] = deque(maxlen=FRAMES)

    def accepts(self, estimate: Estimate) -> bool:
        """Whether this is a usable estimate from a frame not seen before."""
        finite = np.isfinite(estimate.pose).all() and np.isfinite(estimate.covariance).all()
        return bool(finite and estimate.stamp_s > self._newest_s)

    def add(self, estimate: Estimate) -> Estimate | None:
        """The fused estimate, stamped as its newest frame, or None while more frames are needed."""
        if not self.accepts(estimate):
            return None
        self._newest_s = estimate.stamp_s
        self._window.append(estimate)
        if len(self._window) < FRAMES:
            return None

        offsets = np.array([each.pose for each in self._window]) - estimate.pose
        offsets[:, 2] = wrap(offsets[:, 2])
        mean = offsets.mean(axis=0)
        covariance = np.mean([each.covariance for each in self._window], axis=0)
        own = np.maximum(np.diag(covariance - self._calibration), 0)
        # Noise is what the covariance allows, but no more than the steps between frames show.
        steps = np.diff(offsets, axis=0)
        noise = np.sqrt(np.minimum(own, 2 * steps.var(axis=0))) + _REST_FLOOR
        drift = offsets[FRAMES // 2 :].mean(axis=0) - offsets[: FRAMES // 2].mean(axis=0)
        if np.any(np.abs(offsets - mean) > _REST_SIGMAS * noise) or np.any(np.abs(drift) > 2 * noise):
            return None

        scatter = offsets.var(axis=0, ddof=1)
        share = min(_MAX_INDEPENDENT_SHARE, float(np.min(scatter / np.maximum(own, 1e-18))))
        values, vectors = np.linalg.eigh(covariance - self._calibration)
        independent = share * (vectors * np.maximum(values, 0)) @ vectors.T
        covariance += np.diag(np.maximum(scatter - own, 0)) / FRAMES - (1 - 1 / FRAMES) * independent
        x, y, yaw = mean + estimate.pose
        return Estimate(Pose2D.of([x, y, wrap(yaw)]), covariance, estimate.stamp_s)
