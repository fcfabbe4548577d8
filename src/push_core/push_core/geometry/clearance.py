"""Compiled distances from a moving footprint, and from the tip's strokes, to fixed footprints."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from push_core.geometry.footprint import Footprint
from push_core.geometry.kernels import nearest
from push_core.pose import Array, from_frame


class Fixtures:
    """Footprints that stand still, each at its pose in the table frame."""

    def __init__(self, placed: Sequence[tuple[Footprint, Sequence[float]]]) -> None:
        self._vertices = np.vstack(
            [np.zeros((0, 2)), *(from_frame(pose, shape.vertices) for shape, pose in placed)]
        )
        self._firsts = np.cumsum([0, *(len(shape.vertices) for shape, _ in placed)])
        self._circles = np.array(
            [
                [*from_frame(pose, shape.centroid), shape.outer_radius_m, shape.radius_m]
                for shape, pose in placed
            ]
        ).reshape(-1, 4)

    def __len__(self) -> int:
        return len(self._circles)

    def from_footprint(self, footprint: Footprint, poses: Array, enough_m: float) -> Array:
        """The gap at each of (..., 3) poses, capped at `enough_m`; zero or less where they overlap."""
        flat = np.ascontiguousarray(poses.reshape(-1, 3), dtype=float)
        own = (footprint.vertices, footprint.radius_m, footprint.centroid, footprint.outer_radius_m)
        gaps = _footprint_gaps(*own, flat, self._vertices, self._firsts, self._circles, enough_m)
        return gaps.reshape(poses.shape[:-1])

    def from_strokes(self, pushes: Array, radius_m: float, enough_m: float) -> Array:
        """Likewise for a ball that travels along each of (..., 4) pushes."""
        flat = np.ascontiguousarray(pushes.reshape(-1, 4), dtype=float)
        gaps = _stroke_gaps(flat, radius_m, self._vertices, self._firsts, self._circles, enough_m)
        return gaps.reshape(pushes.shape[:-1])


@njit(cache=True)
def _cross(a: Array, b: Array) -> bool:
    """Whether an edge of one outline crosses an edge of the other."""
    for i in range(len(a)):
        px, py = a[i - 1, 0], a[i - 1, 1]
        ex, ey = a[i, 0] - px, a[i, 1] - py
        for j in range(len(b)):
            sx, sy, tx, ty = b[j - 1, 0] - px, b[j - 1, 1] - py, b[j, 0] - px, b[j, 1] - py
            if (ex * sy - ey * sx) * (ex * ty - ey * tx) < 0:
                fx, fy = tx - sx, ty - sy
                if (fy * sx - fx * sy) * (fx * (ey - sy) - fy * (ex - sx)) < 0:
                    return True
    return False


@njit(cache=True)
def _gap(a: Array, b: Array) -> float:
    gap = 1e30
    for i in range(len(a)):
        gap = min(gap, nearest(b, a[i, 0], a[i, 1])[0])
    for i in range(len(b)):
        gap = min(gap, nearest(a, b[i, 0], b[i, 1])[0])
    return -gap if gap > 0 and _cross(a, b) else gap


@njit(cache=True)
def _least_gap(
    outline: Array,
    rounding: float,
    circle: tuple[float, float, float],
    fixed: tuple[Array, Array, Array],
    least: float,
) -> float:
    vertices, firsts, circles = fixed
    for j in range(len(circles)):
        if (circle[0] - circles[j, 0]) ** 2 + (circle[1] - circles[j, 1]) ** 2 < (
            circle[2] + circles[j, 2] + max(least, 0.0)
        ) ** 2:
            other = vertices[firsts[j] : firsts[j + 1]]
            if nearest(other, circle[0], circle[1])[0] - circles[j, 3] - circle[2] < least:
                least = min(least, _gap(outline, other) - rounding - circles[j, 3])
    return least


@njit(cache=True, nogil=True)
def _footprint_gaps(
    outline: Array,
    rounding: float,
    centroid: Array,
    outer_radius: float,
    poses: Array,
    vertices: Array,
    firsts: Array,
    circles: Array,
    enough: float,
) -> Array:
    gaps, placed = np.empty(len(poses)), np.empty_like(outline)
    for i in range(len(poses)):
        x, y, cos, sin = poses[i, 0], poses[i, 1], math.cos(poses[i, 2]), math.sin(poses[i, 2])
        for k in range(len(outline)):
            placed[k, 0] = x + cos * outline[k, 0] - sin * outline[k, 1]
            placed[k, 1] = y + sin * outline[k, 0] + cos * outline[k, 1]
        circle = (
            x + cos * centroid[0] - sin * centroid[1],
            y + sin * centroid[0] + cos * centroid[1],
            outer_radius,
        )
        gaps[i] = _least_gap(placed, rounding, circle, (vertices, firsts, circles), enough)
    return gaps


@njit(cache=True)
def _stroke_gaps(
    pushes: Array, radius: float, vertices: Array, firsts: Array, circles: Array, enough: float
) -> Array:
    gaps, strokes = np.empty(len(pushes)), pushes.reshape(-1, 2, 2)
    for i in range(len(pushes)):
        x0, y0, x1, y1 = pushes[i, 0], pushes[i, 1], pushes[i, 2], pushes[i, 3]
        circle = ((x0 + x1) / 2, (y0 + y1) / 2, math.hypot(x1 - x0, y1 - y0) / 2 + radius)
        gaps[i] = _least_gap(strokes[i], radius, circle, (vertices, firsts, circles), enough)
    return gaps
