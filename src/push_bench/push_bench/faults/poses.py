"""The tables of the fault suite, and seeded places and targets well inside their working regions."""

import math
from collections.abc import Callable, Mapping
from enum import StrEnum

import numpy as np

from push_arm.arm import Position
from push_core import Obstacle, Pose2D, Scene
from push_core.pose import into_frame, wrap
from push_core.scene.equipment import Stick

NEAR_M, ANYWHERE_M = (0.02, 0.05), (0.0, math.inf)
FAR_M = (0.12, 0.14)
"""Farther than one push goes."""
NEAR_OR_FAR_M = (NEAR_M[0], FAR_M[1])
SLIGHTLY_RAD = 0.25
MARKER_TOPIC = "marker_pose"
_AHEAD_M = 0.25
_AREA_M, _LANE_M = (0.2, 0.11), (0.03, 0.11)
_DRAWS = 1000
_GAP_M, _CAN_ROOM_M = 0.015, 0.06
_HOLDER_M = 0.05  # Its width and its height.


class Setup(StrEnum):
    """What a fault strikes."""

    CAMERA = "camera"
    MARKER = "marker"
    SEVERAL = "several objects"
    POLICY = "PushPolicy"

    @property
    def scene(self) -> Scene:
        """Of several objects two look alike, and the first is the one that the simulator can remove."""
        scene = Scene.example()
        if self is Setup.MARKER:
            on_top = (0.0, 0.0, scene.object.height)
            return scene.replace(camera=None, marker={"topic": MARKER_TOPIC, "position": on_top})
        if self is Setup.SEVERAL:
            box, lid = {"box": (0.12, 0.1), "height": 0.07}, {"disc": 0.05, "height": 0.05, "pose": (0, 0, 0)}
            boxes = {"left": box | {"pose": (-0.24, 0, 0)}, "right": box | {"pose": (0.24, 0, 0)}}
            return scene.replace(objects={"lid": lid, **boxes})
        return scene


def pose_near(
    scene: Scene,
    name: str,
    start: Pose2D,
    distances_m: tuple[float, float],
    turn_rad: float,
    rng: np.random.Generator,
    fits: Callable[[Pose2D], bool] = lambda pose: True,
) -> Pose2D:
    """A pose that `fits`, as nearly that far from `start` as can be. Each of several objects has a lane."""
    middle_m, half_m = (scene.stated_poses[name].x, _LANE_M) if scene.objects else (0.0, _AREA_M)
    places = rng.uniform(-1, 1, (_DRAWS, 2)) * half_m + (middle_m, 0.0)
    yaw, away_m = wrap(start.yaw + rng.uniform(-turn_rad, turn_rad)), np.hypot(*(places - start[:2]).T)
    misfits_m = np.abs(away_m - np.clip(away_m, *distances_m))
    poses = (Pose2D.of([*place, yaw]) for place in places[misfits_m.argsort(kind="stable")])
    if (pose := next(filter(fits, poses), None)) is None:
        raise TimeoutError(f"no room has come free for {name}")
    return pose


def ahead_of(start: Pose2D) -> Pose2D:
    """Across the table's middle and square to a side of the box, so that long pushes join each other."""
    heading = float(wrap(4 * start.yaw)) / 4 + math.pi * (start.x > 0)
    return Pose2D(start.x + _AHEAD_M * math.cos(heading), start.y + _AHEAD_M * math.sin(heading), start.yaw)


def has_room_ahead(start: Pose2D, tip: Position) -> bool:
    """Whether that place is in the area, and a can could stand halfway to it."""
    end = np.array(ahead_of(start)[:2])
    return bool((np.abs(end) <= _AREA_M).all()) and math.dist((end + start[:2]) / 2, tip[:2]) > _CAN_ROOM_M


def is_free(scene: Scene, name: str, poses: Mapping[str, Pose2D], tip: Position, pose: Pose2D) -> bool:
    """Whether a hand could put an object down there, in view and clear of the tip and of the others."""
    alone = scene.focus(name, poses)
    if _is_behind_holder(alone, tip, pose):
        return False
    tip_gap_m = alone.object.footprint.distances(into_frame(pose, np.array(tip[:2]))) - scene.pusher.radius
    return bool(tip_gap_m > _GAP_M) and all(gap_m(alone, pose, each) > _GAP_M for each in alone.obstacles)


def _is_behind_holder(scene: Scene, tip: Position, pose: Pose2D) -> bool:
    """The tracker does not trust a thing that appears with most of its top and outline hidden."""
    if scene.camera is None:
        return False
    camera = np.array(scene.camera.position)
    ray = np.add(tip, (0, 0, Stick().length + _HOLDER_M / 2)) - camera
    shadow = camera + ray * (scene.object.height - camera[2]) / ray[2]
    return math.dist(shadow[:2], pose[:2]) < _HOLDER_M


def gap_m(scene: Scene, pose: Pose2D, thing: Obstacle) -> float:
    return scene.object.footprint.placed(pose).distance(thing.footprint.placed(thing.pose))
