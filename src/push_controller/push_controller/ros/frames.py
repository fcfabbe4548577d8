"""Goals that are given in another TF frame than `table`."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, Quaternion, Transform
from push_msgs.action import Arrange, FollowPath
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation

from push_controller.goals.path_goal import MAX_WAYPOINTS
from push_controller.ros.requests import Request, is_oriented
from push_core import ErrorCode, PushError
from push_core.ros.actions import defer
from push_core.ros.conversions import TABLE_FRAME, point_message
from push_core.scene.things import MAX_OBJECTS
from push_core.waiting import Interrupt, wait_until

_LOOK_UP_S = 3.0


def look_up(node: Node, interrupt: Interrupt, frame: str) -> Transform:
    """Where `frame` now is in the table's. TF is heard only meanwhile, since it can be very busy."""
    try:
        from tf2_ros import Buffer, TransformListener
    except ImportError:
        raise _unknown(frame, "looking it up needs tf2_ros, which comes with a full ROS 2") from None
    buffer = Buffer()
    listener: Any = defer(node, TransformListener, buffer, node)
    try:
        if not wait_until(
            lambda: bool(buffer.can_transform(TABLE_FRAME, frame, Time())), _LOOK_UP_S, interrupt
        ):
            raise _unknown(frame, f"TF has not connected it to {TABLE_FRAME!r} within {_LOOK_UP_S:g} s")
        return buffer.lookup_transform(TABLE_FRAME, frame, Time()).transform
    finally:
        listener.add_done_callback(lambda made: made.result().unregister())


def move_to_table_frame(request: Request, locate: Callable[[str], Transform]) -> None:
    """Rewrite every pose of a request. A path's header and its poses must not name different frames."""
    if isinstance(request, Arrange.Goal):
        locate = cache(locate)
        for each in request.goals[: MAX_OBJECTS + 1]:
            move_to_table_frame(each, locate)
        return
    if isinstance(request, FollowPath.Goal):
        if request.orientations == request.ORIENTATIONS_IF_GIVEN:  # They are given or not in their own frame.
            given = is_oriented(request)
            request.orientations = request.ORIENTATIONS_FOLLOWED if given else request.ORIENTATIONS_IGNORED
        poses, named = request.path.poses[:MAX_WAYPOINTS], {request.path.header.frame_id}
    else:
        poses, named = [request.target], set()
    frames = {frame.lstrip("/") for frame in named | {each.header.frame_id for each in poses}} - {""}
    if len(frames) > 1:
        message = f"the path and its poses name the frames {sorted(frames)[:3]}; use one frame for all"
        raise PushError(ErrorCode.INVALID_GOAL, message)
    for frame in frames - {TABLE_FRAME}:
        transform = locate(frame)
        for stamped in poses:
            stamped.pose = _transformed(transform, stamped.pose)


def _transformed(transform: Transform, pose: Pose) -> Pose:
    """The quaternion keeps its length, so that a malformed one is still refused."""
    shift, p = transform.translation, pose.position
    (u, a), (v, b) = ((np.array([q.x, q.y, q.z]), q.w) for q in (transform.rotation, pose.orientation))
    position = Rotation.from_quat([*u, a]).apply([p.x, p.y, p.z]) + np.array([shift.x, shift.y, shift.z])
    x, y, z = (a * v + b * u + np.cross(u, v)).tolist()
    return Pose(
        position=point_message(position), orientation=Quaternion(x=x, y=y, z=z, w=float(a * b - u @ v))
    )


def _unknown(frame: str, why: str) -> PushError:
    message = f"the frame {frame!r} is unknown: {why}; publish it, or give poses in {TABLE_FRAME!r}"
    return PushError(ErrorCode.INVALID_GOAL, message)
