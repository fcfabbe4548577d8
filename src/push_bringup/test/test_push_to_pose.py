"""The action, from the outside."""

import math

import pytest

from push_core import ErrorCode, Scene

pytest.importorskip("push_msgs.action")

from action_msgs.msg import GoalStatus
from push_msgs.action import PushToPose
from push_msgs.msg import PushEvent
from push_msgs.srv import PlaceObject
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

TARGET = (0.15, 0.05, 0.5)


def seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9


def assert_reached(client, result, target):
    assert (result.error_code, result.error_msg) == (ErrorCode.NONE, "")
    distance_m, angle_rad = client.true_errors(*target)
    assert distance_m <= 0.003
    assert angle_rad <= math.radians(2)


def test_the_results_constants_are_the_error_codes():
    assert {code.name: getattr(PushToPose.Result, code.name) for code in ErrorCode} == ErrorCode.__members__


def test_the_default_graph_reaches_a_goal_by_camera_and_tells_the_whole_story(start):
    client = start(model=None, use_camera=True)
    scenes = client.listen(String, "scene", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    status, result = client.outcome(client.send(client.goal(*TARGET)))
    assert status == GoalStatus.STATUS_SUCCEEDED
    assert_reached(client, result, TARGET)
    assert result.final_pose.header.frame_id == "table"
    assert result.final_pose.pose.position.x == pytest.approx(TARGET[0], abs=0.003)
    assert {each.phase for each in client.feedback} == {"observing", "planning", "pushing"}

    client.until(lambda: scenes and client.events[-1].phase == "done")
    done = client.events[-1]
    assert Scene.parse(scenes[0].data) == Scene.parse(done.scene) == Scene.example()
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


def test_a_bad_goal_says_why_moves_nothing_and_leaves_a_running_goal_alone(start):
    client = start(speed=5)
    no_turn, elsewhere, tilted = (client.goal(*TARGET) for _ in range(3))
    no_turn.target.pose.orientation.z = no_turn.target.pose.orientation.w = 0.0
    elsewhere.target.header.frame_id = "map"
    tilted.target.pose.orientation.x, tilted.target.pose.orientation.z = math.sin(0.25), 0.0
    bad = [
        (client.goal(0.71, 0.0, 0.0), ErrorCode.UNREACHABLE, "table"),
        (client.goal(math.nan, 0.0, 0.0), ErrorCode.INVALID_GOAL, "NaN"),
        (no_turn, ErrorCode.INVALID_GOAL, "quaternion"),
        (elsewhere, ErrorCode.INVALID_GOAL, "'map'"),
        (tilted, ErrorCode.INVALID_GOAL, "tilted"),
        (client.goal(*TARGET, position_tolerance=-0.01), ErrorCode.INVALID_GOAL, "tolerance"),
    ]

    def send_all():
        for goal, code, word in bad:
            status, result = client.outcome(client.send(goal))
            assert (status, result.error_code, result.pushes) == (GoalStatus.STATUS_ABORTED, code, 0)
            assert word in result.error_msg

    parked = client.next_tips(1)[0]
    send_all()
    assert set(client.next_tips(5)) == {parked}

    running = client.send(client.goal(*TARGET))
    client.until_the_tip_moves()
    send_all()
    assert_reached(client, client.outcome(running)[1], TARGET)


def test_cancel_stops_the_tip_in_the_middle_of_a_push(start):
    client = start(speed=0.2)
    handle = client.send(client.goal(*TARGET))
    client.until_the_tip_moves()
    assert client.wait(handle.cancel_goal_async()).goals_canceling
    status, result = client.outcome(handle)
    assert (status, result.error_code, result.pushes) == (GoalStatus.STATUS_CANCELED, ErrorCode.CANCELED, 0)
    assert client.tip_is_still()
    assert client.true_errors(0, 0, 0)[0] < 1e-4

    handle = client.send(client.goal(*TARGET))
    client.until_the_tip_moves()
    client.graph.processes.pop("push_server").terminate()
    result = client.outcome(handle)[1]
    assert (result.error_code, result.error_msg) == (ErrorCode.CANCELED, "push_server is shutting down")
    assert client.tip_is_still()


def test_a_new_goal_preempts_the_running_one_and_a_push_limit_holds(start):
    client = start(speed=5)
    first = client.send(client.goal(-0.25, 0.1, -1.0))
    client.until_the_tip_moves()
    second = client.send(client.goal(*TARGET))
    status, result = client.outcome(first)
    assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, ErrorCode.PREEMPTED)
    assert_reached(client, client.outcome(second)[1], TARGET)

    result = client.result(client.goal(-0.2, 0.0, 0.0, max_pushes=1))
    assert (result.error_code, result.pushes) == (ErrorCode.PUSH_LIMIT, 1)


def test_losing_sight_ends_the_goal_with_no_further_push(start):
    client = start(use_camera=True, speed=0.05, server={"unseen_timeout_s": 1})

    def ends_with(code, handle):
        result = client.outcome(handle)[1]
        assert (result.error_code, result.pushes) == (code, 0), result.error_msg
        assert client.tip_is_still()

    handle = client.send(client.goal(*TARGET))
    client.until_the_tip_moves()
    too_fine = client.result(client.goal(*TARGET, position_tolerance=1e-5))  # It must not preempt.
    assert (too_fine.error_code, "the finest is" in too_fine.error_msg) == (ErrorCode.INVALID_GOAL, True)
    client.call(SetBool, "sim_bridge/cover_camera", data=True)
    ends_with(ErrorCode.CAMERA_FAULT, handle)

    stopped = client.next_tips(1)[0]
    client.call(Trigger, "sim_bridge/remove_object")
    client.call(SetBool, "sim_bridge/cover_camera", data=False)
    client.next_tips(15)
    ends_with(ErrorCode.OBJECT_LOST, client.send(client.goal(*TARGET)))
    assert client.next_tips(1)[0] == stopped

    pose = PlaceObject.Request().pose
    pose.x, pose.y, pose.yaw = moved = (-0.2, -0.1, 0.3)
    assert client.call(PlaceObject, "sim_bridge/place_object", pose=pose).success
    assert_reached(client, client.result(client.goal(*moved)), moved)


def test_an_unsupported_object_and_a_missing_model_are_named(start, tmp_path):
    scene = tmp_path / "crate.yaml"
    scene.write_text(
        "table: {size: [3, 3]}\nobject: {box: [0.9, 0.8], height: 0.1}\npusher: {radius: 0.0125}"
    )
    client = start(
        only=["dynamics_server", "push_server"], scene=scene, model=None, server={"dynamics_timeout_s": 3}
    )
    assert client.result(client.goal(*TARGET)).error_code == ErrorCode.UNSUPPORTED_OBJECT

    dynamics = client.graph.processes.pop("dynamics_server")
    dynamics.terminate()
    assert dynamics.wait(60) == 0
    result = client.result(client.goal(*TARGET))
    assert result.error_code == ErrorCode.DYNAMICS_UNAVAILABLE
    assert "describe_model" in result.error_msg
