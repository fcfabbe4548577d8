"""Where a simulation's objects and its free tip begin."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from push_arm.arm import Position
from push_arm.motion.room import Block, Blocks
from push_core import InputError, Pose2D, Scene

Start = Pose2D | Mapping[str, Pose2D] | None
"""The pose of the only object, or poses by name. An object that is left out takes the scene's `pose`."""
_PARKED_ABOVE_OBJECT_M = 0.15
_PARKED_ABOVE_OBSTACLES_M = 0.02


def start_poses(scene: Scene, start: Start = None) -> dict[str, Pose2D]:
    """A pose for each object, in the scene's order. An only one lies at the origin unless told otherwise."""
    names, poses = list(scene.prisms), scene.stated_poses
    if isinstance(start, Mapping):
        poses |= start
    elif len(names) == 1:
        poses[names[0]] = start or poses.get(names[0], Pose2D(0.0, 0.0, 0.0))
    for name in names:
        if name not in poses:
            raise InputError(f"objects.{name}.pose is missing; a simulator needs it to put the object down")
    return {name: Pose2D.of(poses[name]) for name in names}


def named_object(scene: Scene, name: str) -> str:
    """The object that a request means. It may leave the name of an only one empty."""
    names = list(scene.prisms)
    if name not in names and (name or len(names) > 1):
        raise InputError(f"the name {name[:50]!r} is not an object's; choose from {', '.join(names)}")
    return name or names[0]


def launched_poses(scene: Scene, start: Pose2D) -> dict[str, Pose2D]:
    """`start_poses` for a launch, whose `start` is all zeros unless the user has given one."""
    if any(start) and len(scene.prisms) > 1:
        raise InputError("one start cannot serve several objects; give each its pose in the scene")
    return start_poses(scene, start if any(start) else None)


def parked_tip(scene: Scene, poses: Mapping[str, Pose2D]) -> Position:
    """Where a free tip starts: over the table's far edge, and higher than everything on the table.

    One that is never lifted starts on that edge, as near to its middle as the things on the table allow.
    """
    if not scene.pusher.lifts:
        far = (0.0, scene.table.size[1] / 2)
        edge = sorted(scene.table.shape.exterior.segmentize(0.02).coords, key=partial(math.dist, far))
        places = np.insert(edge, 2, scene.tip_height_m, axis=1)
        things = [*(scene.prisms[name].at(pose) for name, pose in poses.items()), *scene.obstacles]
        gaps_m = Blocks([*map(Block.of, things)], scene.pusher).gaps(places)
        return tuple(places[np.minimum(gaps_m, 2 * scene.clearance).argmax()].tolist())
    clear_m = scene.pusher.radius + _PARKED_ABOVE_OBSTACLES_M
    heights_m = [
        scene.object.height + _PARKED_ABOVE_OBJECT_M,
        *(each.height + clear_m for each in scene.obstacles),
    ]
    return 0.0, scene.table.size[1] / 2, max(heights_m)
