"""What the correcting network sees of one push, and the axes along which it corrects.

Everything is in the frame of the push, mirrored so that the object turns left, and in radii of gyration.
So a prediction cannot depend on the object's frame, its handedness or its heading on the table.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit

from push_core import Footprint
from push_core.geometry.kernels import nearest
from push_core.pose import Array, Point
from push_dynamics.adaptive.identify import Belief
from push_dynamics.analytic.limit_surface import LOG_FRICTION, LOG_RADIUS, Slides

FEATURES = 47
_BESIDE = 0.3  # How far to each side of the tip the outline is probed, for corners and notches.


class _Shape(NamedTuple):
    """An outline about its centroid, in radii of gyration."""

    vertices: Array
    rounding: float
    corner_moment: Array  # (2, 2), of the hull's corners, on which a rigid object rests.
    corner_radius: float
    is_rectangle: float
    convexity: float


@lru_cache(maxsize=16)
def _shape_of(footprint: Footprint) -> _Shape:
    scale, area_m2 = footprint.gyration_radius_m, footprint.shape.area
    corners = ((footprint.outline if footprint.is_disc else footprint.hull) - footprint.centroid) / scale
    return _Shape(
        vertices=(footprint.vertices - footprint.centroid) / scale,
        rounding=footprint.radius_m / scale,
        corner_moment=corners.T @ corners / (corners**2).sum(),
        corner_radius=np.linalg.norm(corners, axis=1).mean(),
        is_rectangle=float(area_m2 > 0.98 * math.prod(footprint.sides_m)),
        convexity=area_m2 / footprint.shape.convex_hull.area,
    )


def describe_pushes(
    footprint: Footprint,
    pusher_radius_m: float,
    belief: Belief,
    fit: Array,
    pushes: Array,
    slides: Slides,
    zoom: float = 1.0,
) -> tuple[Array, Array]:
    """Features (M, F) and axes (M, 3, 3) of M pushes, of which push i was slid under belief `fit[i]`.

    The axes are motions of the centroid: a turn about the last contact, a slide along the face there, and
    a move along its normal. Errors along them are nearly independent, and the last is nearly zero.
    `zoom` describes the same pushes in a world that is so many times as large.
    """
    shape, scale = _shape_of(footprint), footprint.gyration_radius_m
    of_object = [math.log(zoom * scale), pusher_radius_m / scale, shape.corner_radius, shape.is_rectangle]
    fitted = [LOG_RADIUS, LOG_FRICTION]
    scalars = np.column_stack(
        [
            belief.parameters[:, fitted],
            np.sqrt(belief.covariance[:, fitted, fitted]),
            1 / (1 + belief.count),
            np.log(belief.noise * zoom * scale),
            belief.misfit,
            np.tile([*of_object, shape.convexity], (len(belief.count), 1)),
            belief.lopsided,
        ]
    )
    strokes = pushes[:, 2:] - pushes[:, :2]
    estimates = belief.parameters, belief.covariance, belief.doubt
    return _describe(shape, pusher_radius_m / scale, scalars, estimates, fit, strokes, slides)


@njit(cache=True, fastmath=True, inline="always")
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1]


@njit(cache=True, fastmath=True, inline="always")
def _cross(a: Point, b: Point) -> float:
    return a[0] * b[1] - a[1] * b[0]


@njit(cache=True, fastmath=True, inline="always")
def _form(tensor: tuple[float, float, float], u: Point, v: Point) -> float:
    """u' T v, for a symmetric T given as xx, xy and yy."""
    return u[0] * _dot((tensor[0], tensor[1]), v) + u[1] * _dot((tensor[1], tensor[2]), v)


@njit(cache=True, fastmath=True, inline="always")
def _gap_beside(vertices: Array, point: Point, normal: Point, back: float, aside: float) -> float:
    """The distance to the outline from `back` behind a contact and `aside` along its face."""
    x, y = point[0] - back * normal[0], point[1] - back * normal[1]
    return nearest(vertices, x - aside * normal[1], y + aside * normal[0])[0]


