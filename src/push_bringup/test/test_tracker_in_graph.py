"""What the tracker learns from the rest of the graph: the object's front, and where the ball is."""

import pytest

from push_bringup.graphs.nodes import NodeSpec
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, Scene
from push_core.scene.editing import changed_scene

PoseWithCovarianceStamped = pytest.importorskip("geometry_msgs.msg").PoseWithCovarianceStamped


@pytest.fixture
def client(start):
    return start(
        only=["sim_bridge", "push_server", "dynamics_server"], use_camera=True, sim={"frame_rate_hz": 15}
    )


def test_a_restarted_tracker_keeps_the_front_of_a_half_turned_box(client, namespace):
    from push_core.ros.conversions import pose_from

    tracker = [NodeSpec("push_perception", "tracker", {})]
    poses = client.listen(PoseWithCovarianceStamped, "last_object_pose")
    with Supervisor(tracker, namespace):
        for yaw in (0.0, 1.0, 2.0, 3.0):
            client.place(0.0, 0.0, yaw)
            client.until(lambda yaw=yaw: poses and abs(pose_from(poses[-1].pose.pose).yaw - yaw) < 0.05)
    with Supervisor(tracker, namespace):
        count = len(poses)
        client.until(lambda: len(poses) > count + 10)
        client.assert_reached(client.result(client.goal(0.03, 0.0, 3.0)), (0.03, 0.0, 3.0))


def test_a_camera_that_has_slid_ends_the_goal(client, namespace, tmp_path):
    from push_msgs.msg import TrackerStatus

    believed = changed_scene(Scene.example(), {"camera": {"position": [0.004, -0.5, 0.8]}})
    (path := tmp_path / "scene.yaml").write_text(believed.to_yaml())
    statuses = client.listen(TrackerStatus, "tracker_status")
    with Supervisor([NodeSpec("push_perception", "tracker", {"scene": str(path)})], namespace):
        client.until(lambda: statuses and not statuses[-1].error_code)
        client.result(client.goal(0.0, -0.03, 0.0))  # The push leaves the ball behind the object.
        client.until(lambda: "from where the arm holds it" in statuses[-1].error_msg)
        result = client.result(client.goal(0.05, 0.0, 0.0))
    assert (result.error_code, "calibrate again" in result.error_msg) == (ErrorCode.CAMERA_FAULT, True)
