"""Planar poses. In arrays the last axis is x, y, yaw, and leading axes broadcast."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Point = tuple[float, float]


class Pose2D(NamedTuple):
    """A position in metres and a counter-clockwise yaw in radians."""

    x: float
    y: float
    yaw: float

    @classmethod
    def of(cls, values: ArrayLike) -> "Pose2D":
        """A pose of plain floats from any three numbers."""
        return cls(*np.asarray(values, dtype=float).tolist())


def wrap(angle_rad: Any) -> Any:
    """The same angle, or array of angles, in [-pi, pi]."""
    return angle_rad - math.tau * np.rint(angle_rad / math.tau)


def rotate(vectors: ArrayLike, angle_rad: ArrayLike) -> Array:
    """Turn (..., 2) vectors counter-clockwise."""
    v, cos, sin = np.asarray(vectors), np.cos(angle_rad), np.sin(angle_rad)
    x = cos * v[..., 0] - sin * v[..., 1]
    turned = np.empty((*np.shape(x), 2))
    turned[..., 0], turned[..., 1] = x, sin * v[..., 0] + cos * v[..., 1]
    return turned


def from_frame(frame: ArrayLike, points: ArrayLike) -> Array:
    """(..., 2) points given in `frame`, expressed in its parent."""
    frame = np.asarray(frame)
    return frame[..., :2] + rotate(points, frame[..., 2])


def into_frame(frame: ArrayLike, points: ArrayLike) -> Array:
    """(..., 2) points given in the parent of `frame`, expressed in `frame`."""
    frame = np.asarray(frame)
    return rotate(np.asarray(points) - frame[..., :2], -frame[..., 2])


def compose(pose: ArrayLike, motion: ArrayLike) -> Array:
    """The pose reached by a motion that is given in the pose's own frame."""
    pose, motion = np.asarray(pose), np.asarray(motion)
    yaw = wrap(pose[..., 2:] + motion[..., 2:])
    return np.concatenate([from_frame(pose, motion[..., :2]), yaw], axis=-1)


def motion_between(before: ArrayLike, after: ArrayLike) -> Array:
    """The motion, in the frame of `before`, that leads to `after`."""
    before, after = np.asarray(before), np.asarray(after)
    yaw = wrap(after[..., 2:] - before[..., 2:])
    return np.concatenate([into_frame(before, after[..., :2]), yaw], axis=-1)


def pose_errors(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    """The distance and the unsigned angle between poses."""
    difference = np.asarray(a) - np.asarray(b)
    return np.hypot(difference[..., 0], difference[..., 1]), np.abs(wrap(difference[..., 2]))
