"""Turning the object so that it fits, on a path that gives no yaws."""

import math

import numpy as np

from push_controller.goals.path import Path
from push_controller.planning.limits import Limits
from push_core import Scene
from push_core.pose import Array, wrap

_AHEAD_M = 0.2
_STEP_M = 0.005
_YAWS = 144
_TURNS = np.arange(-3, 4)  # In yaws, for each step.
_TURN_COST = 0.002
_ROOMY_M = 0.01
_BREACH_COST = 30.0
_URGENT_RAD = math.radians(9)


def fitting_yaw(scene: Scene, path: Path, at_m: float, to_m: float, yaw: float) -> tuple[float, bool] | None:
    """The yaw to have at station `to_m`, given `yaw` at `at_m`; None while that yaw has room ahead.

    With it comes whether the turn is urgent: going on to `to_m` without it would leave too little room.

    Dynamic programming over station and yaw minimises the sum of the squared lack of room and the squared
    turn of each step. A turn costs more the later it comes, so that the object is ready before the gap.
    """
    limits, stations_m = Limits(scene), path.stations_between(at_m, at_m + _AHEAD_M, _STEP_M)

    def lack_of_room(yaws: Array) -> Array:
        poses = path.at(stations_m)[:, None] + np.outer(yaws, [0, 0, 1])
        room = np.min(list(limits.room(poses, _ROOMY_M).values()), axis=0) / _ROOMY_M
        return np.maximum(1 - room, 0) ** 2 + _BREACH_COST * np.maximum(-room, 0)

    unturned = lack_of_room(np.array([yaw]))[:, 0]
    if unturned.max() < 1e-6:
        return None
    yaws = yaw + np.arange(_YAWS) * math.tau / _YAWS
    following = (np.arange(_YAWS)[:, None] + _TURNS) % _YAWS
    costs, choices = lack_of_room(yaws), np.zeros((len(stations_m), _YAWS), int)
    for step in reversed(range(len(stations_m) - 1)):
        options = costs[step + 1, following] + _TURN_COST * (1 + step * _STEP_M / _AHEAD_M) * _TURNS**2
        costs[step] += options.min(axis=1)
        choices[step] = options.argmin(axis=1)
    index = 0
    for step in np.flatnonzero(stations_m[:-1] < to_m):
        index = following[index, choices[step, index]]
    turn_rad = float(wrap(yaws[index] - yaw))
    return yaw + turn_rad, abs(turn_rad) > _URGENT_RAD and bool(
        unturned[stations_m < to_m + _STEP_M].max() > 1
    )
