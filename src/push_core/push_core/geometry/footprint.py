"""The outline of a flat object, in the object's own frame."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType

import numpy as np
import shapely
from numpy.typing import ArrayLike

from push_core.pose import Array, Point, Pose2D, compose, from_frame, rotate
from push_core.push import stroke_lengths

SYMMETRY_TOLERANCE_M = 0.003
"""Depth cannot tell apart outlines that differ by less than this."""
_MAX_SYMMETRY = 12


@cache
def _kernels() -> ModuleType:
    """Loaded at first use, so that `import push_core` does not load Numba."""
    from push_core.geometry import kernels

    return kernels


@dataclass(frozen=True)
class Footprint:
    """A polygon with counter-clockwise vertices, or a disc: one vertex and a radius."""

    points: tuple[Point, ...]
    radius_m: float = 0.0

    @classmethod
    def box(cls, length_m: float, width_m: float) -> "Footprint":
        x, y = length_m / 2, width_m / 2
        return cls(((-x, -y), (x, -y), (x, y), (-x, y)))

    @classmethod
    def disc(cls, radius_m: float) -> "Footprint":
        return cls(((0.0, 0.0),), radius_m)

    @classmethod
    def polygon(cls, vertices: ArrayLike) -> "Footprint":
        """A simple polygon from a ring of either winding, open or closed."""
        ring = np.asarray(vertices, dtype=float)
        if len(ring) > 3 and math.dist(ring[0], ring[-1]) < 1e-9:  # A formula closes it only to rounding.
            ring = ring[:-1]
        if len(np.unique(ring, axis=0)) < 3:
            raise ValueError("a polygon needs at least three different vertices")
        shape = shapely.Polygon(ring)
        if not shape.is_valid or shape.area < 1e-8:
            raise ValueError("the outline crosses itself or has no area; list the vertices in order round it")
        shape = shapely.orient_polygons(shape.normalize().simplify(1e-9))
        return cls(tuple((x, y) for x, y in shape.exterior.coords[:-1]))

    @property
    def is_disc(self) -> bool:
        return len(self.points) == 1

    @cached_property
    def vertices(self) -> Array:
        """`points` as (N, 2)."""
        return np.array(self.points, dtype=float)

    @cached_property
    def shape(self) -> shapely.Polygon:
        """The footprint for Shapely; a disc has 64 sides."""
        return (
            shapely.Point(self.points[0]).buffer(self.radius_m)
            if self.is_disc
            else shapely.Polygon(self.points)
        )

    @cached_property
    def outline(self) -> Array:
        """The counter-clockwise vertices of `shape`, (N, 2)."""
        return np.array(shapely.orient_polygons(self.shape).exterior.coords[:-1])

    @cached_property
    def hull(self) -> Array:
        """The vertices of the convex hull, (N, 2); add `radius_m` round them."""
        if self.is_disc:
            return self.vertices
        return np.array(shapely.orient_polygons(self.shape.convex_hull).exterior.coords[:-1])

    @cached_property
    def centroid(self) -> Array:
        return self.vertices[0] if self.is_disc else np.array(self.shape.centroid.coords[0])

    @cached_property
    def outer_radius_m(self) -> float:
        """The distance from the centroid to the farthest point."""
        return float(np.linalg.norm(self.vertices - self.centroid, axis=1).max() + self.radius_m)

    @cached_property
    def inner_hull_radius_m(self) -> float:
        """The distance from the centroid to the nearest edge of the convex hull."""
        return float(self.shape.convex_hull.exterior.distance(shapely.Point(self.centroid)))

    @property
    def lever_m(self) -> float:
        """The most that the outline moves for each radian of a turn about the centroid; 0 for a disc."""
        return 0.0 if self.is_disc else self.outer_radius_m

    @cached_property
    def second_moment_m2(self) -> Array:
        """The mean of r r' over the area, (2, 2), where r is measured from the centroid."""
        a = self.outline - self.centroid
        b = np.roll(a, -1, axis=0)
        areas = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
        return sum((areas * r.T) @ r for r in (a, b, a + b)) / (12 * areas.sum())

    @cached_property
    def gyration_radius_m(self) -> float:
        """The root mean square distance of the area from its centroid."""
        return math.sqrt(np.trace(self.second_moment_m2))

    @cached_property
    def sides_m(self) -> tuple[float, float]:
        """The long and the short side of the smallest rectangle round the footprint."""
        corners = self.shape.minimum_rotated_rectangle.exterior.coords
        a, b = math.dist(corners[0], corners[1]), math.dist(corners[1], corners[2])
        return max(a, b), min(a, b)

    @cached_property
    def is_box(self) -> bool:
        """Whether this is a rectangle along the axes of its frame."""
        return math.isclose(self.shape.area, self.shape.envelope.area, rel_tol=1e-6)

    @cached_property
    def symmetry(self) -> int:
        """How many turns about the centroid look alike to a depth camera; 1 for a disc, which has no yaw."""
        if self.is_disc:
            return 1
        points = shapely.get_coordinates(self.shape.segmentize(0.002)) - self.centroid
        for order in range(_MAX_SYMMETRY, 1, -1):
            turned = rotate(points, np.arange(1, order)[:, None] * math.tau / order) + self.centroid
            if np.abs(self.distances(turned)).max() <= SYMMETRY_TOLERANCE_M:
                return order
        return 1

    def twins(self, pose: ArrayLike) -> Array:
        """The (symmetry, 3) poses that look like `pose`, itself first."""
        angles = np.arange(self.symmetry) * math.tau / self.symmetry
        return compose(pose, np.column_stack([self.centroid - rotate(self.centroid, angles), angles]))

    def shift_m(self, before: ArrayLike, after: ArrayLike) -> float:
        """How far the point of the outline that moved most has gone between two poses."""
        steps = from_frame(after, self.hull) - from_frame(before, self.hull)
        return float(np.linalg.norm(steps, axis=1).max())

    def shift_std_m(self, pose: Pose2D, covariance: Array) -> float:
        """A bound on the standard deviation of any point of the outline, given the pose's covariance.

        It is std(centroid) + lever_m * std(yaw), so it does not depend on where the object's frame lies.
        """
        jacobian = np.column_stack([np.eye(2), rotate(self.centroid, pose[2] + math.pi / 2)])
        centroid_variance = max(np.linalg.eigvalsh(jacobian @ covariance @ jacobian.T)[-1], 0.0)
        return math.sqrt(centroid_variance) + self.lever_m * math.sqrt(covariance[2, 2])

    def placed(self, pose: ArrayLike) -> shapely.Polygon:
        """`shape` in the table frame."""
        return shapely.Polygon(from_frame(pose, self.outline))

    def distances(self, points: ArrayLike) -> Array:
        """Signed distances from the outline to (..., 2) points; negative inside."""
        points = np.asarray(points, dtype=float)
        distances = _kernels().signed_distances(self.vertices, np.ascontiguousarray(points.reshape(-1, 2)))
        return distances.reshape(points.shape[:-1]) - self.radius_m

    def contact_travels(self, pushes: Array, pusher_radius_m: float) -> Array:
        """How far the tip goes after its first contact, for (..., 4) pushes in the object's frame."""
        return stroke_lengths(pushes) - self.free_travels(pushes, pusher_radius_m)

    def free_travels(self, pushes: Array, pusher_radius_m: float) -> Array:
        """How much of each of (..., 4) pushes comes before first contact; all of it, if it misses."""
        flat = np.ascontiguousarray(pushes.reshape(-1, 4), dtype=float)
        travels = _kernels().free_travels(self.vertices, self.radius_m + pusher_radius_m, flat)
        return travels.reshape(pushes.shape[:-1])

    def convex_parts(self, inset_m: float = 0.0) -> list[Array]:
        """Convex (N, 2) polygons that tile the footprint, shrunk by `inset_m`."""
        shape = self.shape.buffer(-inset_m, join_style="mitre")
        triangles = shapely.constrained_delaunay_triangles(shape).geoms
        waiting = [(triangle, set(triangle.exterior.coords)) for triangle in triangles]
        parts = []
        while waiting:
            part, corners = waiting.pop()
            for i, (other, others) in enumerate(waiting):
                if len(corners & others) < 2:  # Only parts that share an edge can merge.
                    continue
                hull = shapely.MultiPolygon([part, other]).convex_hull
                if math.isclose(hull.area, part.area + other.area, rel_tol=1e-9):
                    waiting[i] = hull, corners | others
                    break
            else:
                parts.append(np.array(shapely.orient_polygons(part).exterior.coords[:-1]))
        return parts
