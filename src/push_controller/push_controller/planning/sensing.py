"""What the planner may conclude from an observation."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from push_controller.goals.goal import Aim, outline_margin_m, sensing_margins
from push_core import ErrorCode, Estimate, Footprint, Pose2D, PushError, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, from_frame, into_frame, pose_errors, wrap

VAGUE_M = 0.006
_PLAIN_MARGINS = 2
_MAX_OUTLINE_MARGIN_M = 0.025
_SENSING_M = 0.005
_MODEL_SHARE = 0.6
_SURPRISING_SIGMAS = 1.5  # The stated spread covers rare errors, so few pushes miss by this much.
_LEAST_ROOM = 1.2  # A tolerance needs this multiple of the sensing margin to leave something to aim at.
_VIEW_GAIN = 2  # How many times sharper a look may get once the arm is out of the way.


def checked_estimate(scene: Scene, pose: Pose2D | None, covariance: ArrayLike | None) -> Estimate:
    """The observation, no surer than the camera's calibration allows, or `PushError`."""
    if pose is None or np.shape(pose) != (3,) or not np.isfinite(pose).all():
        raise PushError(ErrorCode.OBJECT_LOST, f"the object's pose should be x, y and yaw, but is {pose}")
    x, y = from_frame(pose, scene.object.footprint.centroid)
    if scene.table.margins_m([x, y]) < 0:
        raise PushError(ErrorCode.OBJECT_LOST, f"the object is off the table, at ({x:.3f}, {y:.3f})")
    matrix = np.zeros((3, 3)) if covariance is None else np.array(covariance, dtype=float)
    if matrix.shape == (3, 3) and scene.object.footprint.is_disc:
        matrix[2] = matrix[:, 2] = 0.0
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or (matrix.diagonal() < 0).any():
        raise PushError(
            ErrorCode.CAMERA_FAULT, "the covariance must be a finite 3 x 3 matrix over x, y and yaw"
        )
    calibration_m = scene.camera.error if scene.camera else 0.0
    matrix[[0, 1], [0, 1]] = np.maximum(matrix.diagonal()[:2], calibration_m**2)
    return Estimate(Pose2D.of(pose), matrix)


def safe_contacts(contacts: Contacts, estimate: Estimate) -> Contacts:
    """Contacts whose starts are clear of the object wherever it truly is, or `CAMERA_FAULT`."""
    margin_m = outline_margin_m(contacts.footprint, estimate)
    if margin_m > _MAX_OUTLINE_MARGIN_M:
        raise PushError(
            ErrorCode.CAMERA_FAULT,
            f"the object's outline is known only to {margin_m * 1000:.0f} mm,"
            " too roughly to put the tip beside it",
        )
    return contacts.allowing_for(margin_m)


def is_confirmable(aim: Aim, covariance: Array) -> bool:
    """Whether `check_confirmable` passes."""
    finest = _LEAST_ROOM * np.array(sensing_margins(covariance))
    return bool((finest <= [aim.position_tolerance_m, aim.yaw_tolerance_rad]).all())


def needs_better_view(looks: Iterable[tuple[Scene, Aim, Estimate]]) -> bool:
    """Whether a task would be refused on these looks at its objects, but not on slightly sharper ones.

    It must be surely unmet, so that the camera is checked against the ball again before any success.
    """
    is_unmet = is_refused = False
    for scene, aim, look in looks:
        seen, sharper = (checked_estimate(scene, look.pose, look.covariance / g**2) for g in (1, _VIEW_GAIN))
        if not is_confirmable(aim, sharper.covariance):
            return False
        is_unmet |= aim.missed(seen)
        is_refused |= not is_confirmable(aim, seen.covariance)
    return is_unmet and is_refused


def is_far(scene: Scene, aim: Aim, seen: Estimate, margins: float, has_begun: bool) -> bool:
    """Whether so many of a look's margins are left to go. A goal's first look must be able to confirm it."""
    footprint, (distance_m, angle_rad) = scene.object.footprint, pose_errors(seen.pose, aim.target)
    left_m = float(distance_m + footprint.lever_m * angle_rad * aim.has_yaw)
    is_plain = outline_margin_m(footprint, seen) < min(left_m / margins, VAGUE_M)
    return is_plain and (has_begun or is_confirmable(aim, seen.covariance))


def is_decided(scene: Scene, aim: Aim, seen: Estimate, has_begun: bool = False) -> bool:
    """Whether a longer look would change nothing: the goal is surely reached, or plainly not."""
    seen = checked_estimate(scene, seen.pose, seen.covariance)
    return aim.reached(seen) or is_far(scene, aim, seen, _PLAIN_MARGINS, has_begun)


def check_confirmable(aim: Aim, covariance: Array, code: ErrorCode = ErrorCode.INVALID_GOAL) -> None:
    """Raise `code` if success could never be told from failure with observations like this."""
    finest_m, finest_rad = _LEAST_ROOM * np.array(sensing_margins(covariance))
    if aim.position_tolerance_m < finest_m:
        asked, finest = f"{aim.position_tolerance_m * 1000:.2g} mm", f"{math.ceil(finest_m * 1e4) / 10:g} mm"
    elif aim.yaw_tolerance_rad < finest_rad:
        asked = f"{math.degrees(aim.yaw_tolerance_rad):.2g}°"
        finest = f"{math.ceil(math.degrees(finest_rad) * 100) / 100:g}°"
    else:
        return
    reason = f"a tolerance of {asked} is finer than the sensor can confirm; the finest is {finest}"
    raise PushError(code, reason)


def is_plausible(
    footprint: Footprint,
    pusher_radius_m: float,
    push: Array,
    motion: Array,
    expected: Array,
    spread_m: float = 0.0,
) -> bool:
    """Whether a push alone could have caused a motion. All three are in the object's frame before it.

    Whatever the friction, the tip cannot end inside the object, the object cannot run ahead of the tip
    that pushed it, and it cannot turn far from what was expected. Smaller knocks are left to the model.
    `spread_m` is the spread of the expected outline, which is large while the object is unknown.
    """
    engaged_m = float(footprint.contact_travels(push, pusher_radius_m))
    gap_m, expected_gap_m = footprint.distances(into_frame([motion, expected], push[2:])) - pusher_radius_m
    if gap_m < -_SENSING_M or gap_m > 2 * max(expected_gap_m, 0.0) + _SENSING_M + 0.05 * engaged_m + spread_m:
        return False
    seen, foreseen = from_frame(np.array([motion, expected])[:, None], footprint.outline)
    return bool(
        np.linalg.norm(seen - foreseen, axis=1).mean() < _MODEL_SHARE * engaged_m + _SENSING_M + spread_m
    )


def is_as_predicted(error: Array, stds: Array, covariance: Array) -> bool:
    """Whether the error of a predicted motion is within the model's spread and that of the two sightings."""
    position_m, yaw_rad = math.sqrt(2) * np.array(sensing_margins(covariance))
    margins = np.hypot(_SURPRISING_SIGMAS * stds, [position_m, position_m, yaw_rad])
    return bool((np.abs([*error[:2], wrap(error[2])]) <= margins).all())
