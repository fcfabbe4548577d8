"""Noticing images that are not of the present: old ones under new stamps, or under their own."""

import math
from collections import deque

import numpy as np

from push_core import ErrorCode, PushError
from push_core.pose import Array
from push_perception.observer import CLOCK_SLACK_S

_STRIDE = 7
_NOISY_SHARE = 0.1
_NOISY_IMAGES = 10
_KEPT_IMAGES = 1000
_PAUSE_S = 1.5  # After a longer one, a recording or a seeded simulator may have begun again.
_MAX_REPEATS = 3
_MAX_LATECOMERS = 5
_LIVE_S = 10.0


class OrderCheck:
    """An old image could turn a symmetric object's front round, since that follows the nearest yaw.

    Only live images set the order, so a recording may be played again, and the clock may be set back.
    """

    def __init__(self) -> None:
        self._newest_s, self._latecomers = -math.inf, 0

    def is_latecomer(self, stamp_s: float, now_s: float) -> bool:
        """Whether a newer image has come before. Raises `CAMERA_FAULT` if that goes on."""
        is_late = stamp_s < self._newest_s <= now_s + CLOCK_SLACK_S
        self._latecomers = self._latecomers + 1 if is_late else 0
        if not is_late and abs(now_s - stamp_s) < _LIVE_S:
            self._newest_s = stamp_s
        if self._latecomers > _MAX_LATECOMERS:
            raise PushError(
                ErrorCode.CAMERA_FAULT, "the images' stamps have gone back; check the driver and its clock"
            )
        return is_late


class FrozenImageCheck:
    """A real camera's images all differ by their noise, so only a noiseless simulator may repeat one.

    The check starts once noise was seen, or at once with `is_real`, as a driver may hang before we start.
    """

    def __init__(self, is_real: bool = False) -> None:
        self._last, self._last_s = np.zeros((0, 0)), -math.inf
        self._hashes: deque[int] = deque(maxlen=_KEPT_IMAGES)
        self._is_real, self._noisy = is_real, _NOISY_IMAGES * is_real
        self._repeats = 0

    def is_repeat(self, depth_m: Array, stamp_s: float) -> bool:
        """Whether this image is a copy of an earlier one. Raises `CAMERA_FAULT` if that goes on."""
        last, image = self._last, np.nan_to_num(depth_m[::_STRIDE, ::_STRIDE])
        if not (self._is_real or 0 <= stamp_s - self._last_s <= _PAUSE_S):
            self._hashes = deque([hash(last.tobytes())], _KEPT_IMAGES)
        self._last, self._last_s = image, stamp_s
        if self._noisy < _NOISY_IMAGES:
            changed = np.count_nonzero(last != image) if last.shape == image.shape else 1
            self._noisy = self._noisy + 1 if changed > _NOISY_SHARE * np.count_nonzero(last) else 0
        is_copy = (own := hash(image.tobytes())) in self._hashes
        self._hashes.append(own)
        self._repeats = self._repeats + 1 if is_copy and image.any() and self._noisy >= _NOISY_IMAGES else 0
        if self._repeats > _MAX_REPEATS:
            raise PushError(ErrorCode.CAMERA_FAULT, "the camera repeats its images; restart its driver")
        return self._repeats > 0
