"""Measuring how far a source's poses wander while the object rests, which one short look cannot show."""

from collections import deque

import numpy as np

from push_core import Estimate
from push_core.pose import Array, wrap

_BLOCK_S = 1.0
_LEAST_BLOCKS, _MOST_BLOCKS = 10, 300
_UNSURE_BLOCKS = 3  # A push may have begun in the newest.
_STEP_PER_QUARTILE = 15.0  # For Gaussian changes this is 4.8 sigma.
_LEAST_STEP = np.array([1e-4, 1e-4, 1e-3])
_MOST_DRIFT_PER_BLOCK = np.array([0.003, 0.003, 0.03])


class DriftMeter:
    """Keeps the mean of each second's poses, for as long as nothing is known to have moved the object.

    A change between two means that is far larger than the usual one is a step: somebody has moved the
    object, and the rest begins anew. `variances` (3,) is that of the means over the last rest of 10 s or
    more, less what the poses' own scatter explains.
    """

    def __init__(self) -> None:
        self.variances: Array = np.zeros(3)
        self._block: list[Estimate] = []
        self._means: deque[Array] = deque(maxlen=_MOST_BLOCKS)
        self._noises: deque[Array] = deque(maxlen=_MOST_BLOCKS)
        self._is_interrupted = False

    def interrupt(self) -> None:
        """Say that the object may just have been pushed. Any thread may call this."""
        self._is_interrupted = True

    def add(self, estimate: Estimate) -> None:
        if self._is_interrupted or (self._block and estimate.stamp_s < self._block[-1].stamp_s):
            self._is_interrupted, self._block = False, []
            self._means.clear()
            self._noises.clear()
        self._block.append(estimate)
        if estimate.stamp_s - self._block[0].stamp_s >= _BLOCK_S:
            offsets = offsets_from_last(np.array([each.pose for each in self._block]))
            self._means.append(offsets.mean(axis=0) + estimate.pose)
            self._noises.append((np.diff(offsets, axis=0) ** 2).mean(axis=0) / (2 * len(offsets)))
            self._block = []
            self._measure()

    def _measure(self) -> None:
        if len(self._means) < _LEAST_BLOCKS + _UNSURE_BLOCKS:
            return
        means = offsets_from_last(np.array(self._means))
        changes = np.abs(np.diff(means, axis=0))
        usual = _STEP_PER_QUARTILE * np.quantile(changes, 0.25, axis=0)
        steps = np.flatnonzero((changes > np.clip(usual, _LEAST_STEP, _MOST_DRIFT_PER_BLOCK)).any(axis=1))
        rest = slice(steps[-1] + 2 if len(steps) else 0, -_UNSURE_BLOCKS)
        if len(means[rest]) >= _LEAST_BLOCKS:
            noise = np.array(self._noises)[rest].mean(axis=0)
            self.variances = np.maximum(means[rest].var(axis=0, ddof=1) - noise, 0.0)


def offsets_from_last(poses: Array) -> Array:
    """(N, 3) poses less the last."""
    offsets = poses - poses[-1]
    offsets[:, 2] = wrap(offsets[:, 2])
    return offsets
