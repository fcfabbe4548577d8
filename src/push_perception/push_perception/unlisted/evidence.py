"""What one frame says about each cell of a grid over the table: something stands there, or it is free.

A depth image does not say whether a surface stands on the table or hangs over it, as the arm does. So the
column under each point is looked up in the image too. If the camera sees through that column, the point
floats. If it sees a wall there, the point stands. If the column is hidden, the point is taken to stand,
unless the arm is expected there.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from push_core.pose import Array
from push_perception.camera import View, at_height, pixel, project

LOW, ON_WALL, UNSUPPORTED, FLOATING = range(4)
"""The kinds of point: under the hand's level; or above it, over a wall, a hidden column or free space."""

LEAST_HEIGHT_M, _MAX_HEIGHT_M = 0.008, 0.6
_BLEND_SLOPE = 1.1
"""Times the slope in the image of a wall that faces the camera."""
_COLUMN_STEP_M = 0.02
_COLUMN_INSET_M = 0.006
_HAND_REACH_M = 0.13


class Grid(NamedTuple):
    """Square cells with the index (i, j) along x and y. The first one's corner is at (x, y)."""

    x: float
    y: float
    cell_m: float
    shape: tuple[int, int]

    def centres(self, indices: Array) -> Array:
        """The (N, 2) places of (N, 2) indices."""
        return (indices + 0.5) * self.cell_m + (self.x, self.y)

    def where(self, is_set: Array) -> Array:
        """The (N, 2) indices of the cells that are set. This is several times as fast as `np.argwhere`."""
        return np.column_stack(np.divmod(np.flatnonzero(is_set), self.shape[1]))

    def near(self, bounds: Array, margin_m: float = 0.0) -> Array:
        """The (N, 2) indices of the cells within a margin of the rectangle (x0, y0, x1, y1)."""
        margins_m = np.array([[-margin_m], [margin_m + self.cell_m]])
        corners = np.reshape(bounds, (2, 2)) + margins_m - (self.x, self.y)
        low, high = np.clip(corners // self.cell_m, 0, self.shape).astype(int)
        return np.indices(high - low).reshape(2, -1).T + low


class Stick(NamedTuple):
    """The ball's centre is within `reach_m` of (x, y, z), which may be NaN. The hand is above `hand_m`."""

    x: float
    y: float
    z: float
    reach_m: float
    hand_m: float


@njit(cache=True, error_model="numpy")
def highest_points(
    heights: Array, view: View, grid: Grid, known: Array, stick: Stick, noise_m: float, stride: int
) -> Array:
    """The (4, I, J) height of the highest point of each kind in each cell, or 0.

    The table's own points reach the height `noise_m` at its middle, and more in proportion to their distance.
    They are left out, and so are points between the (2, I, J) heights `known`.
    """
    tops = np.zeros((4, *grid.shape), np.float32)
    rows, columns = heights.shape
    noise_per_m = noise_m / project(view, 0.0, 0.0, 0.0)[2]
    for v in range(stride, rows - stride, stride):
        for u in range(stride, columns - stride, stride):
            z = heights[v, u]
            if not LEAST_HEIGHT_M < z < _MAX_HEIGHT_M:
                continue
            x, y = at_height(view, u, v, z)
            i, j = math.floor((x - grid.x) / grid.cell_m), math.floor((y - grid.y) / grid.cell_m)
            if not (0 <= i < grid.shape[0] and 0 <= j < grid.shape[1]) or known[0, i, j] < z < known[1, i, j]:
                continue
            least_m = max(noise_per_m * project(view, x, y, 0.0)[2], LEAST_HEIGHT_M)
            if z < least_m or _is_blend(heights, view, u, v, stride, x, y):
                continue
            from_stick_m = math.hypot(x - stick.x, y - stick.y)
            if from_stick_m < stick.reach_m and z > stick.z - stick.reach_m:
                continue
            if math.isnan(stick.x) and min(u, v, columns - u, rows - v) <= 3 * stride:
                kind, z = FLOATING, _MAX_HEIGHT_M  # It may hang from a hand that is out of view.
            elif z > stick.hand_m:
                kind = _support(heights, view, x, y, z, least_m)
            elif not from_stick_m > _HAND_REACH_M and _support(heights, view, x, y, z, least_m) == FLOATING:
                kind = FLOATING  # A stick that leans, or a hand that is lower than the scene says.
            else:
                kind = LOW
            tops[kind, i, j] = max(tops[kind, i, j], z)
    return tops


@njit(cache=True, error_model="numpy")
def _is_blend(heights: Array, view: View, u: int, v: int, step: int, x: float, y: float) -> bool:
    """Whether a pixel lies on the false slope that many cameras put between an edge and what is behind it."""
    z = heights[v, u]
    aside_m, below_m = math.hypot(x - view.position[0], y - view.position[1]), view.position[2] - z
    steep_m = _BLEND_SLOPE * step * (aside_m**2 + below_m**2) / (view.focal_px * aside_m)
    for du, dv in ((step, 0), (0, step)):
        before, after = z - heights[v - dv, u - du], heights[v + dv, u + du] - z
        if before * after > 0 and min(abs(before), abs(after)) > steep_m:
            ahead_x, ahead_y = at_height(view, u + du, v + dv, z)
            if after * ((ahead_x - x) * (x - view.position[0]) + (ahead_y - y) * (y - view.position[1])) < 0:
                return True  # It falls away from the camera, as no wall in view does.
    return False


@njit(cache=True, error_model="numpy")
def _support(heights: Array, view: View, x: float, y: float, top: float, slack_m: float) -> int:
    """What is seen of the column under a point. It is taken a little further from the camera, in the wall."""
    dx, dy = x - view.position[0], y - view.position[1]
    inset = _COLUMN_INSET_M / max(math.hypot(dx, dy), _COLUMN_INSET_M)
    levels, walls = int(top / _COLUMN_STEP_M), 0
    for level in range(1, levels + 1):
        z = (level - 0.25) * _COLUMN_STEP_M
        u, v, _ = project(view, x + inset * dx, y + inset * dy, z)
        seen = pixel(heights, u, v)
        if seen < z - slack_m:
            return FLOATING
        walls += seen < z + 1.5 * _COLUMN_STEP_M
    return ON_WALL if walls > 0.6 * levels else UNSUPPORTED


@njit(cache=True)
def seen_towards(heights: Array, view: View, places: Array, tops_m: Array) -> Array:
    """The height that the camera sees when it looks at `tops_m` over each of (N, 2) places, or NaN."""
    seen_m = np.empty(len(places))
    for n in range(len(places)):
        u, v, _ = project(view, places[n, 0], places[n, 1], tops_m[n])
        seen_m[n] = pixel(heights, u, v)
    return seen_m
