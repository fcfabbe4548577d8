"""Poses from outside, through `pose_relay`. The lab's source is played by the test, or by the example."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from push_core import ErrorCode, Scene
from push_core.processes import Child

ROOT = Path(__file__).resolve().parents[3]
TAG = {"position": [0.04, 0.0, 0.07]}
MOCAP = {"frame": "mocap", "position": [1.0, -2.0, -0.7], "orientation": [0.5, 0.5, 0.5, 0.5]}
TARGET = (0.08, 0.03, 0.4)


@pytest.fixture
def start_with(start, tmp_path):
    def start_graph(marker, **settings):
        scene = Scene.example().replace(camera=None, marker={**TAG, **marker})
        (path := tmp_path / "tagged.yaml").write_text(scene.to_yaml())
        return start(scene=path, use_camera=True, **settings), scene

    return start_graph


def tag_in(frame_from_table, scene, truth):
    """The position and the quaternion of the tag."""
    from geometry_msgs.msg import Quaternion

    from push_core.ros.conversions import matrix_from

    matrix = frame_from_table @ matrix_from(truth.pose.position, truth.pose.orientation) @ scene.marker.matrix
    x, y, z, w = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
    return dict(zip("xyz", matrix[:3, 3].tolist(), strict=True)), Quaternion(x=x, y=y, z=z, w=w)


def test_the_manuals_tag_detector_brings_the_object_to_its_goal(start_with, namespace):
    client, _ = start_with({"topic": "tag_pose"}, model="default")
    script = [
        sys.executable,
        ROOT / "examples/tag_detector.py",
        "--ros-args",
        "-r",
        f"__ns:=/{namespace.strip('/')}",
    ]
    detector = Child(list(map(str, script)))
    try:
        client.assert_reached(client.result(client.goal(*TARGET)), TARGET)
    finally:
        detector.stop(5.0)


def test_a_topic_in_the_sources_frame_is_placed_and_each_fault_is_named(start_with):
    from geometry_msgs.msg import Point, PoseWithCovarianceStamped
    from push_msgs.msg import TrackerStatus

    client, scene = start_with({"topic": "tag", "source": MOCAP}, only=["sim_bridge", "pose_relay"])
    client.place(*TARGET)
    client.next_tips(3)
    poses = client.listen(PoseWithCovarianceStamped, "object_pose")
    statuses = client.listen(TrackerStatus, "tracker_status")
    client.until(lambda: any("gives no new pose" in each.error_msg for each in statuses))
    assert not poses, "the simulator must not publish in the marker's place"

    tags, message = (
        client.node.create_publisher(PoseWithCovarianceStamped, "tag", 1),
        PoseWithCovarianceStamped(),
    )
    position, turn = tag_in(np.linalg.inv(scene.marker.source.matrix), scene, client.next_of(client.truths))
    message.header.frame_id, message.pose.pose.orientation = "mocap", turn
    message.pose.pose.position, message.pose.covariance[14] = (
        Point(**position),
        4e-6,
    )  # Its z is the table's x.
    client.node.create_timer(0.05, lambda: tags.publish(message))
    client.until(lambda: poses)
    seen = poses[0].pose
    assert (seen.pose.position.x, seen.pose.position.y) == pytest.approx(TARGET[:2], abs=1e-4)
    assert seen.covariance[0] == pytest.approx(4e-6)

    def until_refused(code, words):
        client.until(lambda: any(each.error_code == code and words in each.error_msg for each in statuses))

    message.pose.pose.position.y *= 1000
    until_refused(ErrorCode.OBJECT_LOST, "publish metres")
    message.pose.pose.position.x = float("nan")
    until_refused(ErrorCode.CAMERA_FAULT, "NaN")
    message.header.frame_id = "elsewhere"
    until_refused(ErrorCode.CAMERA_FAULT, "marker.source")


def test_a_tf_frame_counts_only_while_it_is_published(start_with):
    pytest.importorskip("tf2_ros", reason="needs a full ROS 2")
    from geometry_msgs.msg import PoseStamped, Transform, TransformStamped, Vector3
    from tf2_msgs.msg import TFMessage

    client, scene = start_with({"frame": "tag", "source": MOCAP}, server={"unseen_timeout_s": 20.0})
    tf = client.node.create_publisher(TFMessage, "tf", 100)

    def detect(truth):
        position, turn = tag_in(np.linalg.inv(scene.marker.source.matrix), scene, truth)
        truth.header.frame_id, placed = "mocap", Transform(translation=Vector3(**position), rotation=turn)
        tf.publish(
            TFMessage(
                transforms=[TransformStamped(header=truth.header, child_frame_id="tag", transform=placed)]
            )
        )

    detector = client.node.create_subscription(PoseStamped, "ground_truth/object_pose", detect, 10)
    client.assert_reached(client.result(client.goal(*TARGET)), TARGET)
    client.node.destroy_subscription(detector)
    result = client.result(client.goal(*TARGET))
    assert (result.error_code, result.pushes) == (ErrorCode.OBJECT_LOST, 0)
    assert "TF frame tag gives no new pose" in result.error_msg
