"""What the tracker learns from the rest of the graph: the object's front, and where the ball is."""

import pytest

from push_bringup.graphs.nodes import NodeSpec
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, Obstacle, Scene
from push_core.scene.editing import changed_scene

PoseWithCovarianceStamped = pytest.importorskip("geometry_msgs.msg").PoseWithCovarianceStamped


@pytest.fixture
def client(start, request):
    nodes, server = ["sim_bridge", "push_server", "dynamics_server"], getattr(request, "param", {})
    return start(only=nodes, use_camera=True, sim={"frame_rate_hz": 15}, server=server)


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


@pytest.mark.parametrize("client", [{"unseen_timeout_s": 3}], indirect=True)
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


def test_a_can_that_only_the_camera_knows_of_is_drawn_and_bars_a_goal_on_it(client, namespace):
    from push_msgs.msg import ObstacleArray
    from visualization_msgs.msg import MarkerArray

    from push_core.ros.conversions import obstacle_message

    drawings, things = client.listen(MarkerArray, "markers"), client.listen(ObstacleArray, "unlisted")
    clutter = client.node.create_publisher(ObstacleArray, "sim_bridge/clutter", 1)
    can = obstacle_message(Obstacle(disc=0.03, height=0.11, pose=(0.2, 0.0, 0.0)))
    with Supervisor([NodeSpec("push_perception", "tracker", {})], namespace):
        client.until(clutter.get_subscription_count)
        clutter.publish(ObstacleArray(obstacles=[can]))
        client.until(lambda: any(m.ns == "unlisted" and m.points for each in drawings for m in each.markers))
        result = client.result(client.goal(0.2, 0.0, 0.0))
        assert (result.error_code, result.pushes) == (ErrorCode.UNREACHABLE, 0)
        assert "the scene does not list: 0.1" in result.error_msg
        clutter.publish(ObstacleArray())
        client.until(lambda: things and not things[-1].obstacles)
        client.assert_reached(client.result(client.goal(0.2, 0.0, 0.0)), (0.2, 0.0, 0.0))
