"""Seeded places and targets, well inside the example's working region."""

import math

import numpy as np

from push_arm.arm import Position
from push_core import Pose2D, Scene
from push_core.pose import into_frame

NEAR_M = (0.02, 0.05)
FAR_M = (0.12, 0.14)
"""Farther than one push goes."""
_AREA_M = np.array([0.2, 0.11])
_MAX_YAW_RAD = 0.6  # A tracker that is restarted takes the smallest yaw that looks the same.
_TURN_RAD = 0.25
_TIP_GAP_M = 0.015


def pose_near(start: Pose2D, distances_m: tuple[float, float], rng: np.random.Generator) -> Pose2D:
    """A pose that far from `start`, or from the nearest place in the area, and slightly turned."""
    centre = np.clip(start[:2], -_AREA_M, _AREA_M)
    yaw = np.clip(start.yaw + rng.uniform(-_TURN_RAD, _TURN_RAD), -_MAX_YAW_RAD, _MAX_YAW_RAD)
    while True:
        heading = rng.uniform(0, math.tau)
        place = centre + rng.uniform(*distances_m) * np.array([math.cos(heading), math.sin(heading)])
        if (np.abs(place) <= _AREA_M).all():
            return Pose2D.of([*place, yaw])


def free_pose_near(scene: Scene, start: Pose2D, tip: Position, rng: np.random.Generator) -> Pose2D:
    """Where a hand could put the object down without touching the tip."""
    while True:
        pose = pose_near(start, (NEAR_M[0], FAR_M[1]), rng)
        gap_m = scene.object.footprint.distances(into_frame(pose, np.array(tip[:2]))) - scene.pusher.radius
        if gap_m > _TIP_GAP_M:
            return pose
