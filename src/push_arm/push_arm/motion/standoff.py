"""Where the tip goes after a push."""

import math
from typing import Any

import numpy as np

from push_arm.jointed.description import flange_to_tip_m
from push_arm.models import model_named
from push_arm.motion.checks import push_direction
from push_arm.motion.curves import rounded
from push_arm.motion.room import HEADROOM_M, Block, Blocks, transit_height_m
from push_arm.motion.track import Position, Stage, Track
from push_core import Pose2D, Push, Scene, TableState
from push_core.pose import Array, Point, from_frame, rotate
from push_core.push import pushes_into_frame
from push_core.scene.equipment import Camera, Robot

_RETREAT_M, _LEAST_RETREAT_M = 0.01, 0.004
_BEND_M = 0.004
_SIDESTEPS_M = np.arange(0, 11) * 0.03
_MAX_HIDDEN = 0.25
_WANTED_HIDDEN = 0.05
_SIGHT_LINES = 24
_AWAY_COSINE = 0.7
_KEEP_OUT_ROOM_M = 0.15


class Standoff:
    """What the tip does after a push: it stays, or retreats, and rises or steps aside if a camera needs that.

    A ball that would rest behind or beside the object rises, since the camera is checked against it.
    """

    def __init__(self, scene: Scene, table: TableState, push: Push, stay: bool) -> None:
        self._scene, self._stay = scene, stay
        self._obstacles = Blocks([Block.of(each) for each in table.obstacles], scene.pusher)
        is_short = push.length_m < _LEAST_RETREAT_M
        self._back = Block.of(table.placed_object).outward(push.start) if is_short else -push_direction(push)
        least_m = _RETREAT_M if scene.camera else _LEAST_RETREAT_M  # A nearer ball hides some of the outline.
        self._back_m = min(_RETREAT_M, max(push.length_m, least_m))
        if self._back_m > push.length_m:  # Only the push's own line is known to have room.
            places = np.append(push.end, scene.tip_height_m) + np.outer(
                np.linspace(0, self._back_m, 9), self._back
            )
            self._back_m *= np.cumprod(self._have_room(places)[1:]).mean()
        self._high_m, self._aside, self._rises = transit_height_m(scene, table.obstacles), None, False
        if scene.pusher.lifts:
            self._aside = _sidestep(scene, push, table.pose, (*push.end, scene.tip_height_m), self._high_m)
            self._rises = self.steps_aside or (not stay and _is_behind_object(scene, push.end, -self._back))

    @property
    def steps_aside(self) -> bool:
        return self._aside is not None

    def tracks(self, end: Position) -> list[Track]:
        """One track from the push's end, or none."""
        if self._stay and not self.steps_aside:
            return []
        back = end + self._back_m * self._back
        back[2] = self._scene.tip_height_m  # A loaded arm sags.
        corners = [end, back, *[(*back[:2], self._high_m)] * self._rises]
        return [self._track([*corners, (*self._aside, self._high_m)] if self._aside else corners)]

    def away(self, tip: Position, place: Position) -> Track:
        """Up and over to `place`, or for a tip that is not lifted, straight back as far as there is room."""
        if self._scene.pusher.lifts:
            back = tip + self._back_m * self._back * self._stay
            return self._track(
                [tip, back, (*back[:2], self._high_m), (*place[:2], max(place[2], self._high_m))]
            )
        places = tip + np.outer(_SIDESTEPS_M / 2, self._back)
        has_room = self._have_room(places, _SIDESTEPS_M[1] / 4)
        return self._track([tip, places[np.cumprod(has_room[1:]).sum()]])

    def _have_room(self, places: Array, spare_m: float = 0.0) -> Array:
        """Whether (N, 3) places keep the clearance, or as much of it as the first does, and the table."""
        scene, gaps_m = self._scene, self._obstacles.gaps(places)
        is_over_table = scene.pusher.lifts | (scene.table.margins_m(places[:, :2]) >= 0)
        return is_over_table & (gaps_m >= min(scene.clearance + spare_m, gaps_m[0]))

    def _track(self, corners: list[Any]) -> Track:
        pusher, end, back = self._scene.pusher, corners[0], corners[1]
        below_m = self._high_m - HEADROOM_M

        def are_clear(points: Array) -> Array:
            """Where the object has gone is not known, so only the bends' own surroundings are safe."""
            return (np.linalg.norm(points[:, :2] - back[:2], axis=1) < _BEND_M) | (
                (points[:, 2] < end[2] + _BEND_M) | (points[:, 2] > below_m)
            )

        points = rounded(np.array(corners), are_clear)
        assert points is not None
        is_aside = (points[:, 2] > below_m) & (len(corners) > 3)
        stages = np.array([Stage.RETREAT, Stage.STEP_ASIDE], object)[is_aside.astype(int)]
        speeds_m_s = np.where(is_aside & (points[:, 2] > below_m + _BEND_M), pusher.free_speed, pusher.speed)
        return Track.along(points, speeds_m_s, stages, pusher.acceleration)


