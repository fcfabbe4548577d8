"""An object's footprint from the points of its top and its walls."""

import math

import numpy as np
import shapely
from scipy.spatial import Delaunay
from shapely import affinity

from push_core import Footprint, Obstacle, Pose2D
from push_core.pose import Array, from_frame, into_frame

_SIMPLIFY_M = 0.005
_MIN_POINTS = 12
_MAX_SHIFT_M = 0.008
_MAX_RAGGED_M = 0.003
_MAX_UNEVENNESS_M = 0.001


def measure(top: Array, walls: Array, height_m: float) -> Obstacle:
    """A box, a disc or else a polygon round (N, 2) points of a top, with (M, 2) points of its walls."""
    spacing_m = math.sqrt(shapely.multipoints(top).convex_hull.area / len(top))
    radius_m = max(_SIMPLIFY_M, 2.5 * spacing_m)
    shape = _region(top, 3 * radius_m)
    disc_radius_m = math.sqrt(shape.area / math.pi)
    rectangle, circle = shape.minimum_rotated_rectangle, shape.centroid.buffer(disc_radius_m)
    inset = rectangle.buffer((shape.area - rectangle.area) / rectangle.length)
    corners = _corners(shape, radius_m)
    box_gap_m, disc_gap_m, ragged_m = (
        shape.symmetric_difference(each).area / shape.length
        for each in (inset, circle, shapely.Polygon(corners))
    )
    # A simple shape is preferred unless a polygon follows the ragged outline much more closely.
    tolerance_m = max(0.0012, 0.6 * spacing_m, min(2 * ragged_m, _MAX_RAGGED_M))

    if disc_gap_m < min(box_gap_m, tolerance_m):
        return _disc(np.array(shape.centroid.coords[0]), disc_radius_m, top, walls, height_m)
    fills = shape.area > 0.8 * rectangle.area
    if box_gap_m < tolerance_m or (
        fills and (rectangle.area - shape.area) / rectangle.length < max(0.004, 2 * spacing_m)
    ):
        return _box(_sharpened(_ring(rectangle), top, walls), height_m)
    ring = _evened(_sharpened(corners, top, walls))
    centre = np.array(shapely.Polygon(ring).centroid.coords[0])
    polygon = shapely.Polygon((ring - centre).round(4))
    footprint = Footprint.polygon(_ring(polygon if polygon.is_valid else polygon.convex_hull))
    return Obstacle.of(footprint, round(height_m, 4), pose=_rounded(centre))


def bounding_box(points: Array, height_m: float) -> Obstacle:
    """The smallest box round (N, 2) points."""
    return _box(
        _ring(shapely.multipoints(points).convex_hull.buffer(0.001).minimum_rotated_rectangle), height_m
    )


def _region(points: Array, bridge_m: float) -> shapely.Polygon:
    """The largest area that (N, 2) points cover, with gaps under `bridge_m` and all holes filled."""
    _, thinned = np.unique(np.floor(points / (bridge_m / 8)) @ (1, 1e6), return_index=True)
    triangles = points[thinned][Delaunay(points[thinned]).simplices]
    longest_m = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
    covered = shapely.union_all(shapely.polygons(triangles[longest_m <= max(bridge_m, longest_m.min())]))
    return shapely.Polygon(max(shapely.get_parts(covered), key=lambda part: part.area).exterior)


def _rounded(centre: Array, yaw: float = 0.0) -> Pose2D:
    return Pose2D.of(np.round([*centre, yaw], 4))


def _ring(shape: shapely.Polygon) -> Array:
    return np.array(shapely.orient_polygons(shape).exterior.coords[:-1])


def _box(corners: Array, height_m: float) -> Obstacle:
    sides = np.roll(corners, -1, axis=0) - corners
    directions = sides[:, 0] + 1j * sides[:, 1]
    yaw = float(np.angle((directions**4 / np.abs(directions)).sum()) / 4)
    middles = into_frame((0, 0, yaw), corners + sides / 2)
    size_m = np.ptp(middles, axis=0)
    centre = from_frame((0, 0, yaw), middles.min(axis=0) + size_m / 2)
    if size_m[1] > size_m[0]:
        yaw, size_m = yaw - math.copysign(math.pi / 2, yaw), size_m[::-1]
    return Obstacle(box=tuple(size_m.round(4)), height=round(height_m, 4), pose=_rounded(centre, yaw))


