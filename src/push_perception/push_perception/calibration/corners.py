"""The robot's base, from the ball resting on the table against stops at three corners."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from push_core import InputError, Scene
from push_core.pose import Array
from push_perception.calibration.transforms import aligning, nudged, separation, transformed

PLACEMENT_ERROR_M = 0.0003
"""The standard deviation, along each edge, that is assumed of a ball held against stops."""
_MIN_SIDE_M = 0.2
_SAME_PLACE_M = 0.05
_MAX_SIZE_ERROR_M = 0.005
_MAX_SKEW_M = 0.003
_MAX_SHIFT_M, _MAX_TURN_RAD = 0.15, math.radians(15)


@dataclass(frozen=True)
class Touches:
    """Three (3, 3) places for the ball's centre. The second is a corner, and the others lie along its edges.

    The first is the next corner. So is the third, unless that is out of reach and any place on the edge does.
    """

    places: Array
    third_is_corner: bool


def plan_touches(scene: Scene, table_from_base: Array, reach_m: float, guided_reach_m: float) -> Touches:
    """The corners that are easiest to reach from a base that is roughly known.

    The arm reaches `reach_m` with the stick upright, and `guided_reach_m` if it may lean.
    """
    radius_m, base = scene.pusher.radius, table_from_base[:2, 3]
    half_m = np.array(scene.table.size) / 2 - radius_m
    corners = half_m * [(-1, 1), (1, 1), (1, -1), (-1, -1)]
    second = min(corners, key=lambda corner: math.dist(corner, base))
    first, third = sorted([second * (-1, 1), second * (1, -1)], key=lambda corner: math.dist(corner, base))
    third_is_corner = math.dist(third, base) <= guided_reach_m
    if not third_is_corner:
        edge = np.linspace(second, third, 100)
        third = [second, *edge[np.linalg.norm(edge - base, axis=1) <= reach_m]][-1]
    if math.dist(first, base) > guided_reach_m or math.dist(second, third) < _MIN_SIDE_M:
        raise InputError(
            f"the arm must reach two corners of the table and {_MIN_SIDE_M:g} m of a side, but the second "
            f"nearest corner is {math.dist(first, base):.2f} m from robot.base (max {guided_reach_m:g}); "
            "make table.size a smaller rectangle, and clamp the stops at its corners"
        )
    return Touches(np.column_stack([[first, second, third], [radius_m] * 3]), third_is_corner)


def fit_base(touches: Touches, tips: Array, rough_base: Array) -> Array:
    """The (4, 4) table-from-base transform, from the ball's (3, 3) centres in the base's frame."""
    _check_shape(touches, tips)
    table_from_base = _fitted(touches, tips)
    check_near(table_from_base, rough_base)
    return table_from_base


def placement_error_m(touches: Touches) -> float:
    """The standard deviation that `PLACEMENT_ERROR_M` leaves along each axis at the table's corners."""
    corners = touches.places[1] * [(-1, 1, 1), (1, 1, 1), (1, -1, 1), (-1, -1, 1)]
    slips = PLACEMENT_ERROR_M * np.eye(9).reshape(9, 3, 3)
    shifts = (
        np.array([transformed(_fitted(touches, touches.places + slip), corners) for slip in slips]) - corners
    )
    return math.sqrt((shifts[..., :2] ** 2).sum(axis=0).mean())


def _fitted(touches: Touches, tips: Array) -> Array:
    """A side that was touched at both ends takes its measured length, whatever `table.size` says."""
    first, second, third = touches.places
    along = (third - second) / math.dist(third, second)
    stretches = [
        np.outer([1, -1, -1], (first - second) / math.dist(first, second)),
        np.outer([-1, -1, 1] if touches.third_is_corner else [0, 0, 1], along),
    ]
    start = aligning(tips, np.array([first, second, second + math.dist(*tips[1:]) * along]))

    def misses(step: Array) -> Array:
        places = touches.places + np.tensordot(step[6:], stretches, axes=1)
        return (transformed(nudged(start, step[:6]), tips) - places).ravel()

    return nudged(start, least_squares(misses, np.zeros(8), method="lm").x[:6])


def _check_shape(touches: Touches, tips: Array) -> None:
    for a, b in itertools.combinations(range(3), 2):
        if math.dist(tips[a], tips[b]) < _SAME_PLACE_M:
            raise InputError(
                f"touches {a + 1} and {b + 1} are at the same place; move the ball before you press Enter"
            )
    sides = tips[[0, 2]] - tips[1]
    lengths_m = np.linalg.norm(sides, axis=1)
    angle_rad = math.acos(np.clip(sides[0] @ sides[1] / lengths_m.prod(), -1, 1))
    if math.sin(angle_rad) < 0.2:
        raise InputError("the three touches lie on a line; the third belongs on the edge round the corner")
    if (skew_m := abs(math.cos(angle_rad)) * lengths_m.min()) > _MAX_SKEW_M:
        raise InputError(
            f"the touches make an angle of {math.degrees(angle_rad):.1f}°, {skew_m * 1000:.1f} mm out of "
            f"square (max {_MAX_SKEW_M * 1000:g}); keep to the order asked, and the ball against the stops"
        )
    expected_m = np.linalg.norm(touches.places[[0, 2]] - touches.places[1], axis=1)
    diameter_m = 2 * touches.places[0, 2]
    for side in range(2 if touches.third_is_corner else 1):
        if abs(lengths_m[side] - expected_m[side]) > _MAX_SIZE_ERROR_M:
            raise InputError(
                f"touches {side + 1} and {side + 2} make the table's side {lengths_m[side] + diameter_m:.3f} "
                f"m, not {expected_m[side] + diameter_m:.3f} (max error {_MAX_SIZE_ERROR_M * 1000:g} mm); "
                "check table.size, pusher.radius and robot.stick, and the order of the corners"
            )
    if lengths_m[1] < _MIN_SIDE_M / 2 + _SAME_PLACE_M:
        raise InputError(
            f"the third touch is only {lengths_m[1]:.2f} m from the second, too near to show the table's "
            f"tilt; take it about {expected_m[1]:.2f} m along the edge"
        )


def check_near(table_from_base: Array, rough_base: Array) -> None:
    """A table looks the same from its other side, where the obstacles and keep-out boxes are not."""
    if table_from_base[2, 2] * rough_base[2, 2] < 0:
        raise InputError("the touches put the robot upside down; left and right were swapped, so start again")
    shift_m, turn_rad = separation(table_from_base, rough_base)
    if shift_m > _MAX_SHIFT_M or turn_rad > _MAX_TURN_RAD:
        raise InputError(
            f"the touches put the base {shift_m:.2f} m and {math.degrees(turn_rad):.0f}° from robot.base "
            f"(max {_MAX_SHIFT_M:g} m and {math.degrees(_MAX_TURN_RAD):g}°); touch the corners that are "
            "asked for, or correct robot.base with a tape measure first"
        )
