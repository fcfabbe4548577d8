"""Noticing images that are not of the present: one repeated under new stamps, or an old one among new."""

import math

import numpy as np

from push_core import ErrorCode, PushError
from push_core.pose import Array

_STRIDE = 7
_NOISY_SHARE = 0.1
_NOISY_IMAGES = 10
_MAX_REPEATS = 3
_MAX_LATECOMERS = 5


class OrderCheck:
    """An old image could turn a symmetric object's front round, since that follows the nearest yaw."""

    def __init__(self) -> None:
        self._newest_s, self._latecomers = -math.inf, 0

    def is_latecomer(self, stamp_s: float) -> bool:
        """Whether a newer image has come before. If that goes on, the stamps have been set back."""
        self._latecomers = self._latecomers + 1 if stamp_s < self._newest_s else 0
        if not 0 < self._latecomers <= _MAX_LATECOMERS:
            self._newest_s, self._latecomers = stamp_s, 0
        return self._latecomers > 0


class FrozenImageCheck:
    """A real camera's images all differ by their noise, so only a noiseless simulator may repeat one.

    The check starts once noise was seen, or at once with `is_real`, as a driver may hang before we start.
    """

    def __init__(self, is_real: bool = False) -> None:
        self._last = np.zeros((0, 0))
        self._noisy = _NOISY_IMAGES * is_real
        self._repeats = 0

    def is_repeat(self, depth_m: Array) -> bool:
        """Whether this image is a copy of the one before. Raises `CAMERA_FAULT` if that goes on."""
        last, self._last = self._last, np.nan_to_num(depth_m[::_STRIDE, ::_STRIDE])
        changed = np.count_nonzero(last != self._last) if last.shape == self._last.shape else 1
        if self._noisy < _NOISY_IMAGES:
            self._noisy = self._noisy + 1 if changed > _NOISY_SHARE * np.count_nonzero(last) else 0
            return False
        self._repeats = 0 if changed or not last.any() else self._repeats + 1
        if self._repeats > _MAX_REPEATS:
            raise PushError(ErrorCode.CAMERA_FAULT, "the camera repeats one image; restart its driver")
        return self._repeats > 0
