"""Checks that every push passes, whoever planned it."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from push_arm.arm import Position, Segment, TipLimits, Unplannable
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, Scene, TableState
from push_core.pose import Array, from_frame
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


def check_arrival(tip: Position, target: Sequence[float], limits: TipLimits) -> None:
    """Raise `ARM_FAULT` unless the measured tip is where it was sent."""
    if not (error_m := math.dist(tip, target)) <= limits.max_tip_error_m:
        raise PushError(ErrorCode.ARM_FAULT, f"the tip stopped {error_m * 1000:.1f} mm from its target")


def check_yield(tip: Position, command: Position, push: Push, table: TableState, limits: TipLimits) -> None:
    """Raise `ARM_FAULT` unless the object's resistance explains why the tip is not at the stroke's command.

    With e = command - tip and u the push's direction, the lag is max(e · u, 0). The rest of e lies across
    the stroke, and may be (1 + g) `max_tip_error_m` + lag, as an arm is not equally stiff in all directions.
    g is 0 unless the tip was forced away from the object's centroid. Then it is the distance at which the
    stroke passes the centroid, in radii of gyration and at most 1, since a glancing push causes no lag.
    """
    error, along, footprint = np.subtract(command, tip), push_direction(push), table.object.footprint
    if (lag_m := max(error @ along, 0.0)) > limits.max_lag_m:
        raise PushError(
            ErrorCode.ARM_FAULT,
            f"the tip stopped {lag_m * 1000:.1f} mm short (max_lag_m is {limits.max_lag_m:g}); "
            "is the object jammed, or too heavy?",
        )
    left = np.array([-along[1], along[0]])
    centroid_m = (from_frame(table.pose, footprint.centroid) - push.start) @ left
    glance = np.clip(np.sign(error[:2] @ left) * centroid_m / footprint.gyration_radius_m, 0.0, 1.0)
    most_m = min((1 + glance) * limits.max_tip_error_m + lag_m, limits.max_deflection_m)
    if not (across_m := np.linalg.norm(error - lag_m * along)) <= most_m:
        raise PushError(
            ErrorCode.ARM_FAULT,
            f"the tip stopped {across_m * 1000:.1f} mm off its stroke (max {most_m * 1000:.1f}); "
            "did it hit something?",
        )


def push_direction(push: Push) -> Array:
    """The (3,) unit vector along a push."""
    return np.r_[np.subtract(push.end, push.start), 0.0] / max(push.length_m, 1e-9)
