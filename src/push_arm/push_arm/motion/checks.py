"""Checks that every push passes, whoever planned it."""

import math
from collections.abc import Sequence

import numpy as np

from push_arm.arm import TipLimits, Unplannable
from push_arm.motion.room import Block, Blocks
from push_arm.motion.track import Position, Track
from push_core import ErrorCode, Pose2D, Push, PushError, Scene, TableState
from push_core.pose import Array, from_frame
from push_core.push import pushes_into_frame

_MIN_START_GAP_M = 0.002
MOST_OVERLAP_M = 0.005  # Of a tip that rests against the object, as the sensor sees the two.
_ROUNDING_M = 0.0005


def check_push(scene: Scene, push: Push, object_pose: Pose2D, is_at_tip: bool = False) -> None:
    """Raise `Unplannable` unless the push keeps to `max_push`, and starts beside the object or at the tip."""
    if not np.isfinite([*push.array, *object_pose]).all():
        raise Unplannable("the push or the object's pose is not finite")
    if (np.abs([push.start, push.end]) > np.array(scene.table.size) / 2 + scene.pusher.max_push).any():
        raise Unplannable("the push lies off the table")
    footprint, local = scene.object.footprint, pushes_into_frame(object_pose, push.array)
    least_gap_m = -MOST_OVERLAP_M if is_at_tip else _MIN_START_GAP_M
    if footprint.distances(local[:2]) < scene.contact_radius_m + least_gap_m:
        raise Unplannable("the tip would come down on the object")
    engaged_m = footprint.contact_travels(local, scene.contact_radius_m)
    if engaged_m > scene.pusher.max_push + _ROUNDING_M:
        raise Unplannable(f"a push of {engaged_m:.3f} m exceeds max_push, {scene.pusher.max_push:g} m")


def check_track(scene: Scene, track: Track, table: TableState) -> None:
    """Raise `Unplannable` if a track would touch what it may not, or break the scene's limits on motion."""
    pusher, points = scene.pusher, track.positions
    if not np.isfinite(points).all():
        raise Unplannable("the tip's position or its way is not finite")
    for block in Blocks([Block.of(each) for each in table.obstacles], pusher).near(points):
        if Blocks([block], pusher).gaps(points).min() <= 0:
            raise Unplannable(f"the tip would hit the obstacle at ({block.pose[0]:.3f}, {block.pose[1]:.3f})")
    if (Blocks([Block.of(table.placed_object)], pusher).gaps(points) <= 0)[~track.in_contact].any():
        raise Unplannable("the tip would hit the object on its way")
    if track.within(pusher.acceleration, speed_limits_m_s(scene, track)) is not track:
        raise Unplannable("the tip would move faster than the scene allows")


def speed_limits_m_s(scene: Scene, track: Track) -> Array:
    """(N,): the most that the tip may do at each position of a track."""
    return np.where(track.in_contact, scene.pusher.speed, scene.pusher.free_speed)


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
