"""The hard limits on a push, with the model's and the sensor's uncertainty counted."""

import math
from collections.abc import Sequence

import numpy as np

from push_controller.goal import CONFIDENCE_SIGMAS, sensing_margins
from push_controller.rollout import Rollout
from push_core import ErrorCode, Footprint, InputError, Pose2D, Push, PushError, Scene
from push_core.clearance import Fixtures
from push_core.pose import Array
from push_core.region import WorkingRegion

CLEARANCE_M = 0.01
_FAR_M = 0.08
_REJECTED_RADIUS_M = 0.015
_TURN_PER_SYMMETRY = 0.4


def fixtures_of(scene: Scene) -> Fixtures:
    """The obstacles, and the keep-out boxes that reach down to the object."""
    placed: list[tuple[Footprint, Sequence[float]]] = [
        (obstacle.footprint, obstacle.pose) for obstacle in scene.obstacles
    ]
    for box in scene.robot.keep_out if scene.robot else ():
        if box.position[2] - box.size[2] / 2 < scene.object.height and box.position[2] + box.size[2] / 2 > 0:
            placed.append((Footprint.box(*box.size[:2]), (*box.position[:2], 0.0)))
    return Fixtures(placed)


class Limits:
    """Keeps the object in the working region, and object and tip `CLEARANCE_M` from every obstacle."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._region = WorkingRegion(scene)
        self._fixtures = fixtures_of(scene)
        self.has_fixtures = len(self._fixtures) > 0
        self.along = 8 if self.has_fixtures else 2

    def room(self, poses: Array) -> dict[str, Array]:
        """How far the object at (..., 3) poses is from breaking each limit on it."""
        room = {f"the edge of the {name}": margin for name, margin in self._region.margins(poses).items()}
        if self.has_fixtures:
            gaps_m = self._fixtures.from_footprint(self._scene.object.footprint, poses, _FAR_M)
            room["an obstacle"] = gaps_m - CLEARANCE_M
        return room

    def tip_room(self, pushes: Array) -> Array:
        """Likewise for the tip along (..., 4) pushes."""
        return self._fixtures.from_strokes(pushes, self._scene.pusher.radius, _FAR_M) - CLEARANCE_M

    def shortfalls(self, rollout: Rollout, rejected: Sequence[Push]) -> dict[str, Array]:
        """By how many metres each of (K, H) pushes breaks each limit; zero where it keeps it.

        An object that starts too close to something may move along it or away, but no closer.
        """
        footprint, prediction, covariance = (
            self._scene.object.footprint,
            rollout.prediction,
            rollout.start.covariance,
        )
        position_m, yaw_rad = sensing_margins(covariance)
        sensing_m = position_m + (0.0 if footprint.is_disc else yaw_rad * footprint.outer_radius_m)
        stds, along = prediction.stds, prediction.along.shape[2]
        turning_m = 0.0 if footprint.is_disc else stds[..., 2] * footprint.outer_radius_m
        straying_m = CONFIDENCE_SIGMAS * np.sqrt(stds[..., 0] ** 2 + stds[..., 1] ** 2 + turning_m**2)
        straying_m = straying_m[..., None] * (np.arange(1, along + 1) / along)
        now = self.room(np.array(rollout.start.pose))
        shortfalls = {
            name: (min(sensing_m, float(now[name])) + straying_m - room_m).max(axis=-1)
            for name, room_m in self.room(rollout.sweep).items()
        }
        if self.has_fixtures:
            shortfalls["an obstacle where the tip must go"] = -self.tip_room(rollout.pushes)
        if footprint.symmetry > 1 and covariance.any():
            excess_rad = (
                np.abs(prediction.motions[..., 2]) - _TURN_PER_SYMMETRY * math.tau / footprint.symmetry
            )
            shortfalls["the turn that a tracker can follow"] = excess_rad * footprint.outer_radius_m
        if rejected:
            offsets = rollout.pushes[:, 0, None, :2] - [push.start for push in rejected]
            shortfalls["the arm"] = near = np.zeros(rollout.active.shape)
            near[:, 0] = _REJECTED_RADIUS_M - np.linalg.norm(offsets, axis=-1).min(axis=1)
        return {name: np.maximum(values, 0.0) * rollout.active for name, values in shortfalls.items()}


def check_destination(scene: Scene, poses: Array) -> None:
    """Raise `PushError` unless the object may rest at one of (N, 3) poses, which share a position."""
    x, y, _ = poses[0]
    half_x, half_y = np.array(scene.table.size) / 2
    if abs(x) > half_x + _FAR_M or abs(y) > half_y + _FAR_M:
        hint = f"; the table reaches to x = ±{half_x:g} m and y = ±{half_y:g} m"
    else:
        hint = ""
    room = Limits(scene).room(poses)
    best = np.min(list(room.values()), axis=0).argmax()
    for name, room_m in room.items():
        if room_m[best] < -1e-9:
            how = (
                f"within {CLEARANCE_M * 1000:g} mm of"
                if name == "an obstacle"
                else f"{-room_m[best] * 1000:.0f} mm over"
            )
            raise PushError(
                ErrorCode.UNREACHABLE, f"at ({x:g}, {y:g}) the object would be {how} {name}{hint}"
            )


def check_start(scene: Scene, pose: Pose2D) -> None:
    """Raise `InputError` unless a simulated object can be put down at this pose."""
    if not np.isfinite(pose).all() or WorkingRegion(scene).margins(np.array(pose))["table"] < 0:
        raise InputError(f"the start {tuple(pose)} is not wholly on the table; give metres and radians")
    if fixtures_of(scene).from_footprint(scene.object.footprint, np.array(pose), _FAR_M) <= 0:
        raise InputError(
            f"at the start {tuple(pose)} the object overlaps an obstacle; choose another --start"
        )
