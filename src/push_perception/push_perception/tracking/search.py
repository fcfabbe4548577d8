"""Finding likely poses with no first guess, on a map of what lies at the level of the object's top."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from numba import njit

from push_core import Obstacle, Scene
from push_core.pose import Array, rotate, wrap
from push_perception.camera import look_up
from push_perception.tracking.edges import top_band_m
from push_perception.tracking.height_map import HeightMap
from push_perception.tracking.template import Template

_PROBES = 80
_MAX_CANDIDATES = 8
_MAX_CELLS = 250_000
_MAX_MISSES = 8
_OBSTACLE_MARGIN_M = 0.003
_UNKNOWN, _TOP, _EMPTY, _OBSTACLE = range(4)
_INSIDE_SCORES = (0.0, 1.0, -3.0, -1.0)
_OUTSIDE_SCORES = (0.0, -1.5, 0.3, 0.0)


def obstacle_region(obstacles: Sequence[Obstacle]) -> shapely.Geometry:
    """Where the obstacles stand, with a margin, ready for point queries."""
    placed = [obstacle.footprint.placed(obstacle.pose) for obstacle in obstacles]
    region = shapely.union_all(placed).buffer(_OBSTACLE_MARGIN_M)
    shapely.prepare(region)
    return region


class Search:
    """Scores every place and yaw on the table by probes inside the outline and just outside it."""

    def __init__(self, scene: Scene, template: Template, obstacles: shapely.Geometry) -> None:
        self._template = template
        footprint = template.footprint
        thickness_m = 2 * footprint.shape.area / footprint.shape.length
        extent_m = np.array(scene.table.size) + 2 * footprint.outer_radius_m
        self._cell_m = cell_m = max(
            float(np.clip(thickness_m / 10, 0.002, 0.005)), math.sqrt(extent_m.prod() / _MAX_CELLS)
        )
        self._border = math.ceil(footprint.outer_radius_m / cell_m) + 4
        xs, ys = (
            np.arange(-(n := round(size / 2 / cell_m) + self._border), n + 1) for size in scene.table.size
        )
        self._shape = (len(ys), len(xs))
        self._cells = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2) * cell_m
        self._blocked = shapely.contains_xy(obstacles, *self._cells.T)

        turns = math.ceil(template.period_rad * footprint.outer_radius_m / (2 * cell_m))
        self._yaws = np.linspace(0, template.period_rad, 1 if footprint.is_disc else turns, endpoint=False)
        rng = np.random.default_rng(0)
        rim = template.rim[np.linspace(0, len(template.rim), _PROBES, endpoint=False).astype(int)]
        outside = rng.permutation(rim[:, :2] + 2 * cell_m * rim[:, 2:4])
        inside = np.vstack([rim[::2, :2] - 1.5 * cell_m * rim[::2, 2:4], rng.permutation(template.top)])
        inside = rng.permutation(inside[footprint.distances(inside) < -cell_m / 2][:_PROBES])
        self._inside, self._outside = (
            np.rint(rotate(probes, self._yaws[:, None]) / cell_m).astype(np.int64) @ (1, len(xs))
            for probes in (inside, outside[footprint.distances(outside) > cell_m])
        )

    def candidates(self, height_map: HeightMap, taken: Sequence[shapely.Geometry]) -> list[Array]:
        """Distinct poses of the centroid, best first, each within about a cell of a match.

        The regions that other objects have `taken` count as obstacles.
        """
        height_m = self._template.height_m
        above_m = look_up(height_map.heights_m, height_map.view, self._cells, height_m) - height_m
        below_m, over_m = top_band_m(height_m, height_map.noise_m)
        labels = np.full(len(above_m), _UNKNOWN, np.uint8)
        labels[above_m < over_m] = _TOP
        labels[above_m < -below_m] = _EMPTY
        labels[self._blocked & (labels != _EMPTY)] = _OBSTACLE
        for region in taken:
            filled = np.flatnonzero(labels != _EMPTY)
            labels[filled[shapely.contains_xy(region, *self._cells[filled].T)]] = _OBSTACLE

        scores, cells, turns = _score(labels, *self._shape, self._border, self._inside, self._outside)
        poses = np.column_stack([self._cells[cells], self._yaws[turns]])
        found: list[Array] = []
        period_rad, radius_m = self._template.period_rad, self._template.footprint.outer_radius_m
        worthwhile = scores > 0.3 * scores.max(initial=0)
        while worthwhile.any() and len(found) < _MAX_CANDIDATES:
            scores, poses = scores[worthwhile], poses[worthwhile]
            found.append(poses[scores.argmax()])
            dx, dy, turn = (poses - found[-1]).T
            arc_m = radius_m * wrap(turn * math.tau / period_rad) * period_rad / math.tau
            worthwhile = np.hypot(np.hypot(dx, dy), arc_m) > 5 * self._cell_m
        return found


@njit(cache=True)
def _score(
    labels: Array, rows: int, columns: int, border: int, inside: Array, outside: Array
) -> tuple[Array, Array, Array]:
    """The score, cell and yaw index of poses that have some top, and little empty space, inside them."""
    tops = np.zeros((rows + 1, columns + 1), np.int32)
    for row in range(rows):
        for column in range(columns):
            is_top = 1 if labels[row * columns + column] == _TOP else 0
            tops[row + 1, column + 1] = (
                is_top + tops[row, column + 1] + tops[row + 1, column] - tops[row, column]
            )
    scores, cells, turns = np.empty(200_000), np.empty(200_000, np.int64), np.empty(200_000, np.int64)
    count = 0
    for row in range(border, rows - border, 2):
        for column in range(border + row // 2 % 2, columns - border, 2):
            low, high, left, right = row - border, row + border, column - border, column + border
            if tops[high, right] - tops[low, right] - tops[high, left] + tops[low, left] < 12:
                continue
            cell = row * columns + column
            for turn in range(len(inside)):
                score, misses = 0.0, 0
                for i in range(inside.shape[1]):
                    label = labels[cell + inside[turn, i]]
                    score += _INSIDE_SCORES[label]
                    misses += label >= _EMPTY
                    if misses > min(_MAX_MISSES, 1 + i // 3):
                        score = 0.0
                        break
                if score < 0.04 * inside.shape[1]:
                    continue
                for i in range(outside.shape[1]):
                    score += _OUTSIDE_SCORES[labels[cell + outside[turn, i]]]
                    if score < 0:
                        break
                if score > 0.4 * inside.shape[1] * (count > len(scores) // 2) and count < len(scores):
                    scores[count], cells[count], turns[count] = score, cell, turn
                    count += 1
    return scores[:count], cells[:count], turns[:count]
