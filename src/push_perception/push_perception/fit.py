"""Fitting the template to one frame: pose, covariance, and the evidence for and against."""

from dataclasses import dataclass

import numpy as np
import shapely

from push_core.pose import Array, from_frame, rotate
from push_perception import edges
from push_perception.camera import look_up, project
from push_perception.table import Relief, robust_deviation
from push_perception.template import Template

_MAX_ROUNDS = 6
_SETTLED_M = 0.0003
_MIN_MEASUREMENTS = 16
_TUKEY_WIDTH = 4.0
_BLOCK = 8
"""Neighbouring rim points, whose errors may be alike."""
_MIN_SCALES = (0.3, 0.3, 0.0003)
"""The least scatter of silhouettes and creases, in pixels, and of one pixel of wall, in metres."""
_PRIORS = np.array([0.05, 0.05, 1.0, 0.00005, 1.0, 0.1, 0.1])
"""Standard deviations of the unknowns: x, y, yaw; the footprint's growth in metres; and, in pixels, the
growth and the two shifts that the sensor gives to silhouettes."""
_GROWTH, _SILHOUETTE_GROWTH = 3, 4
_FLOOR_M = 0.00004
_MATCH_M = 0.0025


@dataclass(frozen=True)
class Fit:
    """The centroid's pose and covariance, and what speaks for it.

    `confirmed`, `missing` and `overhang` mark the rim's points; the rest are hidden. `top_seen` and
    `top_empty` are shares of the top, and `misfit_m` is how far the seen rim typically lies off.
    """

    pose: Array
    covariance: Array
    height_m: float
    confirmed: Array
    missing: Array
    overhang: Array
    top_seen: float
    top_empty: float
    misfit_m: float


@dataclass(frozen=True)
class _Measurements:
    """One row each: the rim point, its group (as in `_MIN_SCALES`), offset, unit of scatter and Jacobian."""

    points: Array
    groups: Array
    offsets_m: Array
    units: Array
    jacobian: Array


def fit_pose(template: Template, relief: Relief, start: Array, obstacles: shapely.Geometry) -> Fit | None:
    """Refine a pose that is within about a centimetre, or give None if too little is there."""
    pose, top_m = np.array(start, dtype=float), template.height_m
    below_m, above_m = edges.top_band_m(top_m, relief.noise_m)
    heights, view, radius_m = relief.heights_m, relief.view, template.footprint.outer_radius_m
    pixel_m = project(view, pose[0], pose[1], top_m)[2] / view.focal_px
    unknowns, moved_m = np.zeros(len(_PRIORS)), 0.006
    for _ in range(_MAX_ROUNDS):
        tops_m = look_up(heights, view, from_frame(pose, template.top), top_m) - top_m
        on_top = np.abs(tops_m) < below_m
        if on_top.sum() < _MIN_MEASUREMENTS:
            return None
        top_m += float(tops_m[on_top].mean())

        rim = np.column_stack(
            [from_frame(pose, template.rim[:, :2]), rotate(template.rim[:, 2:4], pose[2]), template.rim[:, 4]]
        )
        scans = edges.scan_edges(heights, view, rim, top_m, top_m - below_m, top_m + above_m)
        gate_m = 3 * max(relief.noise_m, pixel_m) + moved_m
        walls = edges.scan_walls(
            heights, view, rim, from_frame(pose, template.footprint.vertices), top_m, gate_m
        )
        measured = _measurements(rim, pose, scans, walls, pixel_m)
        if len(measured.points) < _MIN_MEASUREMENTS:
            return None
        unknowns[:3] = 0
        unknowns, weights = _solve(measured, unknowns, moved_m)
        pose += unknowns[:3]
        settled = moved_m < 0.002
        moved_m = float(np.hypot(*unknowns[:2]) + radius_m * abs(unknowns[2]))
        if settled and moved_m < _SETTLED_M:
            break

    covariance = _covariance(measured, unknowns, weights)
    covariance += np.diag([1, 1, 1 / radius_m**2]) * _FLOOR_M**2
    kinds, offsets_m = scans[:, 0], scans[:, 1].copy()
    silhouette = kinds == edges.SILHOUETTE
    offsets_m[silhouette] -= np.clip(unknowns[_SILHOUETTE_GROWTH], -1.5, 1.5) * scans[silhouette, 2]
    seen = kinds >= edges.SILHOUETTE
    match_m = np.maximum(_MATCH_M, 2 * scans[:, 2])
    confirmed = seen & (np.abs(offsets_m) <= match_m)
    beside_obstacle = shapely.contains_xy(obstacles, *(rim[:, :2] + 2 * pixel_m * rim[:, 2:4]).T)
    return Fit(
        pose,
        covariance,
        top_m,
        confirmed=confirmed | (kinds == edges.HIDDEN) & (walls[:, 1] > 4) & (np.abs(walls[:, 0]) < 0.001),
        missing=(kinds == edges.MISSING)
        | (offsets_m < -match_m) & _empty_inside(relief, rim, top_m, pixel_m),
        overhang=((kinds == edges.OVERHANG) | (offsets_m > match_m)) & ~beside_obstacle,
        top_seen=float(on_top.mean()),
        top_empty=float(np.mean(tops_m < -below_m)),
        misfit_m=float(np.sqrt(np.mean(np.minimum(offsets_m[seen] ** 2, 0.005**2)))) if seen.any() else 0.005,
    )


