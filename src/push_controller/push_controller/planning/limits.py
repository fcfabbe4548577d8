"""The hard limits on a push, with the model's and the sensor's uncertainty counted."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from push_arm.motion.room import Block, low_keep_outs, stick_top_m
from push_arm.region import WorkingRegion
from push_controller.goals.goal import CONFIDENCE_SIGMAS, Aim, outline_margin_m
from push_controller.planning.rollout import Rollout
from push_core import ErrorCode, Estimate, InputError, Pose2D, Push, PushError, Scene
from push_core.geometry.clearance import StaticObstacles
from push_core.pose import Array, from_frame

OBSTACLE = "an obstacle"
EDGE = "the edge of the table"
_EDGE_SPARE_M = 0.006
_LEEWAY_M = 0.002
# Usual, and most: a lopsided object pivots near the tip, and its far end swings.
_STRAYING_PER_TRAVEL = 1.5, 3.5
_RISKED_M = 0.005  # Of that swing; were none risked, no push could be sure to lead away from a limit.
_MOST_SHIFT_PER_TRAVEL = 1.3  # Of the circle round the object.
_LATER_SHARE = 0.5  # Later pushes are planned again once the object is better known, and their spread less.
_YAWS_TRIED = 36
_FAR_M = 0.08
_OPEN_M = 0.04
_REJECTED_RADIUS_M = 0.015
_TURN_PER_SYMMETRY = 0.45  # At a half, a tracker would take the outcome for a twin's.


def static_obstacles(scene: Scene, up_to_m: float = 0.0) -> StaticObstacles:
    """The obstacles, and the keep-out boxes that reach down to the object or to a greater height."""
    blocks = [*map(Block.of, scene.obstacles), *low_keep_outs(scene, max(scene.object.height, up_to_m))]
    return StaticObstacles([(block.footprint, block.pose) for block in blocks])


class Standing(NamedTuple):
    """The uncertainty of the outline before a push, its room to each limit, and the room of its circle.

    The table's edge has no clearance, so `spare_m` is kept from it, which is less if the aim lies near it.
    """

    sensing_m: float
    spare_m: float
    room_m: dict[str, Array]
    of_any_yaw_m: dict[str, Array]


class Limits:
    """Keeps the object in the working region, and object and tip the scene's clearance from obstacles."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._region = WorkingRegion(scene)
        self._obstacles = static_obstacles(scene)
        self._tip_obstacles = static_obstacles(scene, stick_top_m(scene))
        self.has_obstacles = len(self._tip_obstacles) > 0
        footprint = scene.object.footprint
        self._swing_m = footprint.outer_radius_m + float(footprint.distances(footprint.centroid))

    @cached_property
    def _of_any_yaw(self) -> "Limits":
        """The limits of the circle round the object, whose frame is the object's centroid."""
        prism = self._scene.object
        return Limits(
            self._scene.replace(object={"disc": prism.footprint.outer_radius_m, "height": prism.height})
        )

    def straying_m(self, rollout: Rollout) -> Array:
        """How much nearer to any limit than predicted each of (K, H) pushes may bring the object.

        No turn about the centroid, however large, costs more room than the outer radius less the inner.
        """
        lever_m = self._scene.object.footprint.lever_m
        sliding_m = CONFIDENCE_SIGMAS * rollout.prediction.centroid_stds
        turning_m = CONFIDENCE_SIGMAS * rollout.prediction.stds[..., 2] * lever_m
        straying_m = np.minimum(np.sqrt(sliding_m**2 + turning_m**2), sliding_m + self._swing_m)
        # The spread of a very short push is mostly the sensor's noise, which moves nothing.
        usual_m, most_m = (each * rollout.engaged_m for each in _STRAYING_PER_TRAVEL)
        return np.minimum(straying_m, np.maximum(usual_m, most_m - min(_RISKED_M, self._scene.clearance / 2)))

    def room(self, poses: Array, enough_m: float = _FAR_M, depths: bool = False) -> dict[str, Array]:
        """How far the object at (..., 3) poses is from breaking each limit; exact up to `enough_m`.

        `depths` also makes it exact where the object overlaps an obstacle.
        """
        room = {f"the edge of the {name}": margin for name, margin in self._region.margins(poses).items()}
        if self.has_obstacles:
            scene = self._scene
            gaps_m = self._obstacles.gaps_to_footprint(
                scene.object.footprint, poses, enough_m + scene.clearance, depths
            )
            room[OBSTACLE] = gaps_m - scene.clearance
        return room

    def tip_room(self, pushes: Array) -> Array:
        """How far the tip stays from breaking the clearance along each of (..., 4) pushes."""
        scene = self._scene
        return self._tip_obstacles.gaps_to_strokes(pushes, scene.pusher.radius, _FAR_M) - scene.clearance

    def is_open(self, start: Pose2D, target: Pose2D) -> bool:
        """Whether the straight way has room for the object at any yaw, and for the tip all round it."""
        scene, footprint = self._scene, self._scene.object.footprint
        way = from_frame(np.array([start, target]), footprint.centroid).ravel()
        radius_m = footprint.outer_radius_m + 2 * scene.pusher.radius + scene.clearance
        return bool(self._tip_obstacles.gaps_to_strokes(way, radius_m, _FAR_M) > _OPEN_M)

    def may_hold_up(self, pose: Pose2D, aim: Aim) -> bool:
        """Whether slow progress may be a limit's doing, as when there is no room to turn beside an edge."""
        distance_m, angle_rad = aim.errors(pose)
        is_far = distance_m + self._scene.object.footprint.lever_m * angle_rad > _OPEN_M / 2
        return self.has_obstacles or (
            is_far and min(map(float, self.room(np.array(pose)).values())) < _OPEN_M
        )

    def standing(self, start: Estimate, aim: Aim, doubt_m: float = 0.0) -> Standing:
        footprint = self._scene.object.footprint
        centroid = from_frame(start.pose, footprint.centroid)
        target = aim.target if aim.has_yaw else aim.target._replace(yaw=start.pose.yaw)
        return Standing(
            outline_margin_m(footprint, start) + doubt_m,
            float(np.clip(self._region.margins(np.array(target))["table"] / 2, 0.0, _EDGE_SPARE_M)),
            self.room(np.array(start.pose), depths=True),
            self._of_any_yaw.room(np.append(centroid, 0.0), enough_m=1.0),
        )

    def shortfalls(self, rollout: Rollout, rejected: Sequence[Push], standing: Standing) -> dict[str, Array]:
        """The metres by which each of (K, H) pushes breaks each limit; zero where it keeps it."""
        footprint, covariance = self._scene.object.footprint, rollout.start.covariance
        (sensing_m, spare_m, now, of_any_yaw), along = standing, rollout.sweep.shape[2]
        straying_m = self.straying_m(rollout)[..., None] * (np.arange(1, along + 1) / along)
        straying_m[:, 1:] *= _LATER_SHARE

        shortfalls = {}
        reach_m = _MOST_SHIFT_PER_TRAVEL * rollout.engaged_m[:, 0]
        is_touching = bool(now.get(OBSTACLE, np.inf) <= -self._scene.clearance)
        enough_m = sensing_m + straying_m.max(initial=0.0) + _LEEWAY_M
        for name, room_m in self.room(rollout.sweep, enough_m, is_touching).items():
            # An object that is already at a limit could never leave if every push had to be sure not to
            # close in. It may make those that are not expected to, and at worst use a little of the gap.
            now_m = float(now[name])
            leeway_m = min(_LEEWAY_M, (now_m + self._scene.clearance) / 3) if name == OBSTACLE else _LEEWAY_M
            kept_m = sensing_m + spare_m * (name == EDGE)
            needed_m = np.maximum(min(kept_m, now_m), min(kept_m, now_m - leeway_m) + straying_m)
            shortfalls[name] = (needed_m - room_m).max(axis=-1)
            # However little is known, the object cannot outrun the tip to a limit that is far enough away.
            is_out_of_reach = kept_m + reach_m < of_any_yaw[name]
            shortfalls[name][is_out_of_reach, 0] = 0.0
        if self.has_obstacles:
            shortfalls["an obstacle where the tip must go"] = -self.tip_room(rollout.pushes)
        if not self._scene.pusher.lifts:
            margins_m = self._scene.table.margins_m(rollout.pushes[..., :2])
            shortfalls["the table's edge, where the tip must go"] = -margins_m
        if footprint.symmetry > 1 and covariance.any() and not self._scene.marker:
            most_rad = _TURN_PER_SYMMETRY * math.tau / footprint.symmetry
            doubts_rad = np.maximum(CONFIDENCE_SIGMAS * rollout.prediction.stds[..., 2], 0.1 * most_rad)
            turns_rad = np.abs(rollout.prediction.motions[..., 2]) + doubts_rad
            turns_rad[:, 1:] -= doubts_rad[:, 1:]  # They can be cut in two when they are due.
            shortfalls["the turn that a tracker can follow"] = (turns_rad - most_rad) * footprint.lever_m
        if rejected:
            offsets = rollout.pushes[:, 0, None, :2] - [push.start for push in rejected]
            shortfalls["the arm"] = near = np.zeros(rollout.active.shape)
            near[:, 0] = _REJECTED_RADIUS_M - np.linalg.norm(offsets, axis=-1).min(axis=1)
        return {name: np.maximum(values, 0.0) * rollout.active for name, values in shortfalls.items()}


