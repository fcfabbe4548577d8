"""The task of following a path."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from push_controller.goal import Aim
from push_controller.limits import check_destinations
from push_controller.path import Path, distances_to_polyline
from push_controller.pose_goal import (
    POSITION_TOLERANCE_M,
    YAW_TOLERANCE_RAD,
    check_pose_values,
    check_tolerances,
)
from push_controller.rollout import Rollout
from push_core import ErrorCode, Pose2D, PushError, Scene
from push_core.pose import Array

MAX_WAYPOINTS = 100_000
MAX_PATH_M = 100.0
_LOOK_AHEAD_M = (0.008, 0.027)
_CHORD_ERROR_M = 0.0012
_ON_PATH_M = 0.015
_FINE_M = 0.001
_WAYPOINT_SPACING_M = 0.02
_PASSING_YAW_TOLERANCE_RAD = math.radians(5)
_CHECK_SPACING_M = 0.01


@dataclass(frozen=True)
class PathDeviation:
    """The mean distance of the object's way from a stretch of the path, the model's uncertainty included."""

    stretch: Array
    pushes_per_m: float = 500.0

    def __call__(self, rollout: Rollout) -> Array:
        distances_m = distances_to_polyline(rollout.sweep[..., :2], self.stretch).mean(axis=-1)
        stds_m = np.hypot(rollout.prediction.stds[..., 0], rollout.prediction.stds[..., 1])
        return self.pushes_per_m * (np.hypot(distances_m, 0.4 * stds_m) * rollout.active).sum(axis=1)


@dataclass(frozen=True)
class _PathAim(Aim):
    """An aim that remembers how far along the path the object and the target were."""

    at_m: float = 0.0
    target_at_m: float = 0.0


class PathGoal:
    """Take the object's frame through `waypoints` in order: each (x, y), or each (x, y, yaw).

    The object is first brought to the path's start. The tolerances apply there and at its end.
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
            raise PushError(
                ErrorCode.INVALID_GOAL, "a path needs waypoints that are all (x, y) or all (x, y, yaw)"
            )
        if len(points) > MAX_WAYPOINTS:
            raise PushError(
                ErrorCode.INVALID_GOAL, f"{len(points)} waypoints is over the limit of {MAX_WAYPOINTS}"
            )
        check_pose_values(points)
        check_tolerances(position_tolerance_m, yaw_tolerance_rad)
        self.position_tolerance_m = position_tolerance_m
        self.yaw_tolerance_rad = yaw_tolerance_rad
        self.path = path = Path(points)
        if path.length_m > MAX_PATH_M:
            raise PushError(
                ErrorCode.INVALID_GOAL,
                f"the path is {path.length_m:.0f} m long; use metres, and at most {MAX_PATH_M:g}",
            )
        self.target = Pose2D.of(path.at(path.length_m))

    def check(self, scene: Scene) -> None:
        poses = self.path.at(self.path.stations_between(0.0, self.path.length_m, _CHECK_SPACING_M))
        check_destinations(scene, poses, any_yaw=not self.path.has_yaw)

    def aim(self, scene: Scene, pose: Pose2D, previous: Aim | None) -> Aim:
        path, has_yaw = self.path, self.path.has_yaw and not scene.object.footprint.is_disc
        yaw_tolerance_rad = self.yaw_tolerance_rad if has_yaw else math.inf
        if not isinstance(previous, _PathAim):
            entry = Aim(
                Pose2D.of(path.at(0.0)), self.position_tolerance_m, yaw_tolerance_rad, beyond_m=path.length_m
            )
            distance_m, angle_rad = entry.errors(pose)
            if distance_m - path.length_m > self.position_tolerance_m or angle_rad > yaw_tolerance_rad:
                return entry
            previous = _PathAim(entry.target, 0.0, 0.0)

        at_m = self._progress_m(pose, previous)
        target_at_m = self._look_ahead_m(at_m)
        beyond_m = path.length_m - target_at_m
        stretch = path.at(path.stations_between(at_m - _ON_PATH_M, target_at_m + _ON_PATH_M, _FINE_M))[:, :2]
        waypoint_at_m = (math.floor(at_m / _WAYPOINT_SPACING_M + 0.5) + 1) * _WAYPOINT_SPACING_M
        return _PathAim(
            Pose2D.of(path.at(target_at_m)),
            self.position_tolerance_m,
            max(yaw_tolerance_rad, _PASSING_YAW_TOLERANCE_RAD) if beyond_m else yaw_tolerance_rad,
            (PathDeviation(shapely.get_coordinates(shapely.LineString(stretch).simplify(1e-4))),),
            beyond_m,
            Pose2D.of(path.at(waypoint_at_m)),
            at_m,
            target_at_m,
        )

    def _progress_m(self, pose: Pose2D, previous: _PathAim) -> float:
        """Where along the path the object is. Only the stretch just travelled counts, so none is skipped."""
        last_m = max(previous.target_at_m, previous.at_m + _WAYPOINT_SPACING_M) + _ON_PATH_M
        stations_m = self.path.stations_between(
            previous.at_m, last_m if previous.target_at_m else 0.0, _FINE_M / 2
        )
        distances_m = np.hypot(*(self.path.at(stations_m)[:, :2] - pose[:2]).T)
        # Where the path doubles back, the pass nearer to the last target is the one that was meant.
        nearest = (distances_m + 0.1 * np.abs(stations_m - previous.target_at_m)).argmin()
        return float(stations_m[nearest]) if distances_m[nearest] < _ON_PATH_M else previous.at_m

    def _look_ahead_m(self, at_m: float) -> float:
        """The farthest station that a straight move reaches without cutting a bend."""
        least_m, most_m = _LOOK_AHEAD_M
        stations_m = self.path.stations_between(at_m, at_m + most_m, _FINE_M)
        points, reach_m = self.path.at(stations_m)[:, :2], stations_m[-1]
        for last in np.flatnonzero(stations_m >= at_m + least_m)[1:]:
            if distances_to_polyline(points[:last], points[[0, last]]).max() > _CHORD_ERROR_M:
                reach_m = stations_m[last - 1]
                break
        return self.path.length_m if self.path.length_m - reach_m < least_m / 2 else float(reach_m)