def _disc(centre: Array, radius_m: float, top: Array, walls: Array, height_m: float) -> Obstacle:
    angles = np.linspace(-math.pi, math.pi, 16, endpoint=False)
    radii_m = []
    for angle in angles:
        local = [into_frame((*centre, angle), each) for each in (top, walls)]
        offsets_m = [np.hypot(*each[np.abs(each[:, 1]) < 0.3 * each[:, 0]].T) - radius_m for each in local]
        radii_m.append(radius_m + _edge_offset_m(offsets_m[0], offsets_m[1], min(0.01, radius_m / 3)))
    terms = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
    *shift, radius_m = np.linalg.lstsq(terms, radii_m, rcond=None)[0]
    return Obstacle(disc=round(radius_m, 4), height=round(height_m, 4), pose=_rounded(centre + shift))


def _corners(shape: shapely.Polygon, tolerance_m: float) -> Array:
    """A few vertices for a ragged outline. Sides that only cut off a corner are dropped."""
    ring = _ring(shape.simplify(tolerance_m))
    while len(ring) > 3:
        before, after = np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0)
        bulges_m = shapely.distance(
            shapely.points(ring), shapely.linestrings(np.stack([before, after], axis=1))
        )
        fewer = np.delete(ring, bulges_m.argmin(), axis=0)
        if bulges_m.min() > 1.3 * tolerance_m or not shapely.Polygon(fewer).is_valid:
            break
        ring = fewer
    return ring


def _evened(ring: Array) -> Array:
    """Make symmetric a ring that is so but for noise, which a tracker would take for a mark of yaw."""
    shape = shapely.Polygon(ring)
    for order in (6, 5, 4, 3, 2):
        turned = [affinity.rotate(shape, 360 * i / order, shape.centroid) for i in range(order)]
        common = shapely.intersection_all(turned)
        lost_m = (shape.area - common.area) / shape.length
        if lost_m < _MAX_UNEVENNESS_M and isinstance(common, shapely.Polygon):
            return _ring(common.buffer(lost_m, join_style="mitre").simplify(0.0005))
    return ring


def _sharpened(ring: Array, top: Array, walls: Array) -> Array:
    """Move each side of a counter-clockwise ring onto the points, and meet its neighbours again."""
    for _ in range(2):
        lines = []
        for start, end in zip(ring, np.roll(ring, -1, axis=0), strict=True):
            side, length_m = (*start, math.atan2(*(end - start)[::-1])), math.dist(start, end)
            local = [into_frame(side, each) for each in (top, walls)]
            marks = []
            for middle_m in (0.3 * length_m, 0.7 * length_m):
                offsets_m = [-each[np.abs(each[:, 0] - middle_m) < 0.2 * length_m, 1] for each in local]
                edge_m = _edge_offset_m(offsets_m[0], offsets_m[1], min(0.012, length_m / 4))
                marks.append((middle_m, -edge_m))
            lines.append(np.cross(*np.column_stack([from_frame(side, marks), (1, 1)])))
        meetings = np.cross(np.roll(lines, 1, axis=0), lines)
        with np.errstate(divide="ignore", invalid="ignore"):
            moved = meetings[:, :2] / meetings[:, 2:]
        moved = np.where(np.linalg.norm(moved - ring, axis=1, keepdims=True) < 2 * _MAX_SHIFT_M, moved, ring)
        if shapely.Polygon(moved).is_valid:
            ring = moved
    return ring


def _edge_offset_m(top_m: Array, walls_m: Array, depth_m: float) -> float:
    """Where a side lies, from outward offsets of points near it: at its wall, or else where the top ends."""
    walls_m = walls_m[np.abs(walls_m) < _MAX_SHIFT_M]
    top_m = top_m[(top_m > -depth_m) & (top_m < _MAX_SHIFT_M)]
    if len(walls_m) >= 2 * _MIN_POINTS:
        return float(np.median(walls_m))
    if len(top_m) < _MIN_POINTS:
        return 0.0
    # Points spread evenly from a cut to the edge have their mean halfway, however ragged the edge is.
    cuts_m = np.linspace(-depth_m, min(-0.7 * depth_m, top_m.max()), 5)
    return float(np.mean([2 * top_m[top_m >= cut_m].mean() - cut_m for cut_m in cuts_m]))
