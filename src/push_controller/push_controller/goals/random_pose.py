"""A random pose to which the object can be pushed, and from which it can be pushed again."""

import math

import numpy as np

from push_controller.goals.goal import invalid_goal
from push_controller.planning.limits import OBSTACLE, Limits
from push_core import ErrorCode, Pose2D, PushError, Scene

Region = tuple[float, float, float, float]
"""The x and y of two opposite corners of a rectangle, in the table frame."""
_ROOM_M = 0.02
_DRAWS, _ROUNDS = 200, 50


def random_pose(scene: Scene, seed: int | np.random.Generator, region: Region | None = None) -> Pose2D:
    """A pose of any yaw, with the object's frame in `region`, which is by default the whole table.

    The object keeps 2 cm from every limit. Where the tip cannot come down beyond the limit, the object also
    leaves it room to get behind.
    """
    if region is not None and not (np.shape(region) == (4,) and np.isfinite(region).all()):
        raise invalid_goal(f"the region should be the x and y of two corners, not {region}")
    if len(scene.prisms) > 1:
        raise invalid_goal(f"the scene has {len(scene.prisms)} objects; a random pose is for a single one")
    half = np.array(scene.table.size) / 2 + np.hypot(*scene.object.footprint.centroid)
    corners = np.sort(np.reshape([-half, half] if region is None else region, (2, 2)), axis=0)
    low, high = np.column_stack([corners, (-math.pi, math.pi)])
    rng, limits, behind_m = np.random.default_rng(seed), Limits(scene), _ROOM_M + 2 * scene.pusher.radius
    for _ in range(_ROUNDS):
        poses = rng.uniform(low, high, (_DRAWS, 3))
        fits = np.ones(_DRAWS, bool)
        for name, room_m in limits.room(poses, behind_m).items():
            fits &= room_m >= (behind_m if name == OBSTACLE or not scene.pusher.lifts else _ROOM_M)
        if fits.any():
            return Pose2D.of(poses[fits.argmax()])
    raise PushError(
        ErrorCode.UNREACHABLE,
        f"from ({low[0]:.3g}, {low[1]:.3g}) to ({high[0]:.3g}, {high[1]:.3g}) the object has no room"
        " beside the edges and obstacles; give another region, in metres from the table's centre",
    )
