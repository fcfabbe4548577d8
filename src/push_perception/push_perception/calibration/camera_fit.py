"""The camera's pose from places where the arm held the ball, so that camera and arm agree."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.optimize import least_squares

from push_core import InputError
from push_core.pose import Array, Point, rotate
from push_perception.calibration.transforms import aligning, nudged, transformed
from push_perception.camera import Intrinsics
from push_perception.tracking.height_map import MAX_OFFSET_M, MAX_TILT_RAD

MIN_VIEWS = 12
MAX_ERROR_M = 0.0015
_MIN_MATCHES = 5
_MATCH_M = 0.015
_MIN_SPREAD_M = 0.03
_MAX_UNCOVERED_M = 0.15
_ON_TABLE_M = 0.015
_EDGE_ROOM_M = 0.03
_MIN_TABLE_POINTS = 200
_TABLE_WEIGHT = 0.6
"""The weight of the whole table against one view. It is low because the table's depths share one error."""
_TRACKER_SHARE = 0.6
"""How much of what the tracker tolerates of the table a fresh calibration may use up."""


@dataclass(frozen=True)
class CameraFit:
    """`misses_m` is (N, 2): how far aside each view's ball is placed by a fit to the other views."""

    table_from_camera: Array
    misses_m: Array

    @property
    def error_m(self) -> float:
        """The standard deviation along the worse axis."""
        return math.sqrt(np.linalg.eigvalsh(self.misses_m.T @ self.misses_m / len(self.misses_m))[-1])


def rough_pose(level_from_camera: Array, tips: Sequence[Array], candidates: Sequence[Array]) -> Array | None:
    """The camera's pose to a few millimetres, once enough views agree on it. It needs no first guess.

    Each of `tips` has (K, 3) `candidates` in the level frame. Only the true ones keep the tips' distances.
    """
    pairs = [(tip, each) for tip, found in zip(tips, candidates, strict=True) for each in found]
    held, seen = np.reshape(pairs, (-1, 2, 3)).transpose(1, 0, 2)
    best = np.zeros(len(pairs), bool)
    for a, b in itertools.combinations(range(len(pairs)), 2):
        turn_rad = np.angle(complex(*(held[b] - held[a])[:2])) - np.angle(complex(*(seen[b] - seen[a])[:2]))
        placed = held[a, :2] + rotate((seen - seen[a])[:, :2], turn_rad)
        best = max(best, np.linalg.norm(placed - held[:, :2], axis=1) < _MATCH_M, key=np.count_nonzero)
    if len(np.unique(held[best], axis=0)) < _MIN_MATCHES or _spread_m(held[best]) < _MIN_SPREAD_M:
        return None
    return aligning(seen[best], held[best]) @ level_from_camera


def table_points(depth_m: Array, lens: Intrinsics, table_from_camera: Array, size_m: Point) -> Array:
    """(M, 3) points of the optical frame that a rough pose puts on the table."""
    points = lens.points(depth_m)[depth_m > 0]
    placed = transformed(table_from_camera, points)
    chosen = points[(np.abs(placed) < (*(np.array(size_m) / 2 - _EDGE_ROOM_M), _ON_TABLE_M)).all(axis=1)]
    if len(chosen) < _MIN_TABLE_POINTS:
        raise InputError(
            f"the camera sees no table within {_ON_TABLE_M * 1000:g} mm of where the arm touched it; "
            "clear it, and check the driver's intrinsics"
        )
    return chosen


def fit_camera(rough: Array, tips: Array, bearings: Array, table: Array) -> CameraFit:
    """Fit the camera to (N, 3) tips, the unit rays to them, and `table_points`."""
    pose = _fitted(rough, tips, bearings, table)
    misses_m = []
    for left_out in range(len(tips)):
        others = np.arange(len(tips)) != left_out
        without = _fitted(pose, tips[others], bearings[others], table)
        misses_m.append(_misses_m(without, tips[~others], bearings[~others])[0])
    fit = CameraFit(pose, np.array(misses_m))
    if not fit.error_m <= MAX_ERROR_M:
        raise InputError(
            f"camera and arm disagree by {fit.error_m * 1000:.1f} mm (max {MAX_ERROR_M * 1000:g}); make sure "
            "that camera, table and stick are firm and the stick straight, and check the driver's intrinsics"
        )
    _check_level(transformed(pose, table))
    return fit


def _misses_m(table_from_camera: Array, tips: Array, bearings: Array) -> Array:
    """The offset from each tip to where its ray crosses its height, as the tracker places an edge."""
    position, rays = table_from_camera[:3, 3], bearings @ table_from_camera[:3, :3].T
    return (position + rays * (tips[:, 2:] - position[2]) / rays[:, 2:] - tips)[:, :2]


def _fitted(start: Array, tips: Array, bearings: Array, table: Array) -> Array:
    # Heights are linear in the points, so four rows have the same sum of squares as all of them.
    terms = np.column_stack([table, np.ones(len(table))])
    _, spreads, axes = np.linalg.svd(terms / math.sqrt(len(table)), full_matrices=False)
    rows = spreads[:, None] * axes

    def residuals(step: Array) -> Array:
        pose = nudged(start, step)
        return np.append(_misses_m(pose, tips, bearings), _TABLE_WEIGHT * rows @ pose[2])

    return nudged(start, least_squares(residuals, np.zeros(6), method="lm").x)


def _spread_m(tips: Array) -> float:
    """The standard deviation across the line that fits them best."""
    return math.sqrt(max(np.linalg.eigvalsh(np.cov(tips[:, :2].T))[0], 0))


def check_spread(tips: Array, region: Array) -> None:
    """Whether (N, 3) tips are enough for a fit that is to hold at all the (R, 2) points of `region`."""
    if len(tips) < MIN_VIEWS:
        raise InputError(f"only {len(tips)} views show the ball, and {MIN_VIEWS} are needed")
    gaps_m = shapely.distance(shapely.multipoints(tips[:, :2]).convex_hull, shapely.points(region))
    if gaps_m.max() > _MAX_UNCOVERED_M or _spread_m(tips) < _MIN_SPREAD_M:
        x, y = region[gaps_m.argmax()]
        raise InputError(
            f"the views are badly spread: they end {gaps_m.max():.2f} m short of ({x:.2f}, {y:.2f}) in the "
            f"working region (max {_MAX_UNCOVERED_M:g}), and lie {_spread_m(tips):.2f} m off one line "
            f"(min {_MIN_SPREAD_M:g})"
        )


def _check_level(table: Array) -> None:
    """The table as the camera sees it is a check on the heights of the three touches."""
    terms = np.column_stack([table[:, :2], np.ones(len(table))])
    slopes = np.linalg.lstsq(terms, table[:, 2], rcond=None)[0][:2]
    tilt_rad, offset_m = math.hypot(*slopes), table[:, 2].mean()
    max_tilt_rad, max_offset_m = _TRACKER_SHARE * MAX_TILT_RAD, _TRACKER_SHARE * MAX_OFFSET_M
    if tilt_rad > max_tilt_rad or abs(offset_m) > max_offset_m:
        raise InputError(
            f"the camera sees the table {math.degrees(tilt_rad):.2f}° and {offset_m * 1000:+.1f} mm from "
            f"the arm's touches (max {math.degrees(max_tilt_rad):.2f}° and {max_offset_m * 1000:.1f} mm); "
            "rest the ball on the top at each corner, and check pusher.radius and the driver's intrinsics"
        )
