"""The camera's pose and lens from places where the arm held the ball, so that camera and arm agree."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.optimize import OptimizeResult, least_squares

from push_core import InputError
from push_core.pose import Array
from push_core.scene.equipment import LensCorrection
from push_core.scene.things import Table
from push_perception.calibration.transforms import aligning, nudged, transformed
from push_perception.camera import Intrinsics
from push_perception.lens import reported_points, true_points
from push_perception.tracking.height_map import MAX_OFFSET_M, MAX_TILT_RAD

MIN_VIEWS = 12
MAX_ERROR_M = 0.0015
_MIN_MATCHES = 6
_MATCH_M = 0.02
_MIN_SPREAD_M = 0.03
_MAX_UNCOVERED_M = 0.15
_ON_TABLE_M = 0.015
_EDGE_ROOM_M = 0.03
_MIN_TABLE_POINTS = 200
_MAX_TABLE_POINTS = 2000
_MAX_SCALE_ERROR = 0.15
_ROUGH_VIEW_M, _USUAL_VIEW_M, _BEST_VIEW_M = 0.002, 0.0003, 0.0001
_BALL_DEPTH_M = 0.001
_TABLE_M, _DOUBTED_TABLE_M = 0.0001, 0.0005
"""The standard deviation of the whole table's heights. Its depths share their errors, so it counts once."""
_PRIORS = np.array([0.05, 0.05, 0.015, 0.015, 0.1, 0.15, 0.01])
"""Standard deviations of the two scales, the principal point, k1, k2, and a bias of the ball's depths."""
_TRACKER_SHARE = 0.6
"""How much of what the tracker tolerates of the table's tilt a fresh calibration may use up."""


@dataclass(frozen=True)
class CameraEstimate:
    """A camera's pose, and how it differs from what its driver reports."""

    table_from_camera: Array
    lens: LensCorrection

    def in_table(self, reported: Array) -> Array:
        """The (..., 3) points in the table frame that the driver reports in its optical frame."""
        return transformed(self.table_from_camera, true_points(self.lens, reported))

    def reported(self, points: Array) -> Array:
        """The inverse of `in_table`."""
        return reported_points(self.lens, transformed(np.linalg.inv(self.table_from_camera), points))

    def misses_m(self, points: Array, reported: Array) -> Array:
        """The offset from each point to where its ray crosses its height, as the tracker places an edge."""
        position = self.table_from_camera[:3, 3]
        rays = self.in_table(reported) - position
        return (position + rays * (points[:, 2:] - position[2]) / rays[:, 2:] - points)[:, :2]


@dataclass(frozen=True)
class CameraFit:
    """`misses_m` is (N, 2): how far aside each view's ball is placed by a fit to the other views.

    `region_error_m` is the standard deviation that the fit's own uncertainty leaves at the worst point of
    the working region, which lies below the views and may reach beyond them.
    """

    camera: CameraEstimate
    misses_m: Array
    region_error_m: float

    @property
    def held_out_error_m(self) -> float:
        """The standard deviation of `misses_m` along the worse axis."""
        return math.sqrt(np.linalg.eigvalsh(self.misses_m.T @ self.misses_m / len(self.misses_m))[-1])


def rough_camera(
    level_from_camera: Array, tips: Sequence[Array], candidates: Sequence[Array]
) -> CameraEstimate | None:
    """The camera to a few millimetres, once enough views agree on it. It needs no first guess.

    Each of `tips` has (K, 3) `candidates` in the level frame. Only the true ones form the tips' figure.
    """
    pairs = [(tip, each) for tip, found in zip(tips, candidates, strict=True) for each in found]
    held, seen = np.reshape(pairs, (-1, 2, 3)).transpose(1, 0, 2)
    held_xy, seen_xy = held @ (1, 1j, 0), seen @ (1, 1j, 0)
    best = np.zeros(len(pairs), bool)
    for a, b in itertools.combinations(range(len(pairs)), 2):
        held_step, seen_step = held_xy[b] - held_xy[a], seen_xy[b] - seen_xy[a]
        if abs(abs(seen_step) - abs(held_step)) < _MAX_SCALE_ERROR * abs(held_step):
            placed = held_xy[a] + (seen_xy - seen_xy[a]) * held_step / seen_step
            best = max(best, np.abs(placed - held_xy) < _MATCH_M, key=np.count_nonzero)
    if len(np.unique(held[best], axis=0)) < _MIN_MATCHES or _spread_m(held[best]) < _MIN_SPREAD_M:
        return None
    start = aligning(seen[best], held[best]) @ level_from_camera
    centres = transformed(np.linalg.inv(level_from_camera), seen[best])
    return _estimate(start, _solve(start, held[best], centres, np.empty((0, 3)), _ROUGH_VIEW_M).x)


def table_points(depth_m: Array, lens: Intrinsics, rough: CameraEstimate, table: Table) -> Array:
    """A sample of the (M, 3) points of the optical frame that a rough camera puts on the table."""
    points = lens.points(depth_m)[depth_m > 0]
    placed = rough.in_table(points)
    chosen = points[(table.margins_m(placed[:, :2]) > _EDGE_ROOM_M) & (np.abs(placed[:, 2]) < _ON_TABLE_M)]
    if len(chosen) < _MIN_TABLE_POINTS:
        raise InputError(
            f"the camera sees no table within {_ON_TABLE_M * 1000:g} mm of where the arm touched it; "
            "clear it, and check the driver's intrinsics"
        )
    return np.random.default_rng(0).permutation(chosen)[:_MAX_TABLE_POINTS]


