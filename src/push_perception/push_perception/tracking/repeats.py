"""Noticing a driver that has hung, and sends its last image again and again under new stamps."""

import numpy as np

from push_core import ErrorCode, PushError
from push_core.pose import Array

_STRIDE = 7
_NOISY_SHARE = 0.1
_NOISY_IMAGES = 10
_MAX_REPEATS = 3


class Repeats:
    """A real camera's images all differ by their noise. One that has shown no noise may repeat itself.

    With `is_real` it need not show any first, as a driver may have hung before the tracker started.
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
