"""The prism that stands for a mesh: its shadow from above, and how far its walls depart from that."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from push_core import Footprint, InputError
from push_core.pose import Array
from push_core.scene.things import Prism

Up = Literal["z", "y", "x", "-z", "-y", "-x"]
UPRIGHT_M = 0.001
"""A wall that stays this near the outline is upright."""
_TURNS_DEG = {"z": (0, 0), "-z": (180, 0), "y": (90, 0), "-y": (-90, 0), "x": (0, -90), "-x": (0, 90)}
_LEVELS = np.linspace(0.15, 0.85, 8)  # Shares of the height. They leave out rounded edges.
_DETAIL = 0.001  # Of the object's length.
_MOST_VERTICES = 128
_PROBES = 200


@dataclass(frozen=True)
class Shadow:
    """All in the object's frame, in which the mesh's own origin lies at `origin_m`.

    `sections` holds the (N, 2, 2) segments in which each of some heights cuts the mesh.
    """

    prism: Prism
    triangles_m: Array
    origin_m: Array
    sections: dict[float, Array]

    @property
    def worst_wall(self) -> tuple[float, float]:
        """The most that the mesh stays back from the outline, and the height at which it does."""
        shares = np.linspace(0, 1, _PROBES)
        probes = shapely.line_interpolate_point(self.prism.footprint.shape.exterior, shares, normalized=True)
        return max(
            (float(shapely.distance(probes, shapely.multilinestrings(segments)).max()), height_m)
            if len(segments)
            else (self.prism.footprint.outer_radius_m, height_m)
            for height_m, segments in self.sections.items()
        )


def shadow_of(triangles_m: Array, up: Up) -> Shadow:
    """The frame keeps the mesh's x and y, unless it is a disc or its origin lies beyond it."""
    triangles_m = triangles_m @ Rotation.from_euler("xy", _TURNS_DEG[up], degrees=True).as_matrix().round().T
    low, high = triangles_m.min(axis=(0, 1)), triangles_m.max(axis=(0, 1))
    detail_m, height_m = _DETAIL * (high - low)[:2].max(), high[2] - low[2]
    if height_m <= detail_m:
        raise InputError(f"the mesh has no height along {up}; export a solid, or choose another --up")
    shape = _silhouette(triangles_m, detail_m)
    centre, radius_m = shape.centroid, math.sqrt(shape.area / math.pi)
    is_disc = shape.exterior.hausdorff_distance(centre.buffer(radius_m).exterior) < 5 * detail_m
    is_near = shape.envelope.buffer(detail_m).contains(shapely.Point(0, 0))
    origin_m = -np.array([*((0, 0) if is_near and not is_disc else centre.coords[0]), low[2]])
    if is_disc:
        footprint = Footprint.disc(round(radius_m, 5))
    else:
        while len((simple := shape.simplify(detail_m)).exterior.coords) > _MOST_VERTICES:
            detail_m *= 1.5
        footprint = Footprint.polygon((shapely.get_coordinates(simple) + origin_m[:2]).round(5) + 0)
    triangles_m = triangles_m + origin_m
    sections = {float(level_m): _section(triangles_m, level_m) for level_m in _LEVELS * height_m}
    return Shadow(Prism.of(footprint, round(height_m, 5)), triangles_m, origin_m.round(5) + 0, sections)


def _silhouette(triangles_m: Array, detail_m: float) -> shapely.Polygon:
    """All that the walls enclose as seen from above, with any cracks between them closed.

    Level faces are left out, since the triangles that a reader cuts a concave one into may reach beyond it.
    """
    walls_m = triangles_m[np.ptp(triangles_m[..., 2], axis=1) > 0.01 * detail_m, :, :2]
    shadows = shapely.convex_hull(shapely.linestrings(walls_m))
    is_line = shapely.get_dimensions(shadows) < 2
    closed = shapely.union_all(
        shapely.buffer([shapely.union_all(shadows[~is_line]), *shadows[is_line]], detail_m)
    )
    filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(closed))))
    parts = shapely.get_parts(filled.buffer(-detail_m, join_style="mitre"))
    if len(parts := parts[shapely.area(parts) > (10 * detail_m) ** 2]) != 1:
        found = f"{len(parts)} separate parts" if len(parts) else "walls that enclose nothing"
        raise InputError(f"from above the mesh shows {found}; export one solid part alone")
    return parts[0]


def _section(triangles_m: Array, level_m: float) -> Array:
    starts, ends = triangles_m, np.roll(triangles_m, 1, axis=1)
    is_cut = (starts[..., 2] > level_m) != (ends[..., 2] > level_m)  # Two edges of a triangle, or none.
    a, b = starts[is_cut], ends[is_cut]
    return (a + (b - a) * ((level_m - a[:, 2:]) / (b - a)[:, 2:]))[:, :2].reshape(-1, 2, 2)
