"""The graph that `push up` starts, with its camera, and what it shows."""

import numpy as np
import pytest

from push_core import ErrorCode, Obstacle, Scene

pytest.importorskip("push_msgs.action")

from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from push_msgs.msg import PushEvent, TrackerStatus
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

TARGET = (0.15, 0.05, 0.5)


@pytest.fixture(scope="module")
def graph(start_shared):
    return start_shared(model=None, use_camera=True, sim={"frame_rate_hz": 15})


@pytest.fixture
def client(graph):
    graph.reset()
    return graph


def seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9


def test_the_default_graph_reaches_a_goal_by_camera_and_tells_the_whole_story(client):
    status, result = client.outcome(client.send(client.goal(*TARGET)))
    assert status == GoalStatus.STATUS_SUCCEEDED
    client.assert_reached(result, TARGET)
    assert result.final_pose.header.frame_id == "table"
    assert result.final_pose.pose.position.x == pytest.approx(TARGET[0], abs=0.003)
    assert {each.phase for each in client.feedback} == {"observing", "planning", "pushing"}

    client.until(lambda: client.scenes and client.events[-1].phase == "done")
    done = client.events[-1]
    assert Scene.parse(client.scenes[0].data) == Scene.parse(done.scene) == Scene.example()
    assert (done.version, done.preset, done.pushes) == (PushEvent.VERSION, "default", result.pushes)
    assert (done.position_tolerance, done.max_pushes) == (0.003, 100)
    assert done.model_identity
    pushes = [event for event in client.events if event.phase == "planning" and event.has_execution]
    assert len(pushes) == result.pushes > 0
    for event in pushes:
        assert min(map(seconds, event.frame_stamps)) > seconds(event.ended)
        assert len(event.frame_stamps) > 1
        assert 0 < event.covariance[0] < 0.003**2
        assert event.measured.end_x == pytest.approx(event.planned.end_x, abs=1e-4)
        assert len(event.cost_names) == len(event.cost_shares) > 0


def test_rvizs_config_fits_the_graph(client, check_displays):
    check_displays(client, unless={"RobotModel", "Image"})  # Only a launch file starts their publishers.


def test_a_new_obstacle_reaches_the_simulator_the_cloud_and_the_markers(client):
    clouds, arrays = client.listen(PointCloud2, "cloud"), client.listen(MarkerArray, "markers")
    moving = client.listen(MarkerArray, "object_markers")
    statuses = client.listen(TrackerStatus, "tracker_status")
    reports = client.listen(DiagnosticArray, "/diagnostics")
    # The object's twin, which a tracker that had not heard of it could take for the object.
    client.set_obstacles(Obstacle(box=(0.12, 0.1), pose=(-0.25, 0.0, 0.0), height=0.07))

    def twin_is_seen():
        x, _, z = np.frombuffer(clouds[-1].data, "<f4").reshape(-1, 3).T
        return np.count_nonzero((np.abs(x + 0.25) < 0.05) & (np.abs(z - 0.07) < 0.01)) > 100

    def drawn(name):
        markers = [marker for each in arrays + moving for marker in each.markers if marker.ns == name]
        return markers[-1] if markers and markers[-1].action == Marker.ADD else None

    client.until(lambda: clouds and twin_is_seen() and drawn("obstacles") and drawn("object"))
    assert {point.x for point in drawn("obstacles").points} == {-0.31, -0.19}
    assert client.result(client.goal(0.71, 0.0, 0.0)).error_code == ErrorCode.UNREACHABLE
    client.until(lambda: drawn("status").text.startswith("UNREACHABLE"))

    def healthy():
        return {
            s.name.split("/")[-1] for each in reports for s in each.status if s.level == DiagnosticStatus.OK
        }

    client.until(lambda: {"tracker: camera", "push_server: object", "push_server: obstacles"} <= healthy())
    client.call(Trigger, "sim_bridge/remove_object")
    client.until(lambda: statuses[-1].error_code == ErrorCode.OBJECT_LOST)
    client.set_obstacles()
    client.until(lambda: not drawn("obstacles"))
