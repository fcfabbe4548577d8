"""One straight push. In arrays the last axis is start x, start y, end x, end y."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from push_core.pose import Array, Point, from_frame, into_frame

APPROACH_GAP_M = 0.01
"""Free space between the tip and the object where a push starts."""


@dataclass(frozen=True)
class Push:
    """The tip's centre goes from `start` to `end`, both (x, y) in the table frame."""

    start: Point
    end: Point

    def __post_init__(self) -> None:
        for name in ("start", "end"):
            x, y = getattr(self, name)
            object.__setattr__(self, name, (float(x), float(y)))

    @classmethod
    def of(cls, values: ArrayLike) -> "Push":
        """A push from its four numbers."""
        start, end = np.reshape(values, (2, 2))
        return cls(start, end)

    @property
    def array(self) -> Array:
        return np.array([*self.start, *self.end])

    @property
    def length_m(self) -> float:
        """The whole stroke, approach included."""
        return math.dist(self.start, self.end)


def pushes_from_frame(frame: ArrayLike, pushes: Array) -> Array:
    """(..., 4) pushes given in `frame`, expressed in its parent."""
    return np.concatenate([from_frame(frame, pushes[..., :2]), from_frame(frame, pushes[..., 2:])], axis=-1)


def pushes_into_frame(frame: ArrayLike, pushes: Array) -> Array:
    """(..., 4) pushes given in the parent of `frame`, expressed in `frame`."""
    return np.concatenate([into_frame(frame, pushes[..., :2]), into_frame(frame, pushes[..., 2:])], axis=-1)


def stroke_lengths(pushes: Array) -> Array:
    """How far the tip goes in each of (..., 4) pushes."""
    return np.hypot(pushes[..., 2] - pushes[..., 0], pushes[..., 3] - pushes[..., 1])
