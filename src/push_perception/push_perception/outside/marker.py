"""The object's pose from that of a marker on it."""

import math

import numpy as np

from push_core import ErrorCode, Estimate, Pose2D, PushError, Scene
from push_core.pose import Array, rotate

_MAX_TILT_RAD = math.radians(20)
_HEIGHT_SLACK_M = 0.03


def object_estimate(
    scene: Scene, fixed_from_marker: Array, covariance: Array, table_from_fixed: Array, stamp_s: float
) -> Estimate:
    """From the marker's (4, 4) pose in a fixed frame, and its (6, 6) covariance along that frame's axes.

    The object is known to lie flat. So its yaw is the turn about z that is nearest to what the marker shows,
    and its position is p_marker - R(yaw) p_offset: noise in the marker's tilt does not shift it.
    """
    assert scene.marker
    table_from_marker, offset = table_from_fixed @ fixed_from_marker, scene.marker.matrix
    turn = table_from_marker[:3, :3] @ offset[:3, :3].T
    if (tilt_rad := math.acos(np.clip(turn[2, 2], -1, 1))) > _MAX_TILT_RAD:
        raise PushError(
            ErrorCode.OBJECT_LOST,
            f"by its marker the object is tilted by {math.degrees(tilt_rad):.0f}° (max"
            f" {math.degrees(_MAX_TILT_RAD):g}°); stand it up, or check marker.orientation and .source",
        )
    lift_m = table_from_marker[2, 3] - offset[2, 3]
    if not -_HEIGHT_SLACK_M < lift_m < scene.object.height + _HEIGHT_SLACK_M:
        raise PushError(
            ErrorCode.OBJECT_LOST,
            f"the marker is at z = {table_from_marker[2, 3]:.3g} m, not {offset[2, 3]:g}; put it down,"
            " publish metres, or check marker.position and .source",
        )
    yaw = math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
    lever, axes = rotate(offset[:2, 3], yaw), table_from_fixed[:3, :3]
    jacobian = np.hstack([axes * [[1], [1], [0]], np.outer([lever[1], -lever[0], 1], axes[2])])
    pose = Pose2D.of([*table_from_marker[:2, 3] - lever, yaw])
    return Estimate(pose, jacobian @ covariance @ jacobian.T, stamp_s)
