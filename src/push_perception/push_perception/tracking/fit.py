"""Fitting the template to one frame by robust least squares.

Each measurement d_i is how far the top's edge, or the wall below it, lies outside the rim point p_i with the
normal n_i. The unknowns θ are a shift t, a turn φ about the centroid c, and the biases b of `_PRIORS`:

    d_i ≈ J_i θ = n_i · t + ((p_i - c) x n_i) φ + B_i b,      θ = (Jᵀ W J + P)⁻¹ Jᵀ W d.

W holds Tukey's weights over the variances and P the priors' precisions. The covariance is (Jᵀ W J + P)⁻¹,
widened for residuals that are correlated along the rim and for an outline that does not match.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from push_core.pose import Array, from_frame, rotate
from push_perception.camera import look_up, project
from push_perception.tracking import edges
from push_perception.tracking.edges import HOLES, KIND, OFFSET, OUT_U, PIXEL, SILHOUETTE
from push_perception.tracking.height_map import HeightMap, robust_deviation
from push_perception.tracking.match import Match, along_rim, compare
from push_perception.tracking.template import Template

_MAX_ROUNDS = 6
_START_ERROR_M = 0.006
_SETTLED_M = 0.0003
_MIN_MEASUREMENTS = 16
_TUKEY_WIDTH = 4.5
_BLOCK = 8
"""Neighbouring rim points, whose errors may be alike."""
_MIN_SCALES = (0.35, 0.0004)
"""The least scatter of edges, in pixels, and of one pixel of wall, in metres."""
_PRIORS = np.array([0.05, 0.05, 1.0, 0.00005, 0.35, 0.4, 0.15, 0.15])
"""Standard deviations of the unknowns: x, y, yaw; the footprint's growth in metres; and, in pixels, how the
sensor grows silhouettes, grows edges over grazing walls, and shifts all edges across and down the image."""
_GROWTH, _EDGE_GROWTHS = 3, slice(4, 6)
_MAX_EDGE_GROWTH_PX = 1.5
_MAX_EROSION_PX = 0.8
_FLOOR_M = 0.00004
_MISMATCH_M = 0.003
_SIZE_ERROR_M = 0.002
_SIZE_GAINS = (4.0, 9.0)
"""The falls in chi-square at which another size starts to count, and counts in full."""


@dataclass(frozen=True)
class Fit:
    """The centroid's pose, its covariance, and the top's height. `ambiguous`: another pose fits too."""

    pose: Array
    covariance: Array
    height_m: float
    match: Match
    ambiguous: bool = False


@dataclass(frozen=True)
class _Measurements:
    """One row each: the rim point, its group (as in `_MIN_SCALES`), offset, unit of scatter and Jacobian."""

    points: Array
    groups: Array
    offsets_m: Array
    units: Array
    jacobian: Array


def fit_pose(
    template: Template, height_map: HeightMap, start: Array, obstacles: shapely.Geometry
) -> Fit | None:
    """Refine a pose that is within about a centimetre, or give None if too little is there."""
    pose, top_m = np.array(start, dtype=float), template.height_m
    below_m, above_m = edges.top_band_m(top_m, height_map.noise_m)
    heights, view, radius_m = height_map.heights_m, height_map.view, template.footprint.outer_radius_m
    pixel_m = project(view, pose[0], pose[1], top_m)[2] / view.focal_px
    unknowns, moved_m = np.zeros(len(_PRIORS)), _START_ERROR_M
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
        contradicted = np.isin(scans[:, KIND], (edges.MISSING, edges.OVERHANG)).mean()
        if moved_m < _START_ERROR_M and contradicted > 0.4:
            return None
        scans[:, OFFSET] += _erosion_px(scans) * scans[:, PIXEL] * scans[:, SILHOUETTE]
        gate_m = 3 * max(height_map.noise_m, pixel_m) + moved_m
        outline = from_frame(pose, template.footprint.vertices)
        walls = edges.scan_walls(heights, view, rim, outline, top_m, gate_m)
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

    growths_px = np.clip(unknowns[_EDGE_GROWTHS], -_MAX_EDGE_GROWTH_PX, _MAX_EDGE_GROWTH_PX)
    scans[:, OFFSET] -= scans[:, PIXEL] * (scans[:, SILHOUETTE:OUT_U] @ growths_px)
    at_obstacle = shapely.contains_xy(obstacles, *(rim[:, :2] + 2 * pixel_m * rim[:, 2:4]).T)
    empty = look_up(heights, view, rim[:, :2] - pixel_m * rim[:, 2:4], top_m) < top_m - 2 * height_map.noise_m
    match = compare(rim, scans, walls, at_obstacle, empty, (on_top.mean(), np.mean(tops_m < -below_m)))
    # An outline that does not quite match moves the fit by an amount that its residuals do not show.
    mismatch_m = _MISMATCH_M * max((match.near + match.missing) / match.visible - 0.05, 0)
    floor = np.diag([1, 1, 1 / radius_m**2]) * (_FLOOR_M**2 + mismatch_m**2)
    return Fit(pose, _covariance(measured, unknowns, weights) + floor, top_m, match)


def _erosion_px(scans: Array) -> float:
    """A guess at how much the sensor eats off silhouettes: half their fringe of holes, shadows aside."""
    holes = scans[scans[:, SILHOUETTE] == 1, HOLES]
    if len(holes) < _BLOCK:
        return 0.0
    fringes = np.sort(along_rim(holes))
    return min(float(fringes[len(fringes) // 4]) / 2, _MAX_EROSION_PX)


def _measurements(rim: Array, pose: Array, scans: Array, walls: Array, pixel_m: float) -> _Measurements:
    edge = np.flatnonzero((scans[:, KIND] == edges.EDGE) & (rim[:, 4] > 1.5 * pixel_m))
    wall = np.flatnonzero(walls[:, 1])
    points = np.concatenate([edge, wall])
    groups = np.repeat([0, 1], [len(edge), len(wall)])
    arms, normals = rim[points, :2] - pose[:2], rim[points, 2:4]
    jacobian = np.zeros((len(points), len(_PRIORS)))
    jacobian[:, :2] = normals
    jacobian[:, 2] = arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]
    jacobian[:, _GROWTH] = 1
    jacobian[: len(edge), _GROWTH + 1 :] = scans[edge, PIXEL, None] * scans[edge, SILHOUETTE:HOLES]
    offsets_m = np.concatenate([scans[edge, OFFSET], walls[wall, 0]])
    units = np.concatenate([scans[edge, PIXEL], walls[wall, 1] ** -0.5])
    return _Measurements(points, groups, offsets_m, units, jacobian)


def _solve(measured: _Measurements, unknowns: Array, slack_m: float) -> tuple[Array, Array]:
    """Robust least squares from a start that may be `slack_m` off. Gives the unknowns and the weights."""
    jacobian = measured.jacobian
    members = [measured.groups == group for group in range(len(_MIN_SCALES))]
    deviations_m = np.empty(len(jacobian))
    for _ in range(3):
        residuals_m: Array = measured.offsets_m - jacobian @ unknowns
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
    """The pose's covariance. A group's variance is multiplied by the correlation length of its residuals."""
    jacobian = measured.jacobian
    scaled = (measured.offsets_m - jacobian @ unknowns) * np.sqrt(weights)
    inflation = np.ones(len(weights))
    for group in range(len(_MIN_SCALES)):
        member = (measured.groups == group) & (weights > 0)
        sums = np.bincount(measured.points[member] // _BLOCK, scaled[member])
        length = float(np.clip(sums @ sums / max(member.sum() - _BLOCK, 1), 1, _BLOCK))
        inflation[member] = length * (1 + 2 * (length - 1) / _BLOCK)  # Long runs go on into the next block.
    inverse = np.linalg.inv((jacobian.T * weights) @ jacobian + np.diag(_PRIORS**-2))
    gain = inverse[:3] @ (jacobian.T * weights)
    covariance = inverse[:3, :3] + (gain * (inflation - 1) / np.maximum(weights, 1e-12)) @ gain.T
    # Silhouettes that seem grown may be the object's own size, which would put its centre elsewhere.
    k = _EDGE_GROWTHS.start
    shift = inverse[:3, k] / inverse[k, k] * unknowns[k]
    resized, belief = _resizing(measured, weights / inflation)
    return covariance + ((1 - belief) * np.outer(shift, shift) + belief * np.outer(resized, resized)) / 4


def _resizing(measured: _Measurements, weights: Array) -> tuple[Array, float]:
    """How the pose moves if length and width are free, and how clearly, from 0 to 1, that fits better.

    The fit leans on the walls that face the camera, so a wrong size moves the centre by half the difference.
    """
    nx, ny = measured.jacobian[:, :2].T
    jacobian = np.column_stack([measured.jacobian, nx * nx, nx * ny * 2**0.5, ny * ny])
    information = (jacobian.T * weights) @ jacobian + np.diag(np.append(_PRIORS, [_SIZE_ERROR_M] * 3) ** -2)
    pull, count = (jacobian.T * weights) @ measured.offsets_m, len(_PRIORS)
    free = np.linalg.solve(information, pull)
    fixed = np.linalg.solve(information[:count, :count], pull[:count])
    return free[:3] - fixed[:3], float(np.interp(pull @ free - pull[:count] @ fixed, _SIZE_GAINS, (0, 1)))
