"""The object as points to look for, about its centroid."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from push_core import Footprint
from push_core.pose import Array, rotate

_MAX_RIM_POINTS = 500
_TOP_POINTS = 500
_ROUND_SYMMETRY = 8
_CORNER_RAD = math.radians(20)


@dataclass(frozen=True)
class Template:
    """`rim` is (N, 5): a point of the outline, its outward normal, and its distance from the next corner.

    `stretches` is (N, 2): how far each moves outwards for each metre that the length or the width grows.
    `top` is (M, 2) points inside, and the footprint repeats exactly after a turn of `period_rad`.
    """

    footprint: Footprint
    height_m: float
    rim: Array
    stretches: Array
    top: Array
    period_rad: float

    @property
    def is_round(self) -> bool:
        """Whether the outline says next to nothing about yaw."""
        return self.footprint.is_disc or self.footprint.symmetry >= _ROUND_SYMMETRY

    def size_text(self, errors_m: ArrayLike = (0.0, 0.0)) -> str:
        """The length and the width in words, with `errors_m` added."""
        length_mm, width_mm = 1000 * np.add(self.footprint.sides_m, errors_m)
        return (
            f"{length_mm:.0f} mm across" if self.footprint.is_disc else f"{length_mm:.0f} x {width_mm:.0f} mm"
        )

    @classmethod
    def of(cls, footprint: Footprint, height_m: float, pixel_m: float) -> "Template":
        """`pixel_m` is the size of a pixel on the table."""
        if not footprint.is_disc:
            footprint = Footprint.polygon(footprint.vertices - footprint.centroid)
        shape = footprint.shape
        count = int(np.clip(shape.length / pixel_m, 48, _MAX_RIM_POINTS))
        points, normals = _outline(footprint, count)
        gaps = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
        gaps = np.where(normals @ normals.T < math.cos(_CORNER_RAD), np.minimum(gaps, count - gaps), count)
        rim = np.column_stack([points, normals, (gaps.min(axis=1) - 0.5) * shape.length / count])

        axis = np.arange(-1, 1, math.sqrt(shape.area / _TOP_POINTS) / footprint.outer_radius_m)
        grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2) * footprint.outer_radius_m
        depths_m = -footprint.distances(grid)
        top = grid[depths_m > min(2.5 * pixel_m, depths_m.max() / 2)]

        def repeats(order: int) -> bool:
            return bool(np.abs(footprint.distances(rotate(points, math.tau / order))).max() < 1e-4)

        period_rad = math.tau / next(filter(repeats, range(12, 0, -1)))
        return cls(footprint, height_m, rim, _stretches(footprint, points, normals), top, period_rad)


def _stretches(footprint: Footprint, points: Array, normals: Array) -> Array:
    if footprint.is_disc:  # Its length and width are one.
        return np.tile([0.5, 0.0], (len(points), 1))
    sides = np.diff(footprint.shape.minimum_rotated_rectangle.exterior.coords[:3], axis=0)
    x, y = max(sides, key=np.linalg.norm)
    return rotate(points, -math.atan2(y, x)) * rotate(normals, -math.atan2(y, x)) / footprint.sides_m


def _outline(footprint: Footprint, count: int) -> tuple[Array, Array]:
    shares = (np.arange(count) + 0.5) / count
    if footprint.is_disc:
        normals = rotate((1.0, 0.0), shares * math.tau)
        return normals * footprint.radius_m, normals
    ring = footprint.shape.exterior
    points, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(ring, shares + step, normalized=True))
        for step in (0, 1e-7)
    )
    tangents = (ahead - points) / np.linalg.norm(ahead - points, axis=1, keepdims=True)
    return points, rotate(tangents, -math.pi / 2)
