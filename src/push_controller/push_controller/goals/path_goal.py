"""The task of following a path."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from push_controller.goals.fitting_yaw import fitting_yaw
from push_controller.goals.goal import Aim, invalid_goal
from push_controller.goals.path import Path, distances_to_polyline
from push_controller.goals.pose_goal import (
    POSITION_TOLERANCE_M,
    YAW_TOLERANCE_RAD,
    check_pose_values,
    check_tolerances,
)
from push_controller.planning.limits import check_destinations
from push_controller.planning.rollout import Rollout
from push_core import Estimate, Pose2D, Scene
from push_core.pose import Array

MAX_WAYPOINTS = 100_000
MAX_PATH_M = 100.0
_ORIGIN = Pose2D(0.0, 0.0, 0.0)
_LOOK_AHEAD_M = 0.023
_DONE_M = 0.002  # So little ahead counts as passed.
_CHORD_ERROR_M = 0.0012
_ON_PATH_M = 0.008
_STRAYED_M = 0.06
_FINE_M = 0.001
_WAYPOINT_SPACING_M = 0.02
_PASSING_YAW_TOLERANCE_RAD = math.radians(5)
_CHECK_SPACING_M = 0.01
_SLIDING_PUSHES_PER_M = 500.0
_FITTING_PUSHES_PER_M = 150.0
_TURNING_PUSHES_PER_M = 60.0  # No push turns an object without moving it, so this must be lenient.


@dataclass(frozen=True)
class PathDeviation:
    """The mean distance of the object's way from a stretch of the path, the model's uncertainty included."""

    stretch: Array
    pushes_per_m: float

    def __call__(self, rollout: Rollout) -> Array:
        distances_m = distances_to_polyline(rollout.sweep[..., :2], self.stretch).mean(axis=-1)
        stds_m = np.linalg.norm(rollout.prediction.typical_stds[..., :2], axis=-1)
        return self.pushes_per_m * (np.hypot(distances_m, 0.4 * stds_m) * rollout.active).sum(axis=1)


@dataclass(frozen=True)
class _PathAim(Aim):
    """An aim that remembers how far along the path the object, the target and the next bend were."""

    at_m: float = 0.0
    target_at_m: float = 0.0
    straight_to_m: float = 0.0
    last_on_path: Pose2D = _ORIGIN


class PathGoal:
    """Take the object's frame through `waypoints` in order: each (x, y), or each (x, y, yaw).

    The object is first brought to the path's start. The tolerances apply there and at its end. On a path
    without yaws, it is turned where it would not fit otherwise.
    """

    def __init__(
        self,
        waypoints: ArrayLike,
        position_tolerance_m: float = POSITION_TOLERANCE_M,
        yaw_tolerance_rad: float = YAW_TOLERANCE_RAD,
    ) -> None:
        try:
            self.waypoints = points = np.array(waypoints, dtype=float, ndmin=2)
        except (TypeError, ValueError):
            points = np.zeros((0, 0))
        if points.ndim != 2 or points.shape[1] not in (2, 3) or not len(points):
            raise invalid_goal("a path needs waypoints that are all (x, y) or all (x, y, yaw)")
        if len(points) > MAX_WAYPOINTS:
            raise invalid_goal(f"{len(points)} waypoints is over the limit of {MAX_WAYPOINTS}")
        check_pose_values(points)
        check_tolerances(position_tolerance_m, yaw_tolerance_rad)
        self.position_tolerance_m = position_tolerance_m
        self.yaw_tolerance_rad = yaw_tolerance_rad
        self.path = path = Path(points)
        self._positions = Path(points[:, :2])
        if path.length_m > MAX_PATH_M:
            raise invalid_goal(
                f"the path is {path.length_m:.0f} m long; use metres, and at most {MAX_PATH_M:g}"
            )
        self.target = Pose2D.of(path.at(path.length_m))

    def check(self, scene: Scene) -> None:
        _check_from(self.path, 0.0, scene)

    def aim(self, scene: Scene, pose: Pose2D, previous: Aim | None) -> Aim:
        path = self._positions if scene.object.footprint.is_disc else self.path
        tolerances = self.position_tolerance_m, self.yaw_tolerance_rad if path.has_yaw else math.inf
        if not isinstance(previous, _PathAim):
            entry = Aim(Pose2D.of(path.at(0.0)), *tolerances)
            if not entry.reached(Estimate(pose)):
                return replace(entry, beyond_m=path.length_m)
            previous = _PathAim(entry.target, *tolerances, last_on_path=pose)

        at_m, last_on_path = _progress(path, pose, previous)
        here = Pose2D.of(path.at(at_m))
        straight_to_m = _straight_to_m(path, at_m)
        state: dict[str, Any] = {"at_m": at_m, "straight_to_m": straight_to_m, "last_on_path": last_on_path}
        state["check_rest"] = partial(_check_from, path, at_m)
        if math.dist(here[:2], pose[:2]) > _STRAYED_M:  # With no waypoint, a route back can be planned.
            return _PathAim(here, *tolerances, beyond_m=path.length_m - at_m, target_at_m=at_m, **state)

        near_end = path.length_m - at_m < _LOOK_AHEAD_M + _ON_PATH_M
        target_at_m = straight_to_m if near_end else min(straight_to_m, at_m + _LOOK_AHEAD_M)
        beyond_m = path.length_m - target_at_m
        stretch = path.at(path.stations_between(at_m - _ON_PATH_M, target_at_m + _ON_PATH_M, _FINE_M))[:, :2]
        corners = shapely.get_coordinates(shapely.LineString(stretch).simplify(1e-4))
        waypoint_at_m = (math.floor(at_m / _WAYPOINT_SPACING_M + 0.5) + 1) * _WAYPOINT_SPACING_M
        target, waypoint = map(Pose2D.of, path.at(np.array([target_at_m, min(waypoint_at_m, straight_to_m)])))
        yaw_tolerance_rad = max(tolerances[1], _PASSING_YAW_TOLERANCE_RAD) if beyond_m else tolerances[1]
        pushes_per_m = _TURNING_PUSHES_PER_M if path.has_yaw else _SLIDING_PUSHES_PER_M
        is_yaw_free = beyond_m > 0 and not path.has_yaw and not scene.object.footprint.is_disc
        if is_yaw_free and (fit := fitting_yaw(scene, path, at_m, target_at_m, pose.yaw)):
            yaw, is_urgent = fit
            if is_urgent:  # The object turns on the spot before it goes on.
                target, target_at_m, beyond_m = here, at_m, path.length_m - at_m
            target, waypoint = target._replace(yaw=yaw), waypoint._replace(yaw=yaw)
            yaw_tolerance_rad = _PASSING_YAW_TOLERANCE_RAD
            pushes_per_m = _TURNING_PUSHES_PER_M if is_urgent else _FITTING_PUSHES_PER_M
        return _PathAim(
            target=target,
            position_tolerance_m=self.position_tolerance_m,
            yaw_tolerance_rad=yaw_tolerance_rad,
            costs=(PathDeviation(corners, pushes_per_m),),
            beyond_m=beyond_m,
            waypoint=waypoint,
            target_at_m=target_at_m,
            **state,
        )


def _check_from(path: Path, at_m: float, scene: Scene) -> None:
    poses = path.at(path.stations_between(at_m, path.length_m, _CHECK_SPACING_M))
    check_destinations(scene, poses, any_yaw=not path.has_yaw)


def _progress(path: Path, pose: Pose2D, previous: _PathAim) -> tuple[float, Pose2D]:
    """Where along the path the object is, and where it was last seen on it.

    It can have advanced only about as far as it has moved, and not past a bend, so no part
    of the path is skipped.
    """
    moved_m = float(path.separation_m(np.array(pose), np.array(previous.last_on_path)))
    most_m = min(previous.at_m + 1.2 * moved_m + min(moved_m, 2 * _DONE_M), previous.straight_to_m)
    stations_m = path.stations_between(previous.at_m, most_m, _FINE_M / 2)
    distances_m = path.separation_m(path.at(stations_m), np.array(pose))
    # Where the path doubles back, the pass nearer to the last target is the one that was meant.
    nearest = (distances_m + 0.1 * np.abs(stations_m - previous.target_at_m)).argmin()
    if distances_m[nearest] > _ON_PATH_M or moved_m < _FINE_M:
        return previous.at_m, previous.last_on_path
    return float(stations_m[nearest]), pose


def _straight_to_m(path: Path, at_m: float) -> float:
    """The farthest station that a straight move reaches without cutting a bend."""
    stations_m = path.stations_between(at_m + _DONE_M, at_m + 2 * _LOOK_AHEAD_M, _FINE_M)
    points = path.at(stations_m) * path.scale
    for last in range(2, len(points)):
        if distances_to_polyline(points[:last], points[[0, last]]).max() > _CHORD_ERROR_M + path.jitter_m:
            return float(stations_m[last - 1])
    return float(stations_m[-1])
