"""Where to show the ball."""

import itertools

import numpy as np

from push_arm.jointed.description import flange_to_tip_m, scene_robot
from push_arm.jointed.solids import fixed_solids
from push_arm.models import arm_model
from push_arm.motion.room import transit_height_m
from push_arm.region import WorkingRegion
from push_core import Scene
from push_core.pose import Array

_GRID_M = 0.02
_LOWEST_M = 0.1  # Until the camera has confirmed the touches, the table may be centimetres off.
_UPPER_LEVEL_M = 0.08  # Views from two distances tell the focal length from the camera's position.
_BALL_ROOM_M = 0.025
_WRIST_ROOM_M = 0.12
_ABOVE_WRIST_M = 0.1


def region_points(scene: Scene, room_m: float = 0.001, height_m: float | None = None) -> Array:
    """(R, 2) points of a grid that lie `room_m` inside the working region of something so high."""
    xs, ys = (np.linspace(-side / 2, side / 2, round(side / _GRID_M) + 1) for side in scene.table.size)
    poses = np.stack(np.meshgrid(xs, ys, [0.0]), axis=-1).reshape(-1, 3)
    probe = scene.replace(
        objects=None, object={"disc": _GRID_M / 2, "height": height_m or scene.object.height}
    )
    margins_m = np.min(list(WorkingRegion(probe).margins(poses).values()), axis=0) + _GRID_M / 2
    return poses[margins_m >= room_m, :2]


def spread_places(scene: Scene, count: int) -> Array:
    """Up to `count` places for the ball's centre, on two levels. Each is the farthest from those before it.

    They lie over the working region, higher than the object, and well clear of all that the scene lists.
    """
    low_m = max(transit_height_m(scene, ()), _LOWEST_M)
    levels = [points for z_m in (low_m, low_m + _UPPER_LEVEL_M) if len(points := _free_places(scene, z_m))]
    chosen: list[Array] = []
    for points in itertools.islice(itertools.cycle(levels), count):
        if not chosen:
            chosen.append(points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()])
        elif (gaps_m := np.linalg.norm(points[:, None] - chosen, axis=2).min(axis=1)).any():
            chosen.append(points[gaps_m.argmax()])
    return np.reshape(chosen, (-1, 3))


def _free_places(scene: Scene, z_m: float) -> Array:
    points = region_points(scene, _BALL_ROOM_M, z_m)
    wrist_m = flange_to_tip_m(scene_robot(scene)) + arm_model(scene).wrist_height_m
    for solid in fixed_solids(scene, scene.obstacles):
        if not solid.ground:
            level_m = np.clip(solid.top_m, z_m, z_m + wrist_m + _ABOVE_WRIST_M)
            points = points[solid.distances(np.insert(points, 2, level_m, axis=1)) > _WRIST_ROOM_M]
    return np.insert(points, 2, z_m, axis=1)


def short_tour(places: Array, start: Array) -> Array:
    """The (N, 3) places, each followed by the nearest that is left."""
    left, tour = list(places), [start]
    while left:
        tour.append(left.pop(int(np.linalg.norm(left - tour[-1], axis=1).argmin())))
    return np.reshape(tour[1:], (-1, 3))