def fit_camera(rough: Array, tips: Array, centres: Array, table: Array, region: Array) -> CameraFit:
    """Fit the camera to (N, 3) tips, the ball's centres as it reported them, and `table_points`.

    `rough` is its pose to a few centimetres. The error is stated for the (R, 3) points of `region`.
    """
    view_m, count = _USUAL_VIEW_M, len(tips)
    for _ in range(3):  # The views' noise is not known beforehand.
        solved = _solve(rough, tips, centres, table, view_m)
        covariance = np.linalg.inv(solved.jac.T @ solved.jac)
        # Leaving view i out turns its residual r into (I - J C Jᵀ)⁻¹ r, with J its rows of the Jacobian.
        rows, residuals = solved.jac[: 2 * count].reshape(count, 2, -1), solved.fun[: 2 * count]
        freedom = np.eye(2) - rows @ covariance @ rows.transpose(0, 2, 1)
        misses_m = view_m * np.linalg.solve(freedom, residuals.reshape(count, 2, 1))[..., 0]
        view_m = max(
            view_m * math.sqrt(residuals @ residuals / np.einsum("nii", freedom).sum()), _BEST_VIEW_M
        )

    camera = _estimate(rough, solved.x)
    reported = camera.reported(region)
    shifts_m = [
        _estimate(rough, solved.x + step).misses_m(region, reported)
        for step in np.linalg.cholesky(covariance).T
    ]
    fit = CameraFit(camera, misses_m, math.sqrt(np.square(shifts_m).sum(axis=0).max()))
    if not (error_m := max(fit.held_out_error_m, fit.region_error_m)) <= MAX_ERROR_M:
        raise InputError(
            f"camera and arm disagree by {error_m * 1000:.1f} mm (max {MAX_ERROR_M * 1000:g}); make sure "
            "that camera, table and stick are firm and the stick straight, and that the camera is named "
            "rectified only if it is"
        )
    # A fit that trusts the table would bend the lens to hide a wrong touch.
    wary = _estimate(rough, _solve(rough, tips, centres, table, view_m, _DOUBTED_TABLE_M).x)
    _check_level(wary.in_table(table), float(np.mean(wary.in_table(centres)[:, 2] - tips[:, 2])))
    return fit


def _estimate(start: Array, unknowns: Array) -> CameraEstimate:
    """The unknowns are a step from the pose `start`, then those of `_PRIORS`."""
    focal, depth, x, y, k1, k2, _ = unknowns[6:].tolist()
    lens = LensCorrection.model_construct(
        focal_scale=1 + focal, depth_scale=1 + depth, principal_shift=(x, y), radial=(k1, k2)
    )
    return CameraEstimate(nudged(start, unknowns[:6]), lens)


def _solve(
    start: Array, tips: Array, centres: Array, table: Array, view_m: float, table_m: float = _TABLE_M
) -> OptimizeResult:
    """Least squares of the views' misses, the ball's depths, the table's heights and the priors.

    The ball's directions from two levels give the pose and the lens, whatever the depths say. The table
    then gives the depth scale. Each residual is divided by its standard deviation, `view_m` for a miss.
    """

    depth_m = max(_BALL_DEPTH_M, 2 * view_m)

    def residuals(unknowns: Array) -> Array:
        camera = _estimate(start, unknowns)
        depths_m = (tips - camera.table_from_camera[:3, 3]) @ camera.table_from_camera[:3, 2]
        return np.concatenate(
            [
                camera.misses_m(tips, centres).ravel() / view_m,
                (camera.lens.depth_scale * centres[:, 2] - depths_m - unknowns[-1]) / depth_m,
                camera.in_table(table)[:, 2] / (table_m * math.sqrt(len(table))),
                unknowns[6:] / _PRIORS,
            ]
        )

    return least_squares(residuals, np.zeros(6 + len(_PRIORS)), x_scale="jac")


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


def _check_level(table: Array, ball_offset_m: float) -> None:
    """The table as the camera sees it is a check on the heights of the three touches.

    The depth scale puts the table at the touches' mean height. If that is wrong, the ball seems to be off.
    """
    terms = np.column_stack([table[:, :2], np.ones(len(table))])
    slopes = np.linalg.lstsq(terms, table[:, 2], rcond=None)[0][:2]
    tilt_rad, offset_m = math.hypot(*slopes), table[:, 2].mean() - ball_offset_m
    max_tilt_rad, max_offset_m = _TRACKER_SHARE * MAX_TILT_RAD, MAX_OFFSET_M
    if tilt_rad > max_tilt_rad or abs(offset_m) > max_offset_m:
        raise InputError(
            f"the camera sees the table {math.degrees(tilt_rad):.2f}° and {offset_m * 1000:+.1f} mm from "
            f"the arm's touches (max {math.degrees(max_tilt_rad):.2f}° and {max_offset_m * 1000:.1f} mm); "
            "rest the ball on the top at each corner, and check pusher.radius"
        )
