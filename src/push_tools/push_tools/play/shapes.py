"""Flat shapes as the meshes and lines that the viewer draws."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from push_core import Push
from push_core.pose import Array, rotate

_BARB_M = 0.014


def slab(shape: shapely.Geometry, bottom_m: float, top_m: float) -> dict[str, Any]:
    """The arguments of `add_mesh_simple` for a shape with upright walls, as seen from above its bottom."""
    tops = shapely.orient_polygons(shapely.constrained_delaunay_triangles(shape))
    triangles = [raised(shapely.get_coordinates(tops).reshape(-1, 4, 2)[:, :3], top_m)]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape))):
        low, high = (chain(shapely.get_coordinates(ring), z) for z in (bottom_m, top_m))
        triangles += [
            np.concatenate([low, high[:, 1:]], axis=1),
            np.concatenate([high[:, ::-1], low[:, :1]], axis=1),
        ]
    vertices = np.vstack(triangles).reshape(-1, 3)
    return {"vertices": vertices, "faces": np.arange(len(vertices)).reshape(-1, 3), "flat_shading": True}


def raised(points: ArrayLike, z: float) -> Array:
    """(..., 2) points as (..., 3) at a height."""
    return np.insert(np.asarray(points, float), 2, z, axis=-1)


def chain(points: Array, z: float) -> Array:
    """The (N - 1, 2, 3) segments through (N, 2) points."""
    return raised(np.stack([points[:-1], points[1:]], axis=1), z)


def loop(points: Array, z: float) -> Array:
    return chain(np.vstack([points, points[:1]]), z)


def arrow(push: Push, z: float) -> Array:
    start, end = push.array.reshape(2, 2)
    barbs = end + rotate((start - end) * min(_BARB_M / push.length_m, 0.5), np.array([-0.5, 0.5]))
    return raised([(tail, end) for tail in (start, *barbs)], z)


def grid(table: shapely.Polygon, step_m: float, z: float) -> Array:
    reach_m = np.abs(table.bounds).max()
    places = np.arange(-(reach_m // step_m), reach_m // step_m + 1) * step_m
    lines = np.array([[(at, -reach_m), (at, reach_m)] for at in places])
    chords = shapely.intersection(shapely.linestrings(np.vstack([lines, lines[..., ::-1]])), table)
    return raised(shapely.get_coordinates(chords[shapely.length(chords) > 0]).reshape(-1, 2, 2), z)
