"""The textbook baseline: uniform pressure, a fixed pusher friction, and no use of history."""

import math
from functools import lru_cache

import numpy as np
import shapely

from push_core import Footprint
from push_dynamics.analytic import limit_surface
from push_dynamics.interface import ModelInfo, Prediction, Query, Ranges

_PUSHER_FRICTION = 0.25
_RELATIVE_ERROR = 0.08


@lru_cache(maxsize=16)
def mean_radius(footprint: Footprint) -> float:
    """The mean distance of the footprint's area from its centroid, in radii of gyration."""
    low, high = np.reshape(footprint.shape.bounds, (2, 2))
    cells = (np.arange(64) + 0.5) / 64
    points = low + (high - low) * np.stack(np.meshgrid(cells, cells), axis=-1).reshape(-1, 2)
    inside = points[shapely.contains_xy(footprint.shape, points)]
    return float(np.linalg.norm(inside - footprint.centroid, axis=1).mean() / footprint.gyration_radius_m)


class LimitSurface:
    def describe(self) -> ModelInfo:
        sizes = (0.005, 1.0)
        ranges = Ranges(
            boxes_only=False, length_m=sizes, width_m=sizes, pusher_radius_m=(0, 0.1), push_m=(0, 0.5)
        )
        return ModelInfo(architecture="limit-surface", identity="limit-surface", ranges=ranges)

    def rollout(self, query: Query) -> Prediction:
        footprint, shape = query.footprint, query.pushes.shape[:2]
        parameters = np.zeros(limit_surface.PARAMETERS)
        parameters[limit_surface.LOG_RADIUS] = math.log(mean_radius(footprint))
        parameters[limit_surface.LOG_FRICTION] = math.log(_PUSHER_FRICTION)
        pushes = query.pushes.reshape(-1, 4)
        records, paths = limit_surface.slide(
            footprint, query.pusher_radius_m, parameters, pushes, query.along
        )
        units = np.array([footprint.gyration_radius_m, footprint.gyration_radius_m, 1.0])
        return Prediction(
            limit_surface.from_centroid(footprint, records[:, limit_surface.MOTION]).reshape(*shape, 3),
            (_RELATIVE_ERROR * records[:, limit_surface.ENGAGED, None] * units).reshape(*shape, 3),
            limit_surface.from_centroid(footprint, paths).reshape(*shape, query.along, 3),
        )
