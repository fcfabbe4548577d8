"""Goals in other frames than `table`."""

import math
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from push_core import ErrorCode, PushError

pytest.importorskip("push_msgs.action")

from geometry_msgs.msg import PoseStamped, Quaternion, Transform, TransformStamped, Vector3
from push_msgs.action import FollowPath, PushToPose
from rclpy.executors import SingleThreadedExecutor

from push_controller.ros import frames, requests
from push_core.ros.spinning import spinning_node

HALF = math.sqrt(0.5)
FRAMES = {
    "base": Transform(translation=Vector3(y=-0.5, z=0.02), rotation=Quaternion(z=HALF, w=HALF)),
    "camera": Transform(translation=Vector3(z=0.8), rotation=Quaternion(x=1.0, w=0.0)),
}


def at(x, y, /, z=0.0, frame="", **turn):
    stamped = PoseStamped()
    stamped.header.frame_id, stamped.pose.orientation = frame, Quaternion(**turn)
    stamped.pose.position.x, stamped.pose.position.y, stamped.pose.position.z = x, y, z
    return stamped


def goal_of(request, locate=FRAMES.__getitem__):
    frames.move_to_table_frame(request, locate)
    return requests.goal_from(request)


def test_a_pose_is_taken_into_the_table_frame_and_must_lie_flat_there():
    assert goal_of(PushToPose.Goal(target=at(0.6, 0.1, frame="base"))).target == pytest.approx(
        (-0.1, 0.1, math.pi / 2)
    )
    flat = at(0.1, 0.2, 0.8, "camera", x=1.0, w=0.0)
    assert goal_of(PushToPose.Goal(target=flat)).target == pytest.approx((0.1, -0.2, 0))
    for target, word in [
        (at(0.0, 0.0, 0.8, "camera"), "tilted"),
        (at(0.6, 0.0, frame="base", w=0.0), "length"),
    ]:
        with pytest.raises(PushError, match=word):
            goal_of(PushToPose.Goal(target=target))


def test_a_path_with_no_orientations_gains_none_and_has_one_frame():
    request = FollowPath.Goal()
    request.path.header.frame_id = "base"
    request.path.poses = [at(0.5, 0.0), at(0.7, 0.1, frame="base")]
    assert goal_of(request).waypoints == pytest.approx(np.array([[0, 0], [-0.1, 0.2]]))
    request.path.poses[1].header.frame_id = "camera"
    with pytest.raises(PushError, match="use one frame"):
        goal_of(request)


def test_a_goal_that_is_cancelled_before_tf_is_heard_leaves_the_node_spinning(namespace, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2_ros", tf2_ros := Mock())
    cancelled = Mock(side_effect=PushError(ErrorCode.CANCELED, "the goal was cancelled"))
    with spinning_node(namespace):
        executor = SingleThreadedExecutor()
        with pytest.raises(PushError, match="cancelled"):
            frames.look_up(Mock(executor=executor), cancelled, "base")
        for _ in range(5):
            executor.spin_once(0)
    tf2_ros.TransformListener.return_value.unregister.assert_called_once()


def test_frames_come_from_tf(namespace, monkeypatch):
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs a full ROS 2")
    with spinning_node(namespace) as node:
        link = TransformStamped(child_frame_id="base", transform=FRAMES["base"])
        link.header.frame_id = "table"
        tf2_ros.StaticTransformBroadcaster(node).sendTransform(link)
        monkeypatch.setattr(frames, "_LOOK_UP_S", 120.0)
        assert frames.look_up(node, lambda: None, "base").translation.y == pytest.approx(-0.5)
        monkeypatch.setattr(frames, "_LOOK_UP_S", 0.1)
        with pytest.raises(PushError, match="INVALID_GOAL: the frame 'map' is unknown"):
            frames.look_up(node, lambda: None, "map")
