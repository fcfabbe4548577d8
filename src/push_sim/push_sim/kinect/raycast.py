"""Drawing exact depth of upright prisms and balls into an (H, W) image, where they are nearest."""

import itertools
import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from push_core import Footprint
from push_core.geometry.kernels import nearest
from push_core.pose import Array, from_frame
from push_core.scene.things import Prism
from push_perception.camera import View, project

_TOUCH_M = 0.00003


def draw_prism(
    depth_m: Array, view: View, footprint: Footprint, pose: ArrayLike, bottom_m: float, top_m: float
) -> None:
    vertices, radius_m = from_frame(pose, footprint.vertices), footprint.radius_m
    low, high = (*(vertices.min(axis=0) - radius_m), bottom_m), (*(vertices.max(axis=0) + radius_m), top_m)
    _prism(depth_m, view, _window(depth_m, view, low, high), vertices, radius_m, bottom_m, top_m)


def draw_soft_prism(
    depth_m: Array, view: View, prism: Prism, pose: ArrayLike, rounding_m: float, bulge_m: float
) -> None:
    """A prism on the table, with top edges of the radius `rounding_m` and faces that swell by `bulge_m`."""
    footprint, centre = prism.footprint, from_frame(pose, prism.footprint.centroid)
    reach_m, vertices = footprint.outer_radius_m + 2 * bulge_m, from_frame(pose, footprint.vertices)
    window = _window(depth_m, view, (*(centre - reach_m), 0.0), (*(centre + reach_m), prism.height + bulge_m))
    shape = (footprint.radius_m, footprint.outer_radius_m, prism.height, rounding_m, bulge_m)
    _soft_prism(depth_m, view, window, vertices, centre, shape)


def draw_ball(depth_m: Array, view: View, centre: ArrayLike, radius_m: float) -> None:
    centre = np.asarray(centre, dtype=float)
    window = _window(depth_m, view, centre - radius_m, centre + radius_m)
    _ball(depth_m, view, window, centre - view.position, radius_m)


def _window(depth_m: Array, view: View, low: ArrayLike, high: ArrayLike) -> Array:
    """The first column and row, and those past the last, in which a box can appear."""
    corners = np.array([project(view, *corner) for corner in itertools.product(*np.transpose([low, high]))])
    size = depth_m.shape[::-1]
    if corners[:, 2].min() <= 0.01:
        return np.array([0, 0, *size])
    bounds = [corners[:, :2].min(axis=0), corners[:, :2].max(axis=0) + 1]
    return np.clip(bounds, 0, size).astype(np.int64).ravel()


@njit(cache=True, inline="always")
def _ray(view: View, u: int, v: int) -> tuple[float, float, float]:
    m = view.rays
    return (
        m[0, 0] * u + m[0, 1] * v + m[0, 2],
        m[1, 0] * u + m[1, 1] * v + m[1, 2],
        m[2, 0] * u + m[2, 1] * v + m[2, 2],
    )


@njit(cache=True, error_model="numpy")
def _entry(length2: float, ahead: float, distance2: float, radius: float) -> float:
    """Where a ray enters a circle or a sphere, from its squared length and the products with the centre."""
    room = ahead * ahead - length2 * (distance2 - radius * radius)
    return (ahead - math.sqrt(room)) / length2 if room > 0 else np.inf


@njit(cache=True, error_model="numpy")
def _prism(
    depth: Array, view: View, window: Array, vertices: Array, radius: float, bottom: float, top: float
) -> None:
    x, y, z = view.position[0], view.position[1], view.position[2]
    for v in range(window[1], window[3]):
        for u in range(window[0], window[2]):
            dx, dy, dz = _ray(view, u, v)
            near = max(min((top - z) / dz, (bottom - z) / dz), 0.0)
            far = min(max((top - z) / dz, (bottom - z) / dz), depth[v, u])
            if near >= far:
                continue
            hit = np.inf
            ax, ay = vertices[-1, 0] - x, vertices[-1, 1] - y
            if nearest(vertices, x + near * dx, y + near * dy)[0] < radius:
                hit = near
            elif radius > 0:
                hit = _entry(dx * dx + dy * dy, dx * ax + dy * ay, ax * ax + ay * ay, radius)
            else:
                for i in range(len(vertices)):
                    bx, by = vertices[i, 0] - x, vertices[i, 1] - y
                    side_a, side_b = dx * ay - dy * ax, dx * by - dy * bx
                    if side_a >= 0 > side_b:
                        crossing = (ax * by - ay * bx) / (side_b - side_a)
                        if near <= crossing < hit:
                            hit = crossing
                    ax, ay = bx, by
            if near <= hit < far:
                depth[v, u] = hit


@njit(cache=True, error_model="numpy")
def _soft_prism(
    depth: Array, view: View, window: Array, vertices: Array, centre: Array, shape: tuple[float, ...]
) -> None:
    """Sphere tracing: each ray advances by its distance from the surface, until that is nothing."""
    radius, outer_radius, height, rounding, bulge = shape
    for v in range(window[1], window[3]):
        for u in range(window[0], window[2]):
            dx, dy, dz = _ray(view, u, v)
            length = math.sqrt(dx * dx + dy * dy + dz * dz)
            hit = max((height + bulge - view.position[2]) / dz, 0.0)
            while hit < depth[v, u]:
                x, y, z = (
                    view.position[0] + hit * dx,
                    view.position[1] + hit * dy,
                    view.position[2] + hit * dz,
                )
                swell = bulge * max(1 - ((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / outer_radius**2, 0.0)
                wall = 8 * swell * max(z / height * (1 - z / height), 0.0)
                out, up = nearest(vertices, x, y)[0] - radius - wall + rounding, z - height - swell + rounding
                distance = math.hypot(max(out, 0.0), max(up, 0.0)) + min(max(out, up), 0.0) - rounding
                if distance < _TOUCH_M:
                    depth[v, u] = hit
                hit += max(distance, _TOUCH_M) / length


@njit(cache=True)
def _ball(depth: Array, view: View, window: Array, centre: Array, radius: float) -> None:
    x, y, z = centre[0], centre[1], centre[2]
    for v in range(window[1], window[3]):
        for u in range(window[0], window[2]):
            dx, dy, dz = _ray(view, u, v)
            hit = _entry(dx * dx + dy * dy + dz * dz, dx * x + dy * y + dz * z, x * x + y * y + z * z, radius)
            if 0 < hit < depth[v, u]:
                depth[v, u] = hit
