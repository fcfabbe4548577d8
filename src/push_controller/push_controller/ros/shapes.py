"""Markers from arrays of points in the table frame. One with nothing to show deletes its last self."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from push_core import Footprint
from push_core.pose import Array, from_frame, rotate
from push_core.ros.conversions import header_message, point_message

Solid = tuple[Footprint, Sequence[float], float, float]
"""A footprint, its pose, and the heights of its bottom and top."""

_LIGHT = np.array([0.35, -0.45, 0.82])
_AMBIENT = 0.55
_HEAD_M = 0.009


def _colour(code: str, shade: float = 1.0) -> ColorRGBA:
    """From `#rrggbb` or `#rrggbbaa`."""
    r, g, b, a = (byte / 255 for byte in bytes.fromhex(code[1:].ljust(8, "f")))
    return ColorRGBA(r=r * shade, g=g * shade, b=b * shade, a=a)


def _marker(name: str, kind: int, colour: str, size: float, points: Array) -> Marker:
    return Marker(
        header=header_message(0.0),
        ns=name,
        type=kind,
        action=Marker.ADD if points.size else Marker.DELETE,
        scale=Vector3(x=size, y=size, z=size),
        color=_colour(colour),
        points=[Point(x=x, y=y, z=z) for x, y, z in points.reshape(-1, 3).tolist()],
    )


def at_height(points: ArrayLike, z_m: float) -> Array:
    """(..., 2) points as (..., 3)."""
    flat = np.asarray(points, dtype=float)
    return np.concatenate([flat, np.full((*flat.shape[:-1], 1), z_m)], axis=-1)


def chain(points: ArrayLike) -> Array:
    """The (N - 1, 2, 2) segments that join N points or poses."""
    xy = np.array(points, dtype=float, ndmin=2)[:, :2]
    return np.stack([xy[:-1], xy[1:]], axis=1) if len(xy) > 1 else np.zeros((0, 2, 2))


def outlines(footprint: Footprint, poses: ArrayLike) -> Array:
    """The (N, 2, 2) segments of a footprint's outline at any number of poses."""
    ring = chain([*footprint.outline, footprint.outline[0]])
    return from_frame(np.reshape(poses, (-1, 1, 1, 3)), ring).reshape(-1, 2, 2)


def arrows(pushes: ArrayLike) -> Array:
    """The (3 N, 2, 2) segments of an arrow for each of (N, 4) pushes."""
    starts, ends = np.reshape(pushes, (-1, 2, 2)).transpose(1, 0, 2)
    angles = np.arctan2(*(starts - ends).T[::-1])
    tails = [starts, *(ends + rotate([_HEAD_M, 0.0], angles + turn) for turn in (-0.5, 0.5))]
    return np.concatenate([np.stack([tail, ends], axis=1) for tail in tails])


def lines(name: str, segments: Array, z_m: float, colour: str, width_m: float) -> Marker:
    return _marker(name, Marker.LINE_LIST, colour, width_m, at_height(segments, z_m))


def cages(name: str, prisms: Sequence[Solid], colour: str, width_m: float) -> Marker:
    """The edges of upright prisms, which hide nothing behind them."""
    edges = []
    for footprint, pose, bottom_m, top_m in prisms:
        low, high = (at_height(outlines(footprint, pose), z_m) for z_m in (bottom_m, top_m))
        edges += [low, high, np.stack([low[:, 0], high[:, 0]], axis=1)]
    return _marker(name, Marker.LINE_LIST, colour, width_m, np.concatenate([np.zeros((0, 2, 3)), *edges]))


def solids(name: str, prisms: Sequence[Solid], colour: str) -> Marker:
    """Upright prisms. RViz does not light triangles that have colours, so the shading is done here."""
    faces = []
    for footprint, pose, bottom_m, top_m in prisms:
        for part in footprint.convex_parts():
            top = at_height(from_frame(pose, part), top_m)
            faces += [top[[0, i, i + 1]] for i in range(1, len(top) - 1)]
        for edge in outlines(footprint, pose):
            (a, b), (c, d) = at_height(edge, bottom_m), at_height(edge, top_m)
            faces += [np.array([a, b, d]), np.array([a, d, c])]
    triangles = np.reshape(faces, (-1, 3, 3))
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    lit = normals @ _LIGHT / (np.linalg.norm(normals, axis=1) + 1e-18)
    marker = _marker(name, Marker.TRIANGLE_LIST, colour, 1.0, triangles)
    shades = np.clip(_AMBIENT + (1 - _AMBIENT) * (lit + 1) / (_LIGHT[2] + 1), 0, 1)
    marker.colors = [each for shade in shades.tolist() for each in [_colour(colour, shade)] * 3]
    return marker


def text(name: str, words: str, position: ArrayLike, colour: str, height_m: float) -> Marker:
    marker = _marker(name, Marker.TEXT_VIEW_FACING, colour, height_m, np.zeros(0))
    marker.action = Marker.ADD if words else Marker.DELETE
    marker.text, marker.pose.position = words, point_message(position)
    marker.scale.x = 0.45 * height_m  # The width of a space.
    return marker
