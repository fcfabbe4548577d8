"""What the correcting network sees of one push, and the axes along which it corrects.

Everything is in the frame of the push, mirrored so that the object turns left, and in radii of gyration.
So a prediction cannot depend on the object's frame, its handedness or its heading on the table.
"""

import math

import numpy as np
from numba import njit

from push_core import Footprint
from push_core.pose import Array, Point
from push_dynamics.adaptive.identify import Belief
from push_dynamics.analytic.limit_surface import CENTRE, LOG_FRICTION, LOG_RADIUS, STRETCH, Slides

FEATURES = 37


def describe_pushes(
    footprint: Footprint, pusher_radius_m: float, belief: Belief, fit: Array, pushes: Array, slides: Slides
) -> tuple[Array, Array]:
    """Features (M, F) and axes (M, 3, 3) of M pushes, of which push i was slid under belief `fit[i]`.

    The axes are motions of the centroid: a turn about the last contact, a slide along the face there, and
    a move along its normal. Errors along them are nearly independent, and the last is nearly zero.
    """
    scale = footprint.gyration_radius_m
    corners = ((footprint.outline if footprint.is_disc else footprint.hull) - footprint.centroid) / scale
    of_object = [
        math.log(scale),
        pusher_radius_m / scale,
        np.linalg.norm(corners, axis=1).mean(),
        footprint.is_box,
    ]
    fitted = [LOG_RADIUS, LOG_FRICTION]
    scalars = np.column_stack(
        [
            belief.parameters[:, fitted],
            np.sqrt(belief.covariance[:, fitted, fitted]),
            1 / (1 + belief.count),
            np.log(belief.noise * scale),
            belief.misfit,
            np.tile(of_object, (len(belief.count), 1)),
        ]
    )
    (along_axes, between_axes), tensors = belief.parameters[:, STRETCH].T, np.empty((len(scalars), 3, 2, 2))
    tensors[:, 0] = np.transpose([[along_axes, between_axes], [between_axes, -along_axes]])
    tensors[:, 1] = corners.T @ corners / (corners**2).sum()
    tensors[:, 2] = belief.covariance[:, CENTRE, CENTRE]
    centres = np.ascontiguousarray(belief.parameters[:, CENTRE])
    return _describe(scalars, centres, tensors, fit, pushes[:, 2:] - pushes[:, :2], slides)


@njit(cache=True, fastmath=True, inline="always")
def _project(vector: Array, u: Point, v: Point) -> Point:
    return vector[0] * u[0] + vector[1] * u[1], vector[0] * v[0] + vector[1] * v[1]


@njit(cache=True, fastmath=True, inline="always")
def _form(tensor: Array, u: Point, v: Point) -> float:
    """u' T v."""
    return u[0] * (tensor[0, 0] * v[0] + tensor[0, 1] * v[1]) + u[1] * (
        tensor[1, 0] * v[0] + tensor[1, 1] * v[1]
    )


@njit(cache=True, fastmath=True)
def _describe(
    scalars: Array, centres: Array, tensors: Array, fit: Array, strokes: Array, slides: Slides
) -> tuple[Array, Array]:
    """The order of the features is part of the weights' format. A new one goes at the end."""
    features, axes = np.zeros((len(strokes), FEATURES), np.float32), np.zeros((len(strokes), 3, 3))
    for i in range(len(strokes)):
        engaged, turn, b = slides.engaged[i], slides.motions[i, 2], fit[i]
        if engaged <= 0:
            continue
        first, last, centre = slides.contacts[i, 0], slides.contacts[i, 1], centres[b]
        stretch, corners, centre_covariance = tensors[b, 0], tensors[b, 1], tensors[b, 2]
        side, length = 1.0 if turn >= 0 else -1.0, math.sqrt(strokes[i, 0] ** 2 + strokes[i, 1] ** 2)
        u = (strokes[i, 0] / length, strokes[i, 1] / length)
        v = (-side * u[1], side * u[0])
        ahead, aside = _project(slides.motions[i], u, v)
        of_push = (
            *_project(first[:2], u, v),
            *_project(first[2:], u, v),
            *_project(last[:2], u, v),
            *_project(last[2:], u, v),
            ahead / engaged,
            aside / engaged,
            abs(turn) / engaged,
            abs(turn),
            engaged,
            math.log(engaged + 0.01),
            engaged / slides.travel[i],
            side * slides.slip[i] / engaged,
            min(slides.sticking[i] / engaged, 1.0),
            *_project(centre, u, v),
            _form(stretch, u, u),
            _form(stretch, u, v),
            _form(corners, u, u),
            _form(corners, u, v),
            math.sqrt(_form(centre_covariance, v, v)),
            side * (first[0] * first[3] - first[1] * first[2]),
            side * (last[0] * last[3] - last[1] * last[2]),
        )
        for k in range(len(of_push)):
            features[i, k] = of_push[k]
        for k in range(scalars.shape[1]):
            features[i, len(of_push) + k] = scalars[b, k]

        cos, sin = math.cos(turn), math.sin(turn)
        px, py = last[0] + centre[0], last[1] + centre[1]
        px, py = cos * px - sin * py, sin * px + cos * py
        nx, ny = cos * last[2] - sin * last[3], sin * last[2] + cos * last[3]
        axes[i, 0, 0], axes[i, 0, 1], axes[i, 0, 2] = side * py, -side * px, side
        axes[i, 1, 0], axes[i, 1, 1] = -side * ny, side * nx
        axes[i, 2, 0], axes[i, 2, 1] = nx, ny
    return features, axes