def _is_behind_object(scene: Scene, tip: Point, heading: Array) -> bool:
    """Whether a taller object may hide the ball's rim, as it does unless pushed away from the camera."""
    if scene.camera is None or scene.object.height <= scene.tip_height_m:
        return False
    to_camera = np.subtract(scene.camera.position[:2], tip)
    return bool(heading[:2] @ to_camera > -_AWAY_COSINE * np.linalg.norm(to_camera))


def _sidestep(scene: Scene, push: Push, object_pose: Pose2D, tip: Position, high_m: float) -> Point | None:
    """If an arm with its tip at `tip` would hide the pushed object: the nearest place where it does not.

    The object is taken to move along with the tip.
    """
    robot, camera, footprint = scene.robot, scene.camera, scene.object.footprint
    if robot is None or camera is None:
        return None
    engaged_m = footprint.contact_travels(pushes_into_frame(object_pose, push.array), scene.contact_radius_m)
    shift = np.subtract(push.end, push.start) * engaged_m / max(push.length_m, 1e-9)
    rim = footprint.shape.exterior
    outline = [rim.interpolate(i / _SIGHT_LINES, normalized=True).coords[0] for i in range(_SIGHT_LINES)]
    marks = np.insert(from_frame(object_pose, np.array(outline)) + shift, 2, scene.object.height, axis=1)
    if _hidden(robot, camera, np.array([tip]), marks)[0] <= _MAX_HIDDEN:
        return None
    places = _around(tip[:2], _SIDESTEPS_M)
    places = places[_within_reach(robot, places)]
    if not len(places):
        return None
    hidden = np.maximum(_hidden(robot, camera, np.insert(places, 2, high_m, axis=1), marks), _WANTED_HIDDEN)
    x, y = places[hidden.argmin()].tolist()
    return x, y


def _around(centre: Point, radii_m: Array) -> Array:
    """(N, 2) points on circles, the smallest first."""
    directions = rotate([1.0, 0.0], np.arange(16) * math.tau / 16)
    return (centre + radii_m[:, None, None] * directions).reshape(-1, 2)


def _within_reach(robot: Robot, places: Array) -> Array:
    model = model_named(robot.model)
    distances_m = np.linalg.norm(places - robot.base.position[:2], axis=1)
    allowed = (distances_m > model.reach_m[0]) & (distances_m < model.reach_m[1] - model.limb_radius_m)
    for box in robot.keep_out:
        beside_m = (np.abs(places - box.position[:2]) - np.divide(box.size[:2], 2)).max(axis=1)
        allowed &= (beside_m > _KEEP_OUT_ROOM_M) | (box.position[2] - box.size[2] / 2 > model.elbow_height_m)
    return allowed


def _hidden(robot: Robot, camera: Camera, tips: Array, marks: Array) -> Array:
    """The share of the (M, 3) marks that the arm hides, for each of (N, 3) places of its tip.

    The arm is taken for a row of balls, up the hand and on to the elbow.
    """
    model = model_named(robot.model)
    base, up = np.array(robot.base.position), np.array([0.0, 0.0, 1.0])
    hand_m = robot.stick.length + model.limb_radius_m / 2
    wrist = tips + (flange_to_tip_m(robot) + model.wrist_height_m) * up
    elbow = base + model.elbow_share * (tips - base) * (1 - up) + model.elbow_height_m * up
    balls = np.concatenate([np.linspace(tips + hand_m * up, wrist, 4), np.linspace(wrist, elbow, 8)])
    rays, offsets = marks - camera.position, balls - camera.position
    along = offsets @ (rays / np.linalg.norm(rays, axis=1, keepdims=True)).T
    aside2 = (offsets**2).sum(axis=-1, keepdims=True) - along**2
    return (aside2 < model.limb_radius_m**2).any(axis=0).mean(axis=-1)