@njit(cache=True, fastmath=True)
def _describe(
    shape: _Shape,
    tip_radius: float,
    scalars: Array,
    estimates: tuple[Array, Array, Array],
    fit: Array,
    strokes: Array,
    slides: Slides,
) -> tuple[Array, Array]:
    """The order of the features is part of the weights' format. A new one goes at the end."""
    features, axes = np.zeros((len(strokes), FEATURES), np.float32), np.zeros((len(strokes), 3, 3))
    (parameters, covariances, doubts), contacts, motions = estimates, slides.contacts, slides.motions
    corners = (shape.corner_moment[0, 0], shape.corner_moment[0, 1], shape.corner_moment[1, 1])
    vertices, reach = shape.vertices, shape.rounding + tip_radius
    for i in range(len(strokes)):
        engaged, shift, turn, b = slides.engaged[i], (motions[i, 0], motions[i, 1]), motions[i, 2], fit[i]
        if engaged <= 0:
            continue
        first, first_normal = (contacts[i, 0, 0], contacts[i, 0, 1]), (contacts[i, 0, 2], contacts[i, 0, 3])
        last, last_normal = (contacts[i, 1, 0], contacts[i, 1, 1]), (contacts[i, 1, 2], contacts[i, 1, 3])
        centre = (parameters[b, 0], parameters[b, 1])
        stretch = (parameters[b, 4], parameters[b, 5], -parameters[b, 4])
        covariance = (covariances[b, 0, 0], covariances[b, 0, 1], covariances[b, 1, 1])
        doubt = (doubts[b, 0, 0], doubts[b, 0, 1], doubts[b, 1, 1])
        side, length = 1.0 if turn >= 0 else -1.0, math.sqrt(strokes[i, 0] ** 2 + strokes[i, 1] ** 2)
        u = (strokes[i, 0] / length, strokes[i, 1] / length)
        v = (-side * u[1], side * u[0])

        for k, vector in enumerate((first, first_normal, last, last_normal)):
            features[i, 2 * k], features[i, 2 * k + 1] = _dot(vector, u), _dot(vector, v)
        of_push = (
            _dot(shift, u) / engaged,
            _dot(shift, v) / engaged,
            abs(turn) / engaged,
            abs(turn),
            engaged,
            math.log(engaged + 0.01),
            engaged / slides.travel[i],
            side * slides.slip[i] / engaged,
            min(slides.sticking[i] / engaged, 1.0),
            _dot(centre, u),
            _dot(centre, v),
            _form(stretch, u, u),
            _form(stretch, u, v),
            _form(corners, u, u),
            _form(corners, u, v),
            math.sqrt(_form(covariance, v, v)),
            side * _cross(first, first_normal),
            side * _cross(last, last_normal),
        )
        for k in range(len(of_push)):
            features[i, 8 + k] = of_push[k]
        column = 8 + len(of_push)
        for k in range(scalars.shape[1]):
            features[i, column + k] = scalars[b, k]
        column += scalars.shape[1]
        first_face, last_face = (-first_normal[1], first_normal[0]), (-last_normal[1], last_normal[0])
        for k, direction in enumerate((u, v, first_face, last_face)):
            features[i, column + k] = math.log(_form(doubt, direction, direction) + 1e-4)
        column += 4
        for point, normal in ((first, first_normal), (last, last_normal)):
            on_outline = (point[0] + centre[0], point[1] + centre[1])
            for aside in (side * _BESIDE, -side * _BESIDE):
                features[i, column] = _gap_beside(vertices, on_outline, normal, tip_radius, aside) - reach
                column += 1

        cos, sin = math.cos(turn), math.sin(turn)
        px, py = last[0] + centre[0], last[1] + centre[1]
        px, py = cos * px - sin * py, sin * px + cos * py
        nx, ny = cos * last_normal[0] - sin * last_normal[1], sin * last_normal[0] + cos * last_normal[1]
        axes[i, 0, 0], axes[i, 0, 1], axes[i, 0, 2] = side * py, -side * px, side
        axes[i, 1, 0], axes[i, 1, 1] = -side * ny, side * nx
        axes[i, 2, 0], axes[i, 2, 1] = nx, ny
    return features, axes
