"""The textbook baseline: uniform pressure, a fixed pusher friction, and no use of history."""

import math
from functools import lru_cache

import numpy as np

from push_core import Footprint
from push_dynamics.analytic import limit_surface
from push_dynamics.interface import ANY_OBJECT, ModelInfo, Prediction, Query

_PUSHER_FRICTION = 0.25
_RELATIVE_ERROR = 0.08


@lru_cache(maxsize=16)
def mean_radius(footprint: Footprint) -> float:
    """The mean distance of the footprint's area from its centroid, in radii of gyration."""
    a = footprint.outline - footprint.centroid
    b = np.roll(a, -1, axis=0)
    # Over the triangle between the centroid and an edge, the mean is 2/3 of the mean along that edge.
    radii_m = 2 / 3 * np.linalg.norm(np.linspace(a, b, 65)[1::2], axis=-1).mean(axis=0)
    return np.average(radii_m, weights=a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / footprint.gyration_radius_m


class LimitSurface:
    def describe(self) -> ModelInfo:
        return ModelInfo(architecture="limit-surface", identity="limit-surface", ranges=ANY_OBJECT)

    def rollout(self, query: Query) -> Prediction:
        footprint, shape = query.footprint, query.pushes.shape[:2]
        parameters = np.zeros(limit_surface.PARAMETERS)
        parameters[limit_surface.LOG_RADIUS] = math.log(mean_radius(footprint))
        parameters[limit_surface.LOG_FRICTION] = math.log(_PUSHER_FRICTION)
        pushes = query.pushes.reshape(-1, 4)
        slides = limit_surface.slide(footprint, query.pusher_radius_m, parameters, pushes, query.along)
        stds = _RELATIVE_ERROR * slides.engaged.reshape(shape)
        units = np.array([footprint.gyration_radius_m, footprint.gyration_radius_m, 1.0])
        return Prediction(
            limit_surface.from_centroid(footprint, slides.motions).reshape(*shape, 3),
            stds[..., None] * units,
            limit_surface.from_centroid(footprint, slides.along).reshape(*shape, query.along, 3),
        )
