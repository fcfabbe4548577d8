"""Fitting the template to one frame: measure along the rim, solve, move, and measure again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from push_core.pose import Array, from_frame, rotate
from push_perception.camera import look_up, project
from push_perception.tracking import edges, estimator
from push_perception.tracking.edges import GRAZING, HOLES, KIND, OFFSET, PIXEL, SILHOUETTE
from push_perception.tracking.estimator import MIN_MEASUREMENTS, POSE, SIZE, Measurements, SizeError
from push_perception.tracking.height_map import HeightMap
from push_perception.tracking.match import Match, Rim, along_rim, compare
from push_perception.tracking.template import Template

_MAX_ROUNDS = 6
_START_ERROR_M = 0.006
_SETTLED_M, _UNMOVED_M = 0.0003, 0.002
_MAX_EROSION_PX = 0.8
_FLAT_M = 0.00004
_SMALL_RADIUS_M = 0.042
_MISMATCH_M = 0.003
_HOLDER_ABOVE_M, _HOLDER_REACH_M = 0.06, 0.1


@dataclass(frozen=True)
class Fit:
    """The centroid's pose, its covariance, and the top's height. `ambiguous`: another pose fits too.

    `seen_size` is from this frame alone, and `size` from the best views so far. `grain_m` is the frame's.
    """

    pose: Array
    covariance: Array
    height_m: float
    match: Match
    seen_size: SizeError
    size: SizeError
    grain_m: float
    under_arm: float = 0.0
    """The share of the top that something far above it hides, if the arm is known to be there."""
    ambiguous: bool = False


def fit_pose(
    template: Template,
    height_map: HeightMap,
    start: Array,
    obstacles: Sequence[shapely.Geometry],
    size: SizeError | None = None,
    at_rest: bool = False,
) -> Fit | None:
    """Refine a pose that is within about a centimetre, or give None if too little is there.

    If the object is likely to be `at_rest` there, one round that confirms the pose is enough.
    """
    pose, top_m, noise_m = np.array(start, dtype=float), template.height_m, height_map.noise_m
    below_m, above_m = edges.top_band_m(top_m, noise_m)
    heights, view, radius_m = height_map.heights_m, height_map.view, template.footprint.outer_radius_m
    pixel_m = project(view, pose[0], pose[1], top_m)[2] / view.focal_px
    unknowns, moved_m = np.zeros(estimator.UNKNOWNS), _UNMOVED_M if at_rest else _START_ERROR_M
    for _ in range(_MAX_ROUNDS):
        pose += unknowns[POSE]
        unknowns[POSE] = 0
        tops_m = look_up(heights, view, from_frame(pose, template.top), top_m) - top_m
        on_top = np.abs(tops_m) < below_m
        if on_top.sum() < MIN_MEASUREMENTS:
            return None
        top_m += float(tops_m[on_top].mean())

        rim = np.column_stack(
            [from_frame(pose, template.rim[:, :2]), rotate(template.rim[:, 2:4], pose[2]), template.rim[:, 4]]
        )
        scans = edges.scan_edges(heights, view, rim, top_m, top_m - below_m, top_m + above_m)
        contradicted = (scans[:, KIND] == edges.MISSING) | (scans[:, KIND] == edges.OVERHANG)
        if moved_m < _START_ERROR_M and contradicted.mean() > 0.4:
            return None
        scans[:, OFFSET] += _erosion_px(scans) * scans[:, PIXEL] * scans[:, SILHOUETTE]
        gate_m = 3 * max(noise_m, pixel_m) + moved_m
        outline = from_frame(pose, template.footprint.vertices)
        walls = edges.scan_walls(heights, view, rim, outline, top_m, gate_m, height_map.stick)
        of_edges, of_walls = _jacobians(template, view.position - (0, 0, top_m), rim, pose, scans, pixel_m)
        measured = _measurements(rim, scans, walls, of_edges, of_walls, pixel_m)
        if len(measured.points) < MIN_MEASUREMENTS:
            return None
        unknowns, weights = estimator.solve_robustly(measured, unknowns, moved_m)
        settled = moved_m < 0.002
        moved_m = math.hypot(*unknowns[:2]) + radius_m * abs(unknowns[2])
        if (settled and moved_m < _SETTLED_M) or (at_rest and moved_m < _UNMOVED_M):
            break

    top = _top(template, on_top, tops_m[on_top], pixel_m)
    found = estimator.posterior(measured, unknowns, weights, top, height_map, size)
    pose += found.unknowns[POSE]
    scans[:, OFFSET] -= of_edges @ found.unknowns
    walls[:, 0] -= (of_walls @ found.unknowns) * (walls[:, 1] > 0)
    outside = rim[:, :2] + 2 * pixel_m * rim[:, 2:4]
    empty = look_up(heights, view, rim[:, :2] - pixel_m * rim[:, 2:4], top_m) < top_m - 2 * noise_m
    seen = Rim(rim, scans, walls, of_edges[:, SIZE] @ found.unknowns[SIZE], outside, obstacles, empty)
    surprises_m = np.abs(found.seen_size.mean_m - (size.mean_m if size else 0)) - found.seen_size.deviations_m
    surprise_m = max(float(surprises_m.max()), 0.0)
    match = compare(
        seen, found.ragged_px, surprise_m, float(on_top.mean()), float(np.mean(tops_m < -below_m))
    )
    # An outline that does not quite match moves the fit by an amount that its residuals do not show.
    mismatch_m = _MISMATCH_M * max((match.near + match.missing) / match.visible - 0.05, 0)
    floor = np.diag([1, 1, 1 / radius_m**2]) * mismatch_m**2
    is_arm_near = math.dist(height_map.stick[:2], pose[:2]) < radius_m + _HOLDER_REACH_M
    under_arm = float(np.mean(tops_m > _HOLDER_ABOVE_M)) * is_arm_near
    covariance = found.covariance + floor
    return Fit(pose, covariance, top_m, match, found.seen_size, found.size, height_map.grain_m, under_arm)


def _erosion_px(scans: Array) -> float:
    """A guess at how much the sensor eats off silhouettes: half their fringe of holes, shadows aside."""
    holes = scans[scans[:, SILHOUETTE] == 1, HOLES]
    if len(holes) < MIN_MEASUREMENTS / 2:
        return 0.0
    fringes = np.sort(along_rim(holes))
    return min(float(fringes[len(fringes) // 4]) / 2, _MAX_EROSION_PX)


def _top(template: Template, seen: Array, heights_m: Array, pixel_m: float) -> estimator.Top:
    """A tilted paraboloid through the heights at the `seen` points of the top."""
    footprint = template.footprint
    points = template.top[seen] / footprint.outer_radius_m
    terms = np.column_stack([-(points**2).sum(axis=1), points, np.ones(len(points))])
    inverse = np.linalg.inv(terms.T @ terms + 1e-6 * np.eye(4))
    coefficients = inverse @ (terms.T @ heights_m)
    variance = inverse[0, 0] * np.var(heights_m - terms @ coefficients) + _FLAT_M**2
    is_simple = footprint.is_disc or footprint.shape.area > 0.99 * math.prod(footprint.sides_m)
    is_simple |= footprint.outer_radius_m < _SMALL_RADIUS_M
    return estimator.Top(footprint.outer_radius_m, coefficients[0], variance, is_simple, pixel_m)


def _jacobians(
    template: Template, camera: Array, rim: Array, pose: Array, scans: Array, pixel_m: float
) -> tuple[Array, Array]:
    """How the edge and the wall at each rim point move outwards with each of the estimator's unknowns."""
    arms, normals = rim[:, :2] - pose[:2], rim[:, 2:4]
    of_edges = np.zeros((len(rim), estimator.UNKNOWNS))
    of_edges[:, :2] = normals
    of_edges[:, 2] = arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]
    of_edges[:, SIZE] = template.stretches
    of_walls = of_edges.copy()
    of_edges[:, estimator.SILHOUETTE : estimator.SHOULDER] = (
        scans[:, PIXEL, None] * scans[:, SILHOUETTE:HOLES]
    )
    of_edges[:, estimator.SHOULDER] = pixel_m * (1 - scans[:, SILHOUETTE])
    of_edges[:, estimator.WALL] = of_edges[:, estimator.SHOULDER] / 2  # A bulge begins just under the edge.
    of_walls[:, estimator.WALL] = pixel_m
    of_walls[:, estimator.GRAZING_WALL] = pixel_m * scans[:, GRAZING]
    # A top that swells is lower at its rim than on average, which shifts silhouettes along their rays.
    footprint = template.footprint
    inwards = 1 - (arms**2).sum(axis=1) / footprint.outer_radius_m**2
    sag = 1 - (footprint.gyration_radius_m / footprint.outer_radius_m) ** 2 - inwards
    run = ((camera[:2] - rim[:, :2]) * normals).sum(axis=1) / camera[2]
    of_edges[:, estimator.BULGE] = np.where(run < 0, sag * run, inwards / 2)
    of_walls[:, estimator.BULGE] = inwards
    return of_edges, of_walls


def _measurements(
    rim: Array, scans: Array, walls: Array, of_edges: Array, of_walls: Array, pixel_m: float
) -> Measurements:
    edge = np.flatnonzero((scans[:, KIND] == edges.EDGE) & (rim[:, 4] > 1.5 * pixel_m))
    wall = np.flatnonzero(walls[:, 1])
    return Measurements(
        points=np.concatenate([edge, wall]),
        groups=np.repeat([0, 1], [len(edge), len(wall)]),
        offsets_m=np.concatenate([scans[edge, OFFSET], walls[wall, 0]]),
        units=np.concatenate([scans[edge, PIXEL], walls[wall, 1] ** -0.5]),
        jacobian=np.concatenate([of_edges[edge], of_walls[wall]]),
    )
