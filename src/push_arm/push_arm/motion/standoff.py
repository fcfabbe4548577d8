"""Where the tip goes to let go of the object, and to let the camera see it."""

import math
from collections.abc import Sequence

import numpy as np

from push_arm.arm import Position
from push_arm.jointed.description import flange_to_tip_m
from push_arm.models import model_named
from push_core import Obstacle, Pose2D, Push, Scene
from push_core.pose import Array, Point, from_frame, into_frame, rotate
from push_core.push import pushes_into_frame
from push_core.scene.schema import Camera, Robot

_TOUCHING_M = 0.0015
_RELEASED_M = 0.003
_RELEASES_M = np.arange(1, 6) * 0.002
_SIDESTEPS_M = np.arange(0, 11) * 0.03
_MAX_HIDDEN = 0.25
_WANTED_HIDDEN = 0.05
_SIGHT_LINES = 24
_SIDEWAYS_COSINE = 0.1
_KEEP_OUT_ROOM_M = 0.15


def release(scene: Scene, tip: Position, pushed: Obstacle, obstacles: Sequence[Obstacle]) -> Point | None:
    """If the tip rests against the object, as after a cancelled push: the nearest place that is clear."""
    radius_m = scene.pusher.radius
    if tip[2] - radius_m > pushed.height or _gaps(np.array([tip[:2]]), [pushed])[0] > radius_m + _TOUCHING_M:
        return None
    places = _around(tip[:2], _RELEASES_M)
    clear = places[_gaps(places, [pushed, *obstacles]) >= radius_m + _RELEASED_M]
    return (float(clear[0, 0]), float(clear[0, 1])) if len(clear) else None


def is_behind_object(scene: Scene, push: Push) -> bool:
    """Whether the object hides the ball after this push, being taller and pushed towards the camera."""
    if scene.camera is None or scene.object.height <= scene.tip_height_m:
        return False
    stroke, to_camera = np.subtract(push.end, push.start), np.subtract(scene.camera.position[:2], push.end)
    return bool(stroke @ to_camera > _SIDEWAYS_COSINE * push.length_m * np.linalg.norm(to_camera))


def sidestep(scene: Scene, push: Push, object_pose: Pose2D, tip: Position, high_m: float) -> Point | None:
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


def _gaps(points: Array, prisms: Sequence[Obstacle]) -> Array:
    return np.min([prism.footprint.distances(into_frame(prism.pose, points)) for prism in prisms], axis=0)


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