def _empty_inside(relief: Relief, rim: Array, top_m: float, pixel_m: float) -> Array:
    """Whether the camera sees through the top just inside each rim point; a mere hole is no evidence."""
    heights_m = look_up(relief.heights_m, relief.view, rim[:, :2] - pixel_m * rim[:, 2:4], top_m)
    return heights_m < top_m - 2 * relief.noise_m


def _measurements(rim: Array, pose: Array, scans: Array, walls: Array, pixel_m: float) -> _Measurements:
    edge = np.flatnonzero((scans[:, 0] >= edges.SILHOUETTE) & (rim[:, 4] > 2 * pixel_m))
    wall = np.flatnonzero(walls[:, 1])
    points = np.concatenate([edge, wall])
    groups = np.concatenate([scans[edge, 0].astype(int) - edges.SILHOUETTE, np.full(len(wall), 2)])
    arms, normals = rim[points, :2] - pose[:2], rim[points, 2:4]
    jacobian = np.zeros((len(points), len(_PRIORS)))
    jacobian[:, :2] = normals
    jacobian[:, 2] = arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]
    jacobian[:, _GROWTH] = 1
    per_pixel_m = scans[edge, 2] * (scans[edge, 0] == edges.SILHOUETTE)
    jacobian[: len(edge), _SILHOUETTE_GROWTH] = per_pixel_m
    jacobian[: len(edge), _SILHOUETTE_GROWTH + 1 :] = per_pixel_m[:, None] * scans[edge, 3:]
    offsets_m = np.concatenate([scans[edge, 1], walls[wall, 0]])
    units = np.concatenate([scans[edge, 2], walls[wall, 1] ** -0.5])
    return _Measurements(points, groups, offsets_m, units, jacobian)


def _solve(measured: _Measurements, unknowns: Array, slack_m: float) -> tuple[Array, Array]:
    """Robust least squares from a start that may be `slack_m` off. Gives the unknowns and each row's weight."""
    jacobian = measured.jacobian
    members = [measured.groups == group for group in range(len(_MIN_SCALES))]
    deviations_m = np.empty(len(jacobian))
    for _ in range(3):
        residuals_m = measured.offsets_m - jacobian @ unknowns
        for member, least in zip(members, _MIN_SCALES, strict=True):
            if member.any():
                units = measured.units[member]
                least *= 1 + _MIN_MEASUREMENTS / len(units)  # A handful can agree by chance.
                deviations_m[member] = units * max(robust_deviation(residuals_m[member] / units), least)
        kept = np.maximum(1 - (residuals_m / (_TUKEY_WIDTH * deviations_m + slack_m)) ** 2, 0) ** 2
        weights = kept / deviations_m**2
        information = (jacobian.T * weights) @ jacobian + np.diag(_PRIORS**-2)
        unknowns = np.linalg.solve(information, (jacobian.T * weights) @ measured.offsets_m)
        slack_m /= 2
    return unknowns, weights


def _covariance(measured: _Measurements, unknowns: Array, weights: Array) -> Array:
    """The pose's covariance. Each group's noise counts as often as its residuals run alike along the rim."""
    jacobian = measured.jacobian
    scaled = (measured.offsets_m - jacobian @ unknowns) * np.sqrt(weights)
    inflation = np.ones(len(weights))
    for group in range(len(_MIN_SCALES)):
        member = (measured.groups == group) & (weights > 0)
        sums = np.bincount(measured.points[member] // _BLOCK, scaled[member])
        inflation[member] = max(sums @ sums / max(member.sum() - _BLOCK, 1), 1.0)
    inverse = np.linalg.inv((jacobian.T * weights) @ jacobian + np.diag(_PRIORS**-2))
    gain = inverse[:3] @ (jacobian.T * weights)
    covariance = inverse[:3, :3] + (gain * (inflation - 1) / np.maximum(weights, 1e-12)) @ gain.T
    return covariance
