"""Checks that every push passes, whoever planned it."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from push_arm.arm import MAX_TIP_ERROR_M, Position, Segment, Unplannable
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, Scene
from push_core.push import pushes_into_frame

_MIN_START_GAP_M = 0.002
_ROUNDING_M = 0.0005


def check_push(scene: Scene, push: Push, object_pose: Pose2D) -> None:
    """Raise `Unplannable` unless the push starts beside the object and keeps to the scene's limit."""
    if not np.isfinite([*push.array, *object_pose]).all():
        raise Unplannable("the push or the object's pose is not finite")
    if (np.abs([push.start, push.end]) > np.array(scene.table.size) / 2 + scene.pusher.max_push).any():
        raise Unplannable("the push lies off the table")
    footprint, local = scene.object.footprint, pushes_into_frame(object_pose, push.array)
    if footprint.distances(local[:2]) < scene.contact_radius_m + _MIN_START_GAP_M:
        raise Unplannable("the tip would come down on the object")
    engaged_m = footprint.contact_travels(local, scene.contact_radius_m)
    if engaged_m > scene.pusher.max_push + _ROUNDING_M:
        raise Unplannable(f"a push of {engaged_m:.3f} m exceeds max_push, {scene.pusher.max_push:g} m")


def check_clear(
    start: Position, segments: Sequence[Segment], obstacles: Sequence[Obstacle], radius_m: float
) -> None:
    """Raise `Unplannable` if a ball that follows the segments would touch one of the obstacles."""
    if not np.isfinite([start, *(segment.end for segment in segments)]).all():
        raise Unplannable("the tip's position or its way is not finite")
    for segment in segments:
        track = shapely.LineString([start[:2], segment.end[:2]])
        lowest_m = min(start[2], segment.end[2]) - radius_m
        for obstacle in obstacles:
            if (
                lowest_m < obstacle.height
                and obstacle.footprint.placed(obstacle.pose).distance(track) < radius_m
            ):
                x, y, _ = obstacle.pose
                raise Unplannable(f"the tip would hit the obstacle at ({x:.3f}, {y:.3f})")
        start = segment.end


def check_arrival(tip: Position, target: Sequence[float]) -> None:
    """Raise `ARM_FAULT` unless the measured tip is where it was sent."""
    if not (error_m := math.dist(tip, target)) <= MAX_TIP_ERROR_M:
        raise PushError(ErrorCode.ARM_FAULT, f"the tip stopped {error_m * 1000:.1f} mm from its target")
