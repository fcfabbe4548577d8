"""The robot's base, from the ball resting on a round table against a stop at three places on its rim."""

import math

import numpy as np
from scipy.optimize import least_squares

from push_core import InputError, Scene
from push_core.pose import Array, rotate
from push_perception.calibration.corners import check_near
from push_perception.calibration.transforms import nudged, transformed

_WIDEST_RAD, _NARROWEST_RAD = math.radians(120), math.radians(50)
_MAX_MISS_M = 0.002
_MAX_SLIP_RAD = math.radians(20)


def rim_places(scene: Scene, table_from_base: Array, reach_m: float) -> Array:
    """Three (3, 3) places for the ball's centre: the nearest to the base, and one to each side of it."""
    radius_m, base = scene.table.size[0] / 2 - scene.pusher.radius, table_from_base[:2, 3]
    for apart_rad in np.linspace(_WIDEST_RAD, _NARROWEST_RAD, 15):
        places = rotate([radius_m, 0.0], math.atan2(base[1], base[0]) + apart_rad * np.array([-1, 0, 1]))
        if np.linalg.norm(places - base, axis=1).max() <= reach_m:
            return np.insert(places, 2, scene.pusher.radius, axis=1)
    raise InputError(
        f"the arm must reach {math.degrees(2 * _NARROWEST_RAD):g}° of the table's rim; describe a rectangle"
        " on it as table.size, and clamp the stops at its corners"
    )


def fit_base_to_rim(places: Array, tips: Array, rough_base: Array) -> Array:
    """The (4, 4) table-from-base transform, from the ball's (3, 3) centres in the base's frame.

    A round table has no axes of its own, so the base keeps the heading that it was given.
    """
    radius_m = math.hypot(*places[0, :2])

    def turned(step: Array) -> Array:
        return nudged(rough_base, np.insert(step, 2, 0.0))

    def misses(step: Array) -> Array:
        x, y, z = transformed(turned(step), tips).T
        return np.r_[np.hypot(x, y) - radius_m, z - places[:, 2]]

    fit = least_squares(misses, np.zeros(5), method="lm")
    table_from_base = turned(fit.x)
    slips_m = np.linalg.norm(transformed(table_from_base, tips) - places, axis=1)
    if slips_m.max() > radius_m * _MAX_SLIP_RAD:
        raise InputError(
            f"touch {slips_m.argmax() + 1} is {slips_m.max():.2f} m from where it was asked for; keep to the"
            " order asked, or correct robot.base with a tape measure first"
        )
    if (miss_m := np.abs(fit.fun).max()) > _MAX_MISS_M:
        raise InputError(
            f"the touches miss the rim by {miss_m * 1000:.1f} mm (max {_MAX_MISS_M * 1000:g}); check"
            " table.disc, which is a radius, pusher.radius and robot.stick"
        )
    check_near(table_from_base, rough_base)
    return table_from_base