def check_destinations(scene: Scene, poses: Array, any_yaw: bool) -> None:
    """Raise `UNREACHABLE` unless the object may be at each of (N, 3) poses, or there at some yaw."""
    turns = np.outer(np.arange(_YAWS_TRIED if any_yaw else 1) * math.tau / _YAWS_TRIED, [0, 0, 1])
    room = Limits(scene).room(poses[:, None] + turns, enough_m=0.0)
    rooms_m = np.array(list(room.values()))
    least_m = rooms_m.min(axis=0)
    for index in np.flatnonzero(least_m.max(axis=1) < -1e-9)[:1]:
        at_best_yaw_m = rooms_m[:, index, least_m[index].argmax()]
        name, room_m = next(pair for pair in zip(room, at_best_yaw_m, strict=True) if pair[1] < -1e-9)
        if name != OBSTACLE:
            how = f"{-room_m:.3f} m over {name} (the table is {scene.table}, with 0, 0 at its centre)"
        elif room_m > -scene.clearance:
            how = f"nearer to {name} than the clearance of {scene.clearance:g} m"
        else:
            how = f"inside {name}"
        x, y, _ = poses[index]
        raise PushError(ErrorCode.UNREACHABLE, f"at ({x:.4g}, {y:.4g}) the object would be {how}")


def check_starts(scene: Scene, poses: Mapping[str, Pose2D]) -> None:
    """Raise `InputError` unless the simulated objects can be put down at these poses."""
    for name, pose in poses.items():
        one = scene.focus(name, poses)
        entry, remedy = (f"objects.{name}.pose: ", "") if len(poses) > 1 else ("", "; choose another --start")
        if not np.isfinite(pose).all() or WorkingRegion(one).margins(np.array(pose))["table"] < 0:
            raise InputError(
                f"{entry}the start {tuple(pose)} is not wholly on the table; give metres and radians"
            )
        if static_obstacles(one).gaps_to_footprint(one.object.footprint, np.array(pose), _FAR_M) <= 0:
            raise InputError(f"{entry}at the start {tuple(pose)} the object overlaps an obstacle{remedy}")
