"""Compiled distances from a moving footprint, and from the tip's strokes, to fixed footprints."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit

from push_core.geometry.footprint import Footprint
from push_core.geometry.kernels import nearest
from push_core.geometry.strip_trees import STACK_DEPTH, outline_distance, strip_widths
from push_core.pose import Array, from_frame

_FEW_PAIRS = 64  # Of edges. Up to here it is quicker to try them all than to descend the strip trees.


class _Outlines(NamedTuple):
    """Footprints in one array, for compiled code. Outline j has the vertices `firsts[j]:firsts[j + 1]`.

    A row of `circles` is the centroid's x and y, the outer radius, and the radius round the vertices.
    `widths[4 * firsts[j]:]` is the outline's strip tree.
    """

    vertices: Array
    firsts: Array
    circles: Array
    widths: Array


def _pack(placed: Sequence[tuple[Footprint, Sequence[float]]]) -> _Outlines:
    vertices = [from_frame(pose, shape.vertices) for shape, pose in placed]
    circles = [
        [*from_frame(pose, shape.centroid), shape.outer_radius_m, shape.radius_m] for shape, pose in placed
    ]
    firsts = np.cumsum([0, *map(len, vertices)])
    widths = np.concatenate([np.zeros(0), *map(strip_widths, vertices)])
    return _Outlines(np.vstack([np.zeros((0, 2)), *vertices]), firsts, np.reshape(circles, (-1, 4)), widths)


@lru_cache(maxsize=16)
def _pack_one(footprint: Footprint) -> _Outlines:
    return _pack([(footprint, (0.0, 0.0, 0.0))])


class StaticObstacles:
    """Footprints that stand still, each at its pose in the table frame.

    A gap is the distance to the nearest of them, capped at `enough_m`. It is zero or less in an overlap.
    """

    def __init__(self, placed: Sequence[tuple[Footprint, Sequence[float]]]) -> None:
        self._outlines = _pack(placed)

    def __len__(self) -> int:
        return len(self._outlines.circles)

    def gaps_to_footprint(
        self, footprint: Footprint, poses: Array, enough_m: float, depths: bool = True
    ) -> Array:
        """The gap to a footprint at each of (..., 3) poses.

        Without `depths` an overlap may count as zero, which is far quicker between detailed outlines.
        """
        flat = np.ascontiguousarray(poses.reshape(-1, 3), dtype=float)
        gaps = _footprint_gaps(_pack_one(footprint), flat, self._outlines, enough_m, depths)
        return gaps.reshape(poses.shape[:-1])

    def gaps_to_strokes(self, pushes: Array, radius_m: float, enough_m: float) -> Array:
        """The gap to a tip of this radius as it travels along each of (..., 4) pushes."""
        flat = np.ascontiguousarray(pushes.reshape(-1, 4), dtype=float)
        return _stroke_gaps(flat, radius_m, self._outlines, enough_m).reshape(pushes.shape[:-1])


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


class _Mover(NamedTuple):
    """One outline at one place. `circle` is like a row of `_Outlines.circles`."""

    vertices: Array
    widths: Array
    circle: tuple[float, float, float, float]


@njit(cache=True, inline="always")
def _least_gap(mover: _Mover, fixed: _Outlines, least: float, depths: bool, stack: Array) -> float:
    """The gap from one outline to the nearest fixed one, or `least` if that is smaller."""
    (x, y, outer_radius, rounding), circles = mover.circle, fixed.circles
    for j in range(len(circles)):
        apart = (x - circles[j, 0]) ** 2 + (y - circles[j, 1]) ** 2
        if apart >= (outer_radius + circles[j, 2] + max(least, 0.0)) ** 2:
            continue
        own, other = mover.vertices, fixed.vertices[fixed.firsts[j] : fixed.firsts[j + 1]]
        roundings = rounding + circles[j, 3]
        if len(own) * len(other) > _FEW_PAIRS:
            widths, enough = fixed.widths[4 * fixed.firsts[j] :], max(least + roundings, 1e-9)
            gap = 0.0
            if not (_holds(own, mover.circle, other[0]) or _holds(other, circles[j], own[0])):
                gap = outline_distance(own, mover.widths, other, widths, enough, stack)
            least = min(least, (_gap(own, other) if depths and gap <= 0 else gap) - roundings)
        elif nearest(other, x, y)[0] - circles[j, 3] - outer_radius < least:
            least = min(least, _gap(own, other) - roundings)
        if least <= 0 and not depths:
            break
    return least


@njit(cache=True, inline="always")
def _holds(vertices: Array, circle: Sequence[float] | Array, point: Array) -> bool:
    """Whether a point lies inside an outline."""
    is_near = (point[0] - circle[0]) ** 2 + (point[1] - circle[1]) ** 2 < circle[2] ** 2
    return bool(is_near and nearest(vertices, point[0], point[1])[0] < 0)


@njit(cache=True, nogil=True)
def _footprint_gaps(moving: _Outlines, poses: Array, fixed: _Outlines, enough: float, depths: bool) -> Array:
    outline, (cx, cy, outer_radius, rounding) = moving.vertices, moving.circles[0]
    gaps, placed, stack = np.empty(len(poses)), np.empty_like(outline), np.empty((STACK_DEPTH, 6), np.int64)
    for i in range(len(poses)):
        x, y, cos, sin = poses[i, 0], poses[i, 1], math.cos(poses[i, 2]), math.sin(poses[i, 2])
        for k in range(len(outline)):
            placed[k, 0] = x + cos * outline[k, 0] - sin * outline[k, 1]
            placed[k, 1] = y + sin * outline[k, 0] + cos * outline[k, 1]
        circle = (x + cos * cx - sin * cy, y + sin * cx + cos * cy, outer_radius, rounding)
        gaps[i] = _least_gap(_Mover(placed, moving.widths, circle), fixed, enough, depths, stack)
    return gaps


@njit(cache=True, nogil=True)
def _stroke_gaps(pushes: Array, radius: float, fixed: _Outlines, enough: float) -> Array:
    gaps, strokes = np.empty(len(pushes)), pushes.reshape(-1, 2, 2)
    widths, stack = np.zeros(4), np.empty((STACK_DEPTH, 6), np.int64)
    for i in range(len(pushes)):
        x0, y0, x1, y1 = pushes[i, 0], pushes[i, 1], pushes[i, 2], pushes[i, 3]
        widths[1] = length = math.hypot(x1 - x0, y1 - y0)
        circle = ((x0 + x1) / 2, (y0 + y1) / 2, length / 2 + radius, radius)
        gaps[i] = _least_gap(_Mover(strokes[i], widths, circle), fixed, enough, False, stack)
    return gaps
