"""Goals that end early. Each test leaves its graph unfit for another."""

import pytest

from push_core import ErrorCode

pytest.importorskip("push_msgs.action")

from action_msgs.msg import GoalStatus
from push_msgs.msg import TrackerStatus
from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import SetBool, Trigger

TARGET = (0.15, 0.05, 0.5)
CRAWL = 0.05
"""A speed at which the tip moves in every few frames, but needs half a minute to reach the object."""


def test_cancel_stops_the_tip_in_the_middle_of_a_push(start):
    client = start(speed=CRAWL)
    handle = client.send(client.goal(*TARGET))
    client.until_the_tip_moves()
    assert client.wait(handle.cancel_goal_async()).goals_canceling
    status, result = client.outcome(handle)
    assert (status, result.error_code, result.pushes) == (GoalStatus.STATUS_CANCELED, ErrorCode.CANCELED, 0)
    assert client.tip_is_still()
    assert client.true_errors(0, 0, 0)[0] < 1e-4

    handle = client.send(client.goal(*TARGET))
    client.until_the_tip_moves()
    asked = handle.get_result_async()
    client.graph.processes.pop("push_server").terminate()
    result = client.wait(asked).result
    assert (result.error_code, result.error_msg) == (ErrorCode.CANCELED, "push_server is shutting down")
    assert client.tip_is_still()


def test_losing_sight_ends_the_goal_with_no_further_push(start):
    client = start(use_camera=True, speed=CRAWL, server={"unseen_timeout_s": 1}, sim={"frame_rate_hz": 15})

    statuses = client.listen(TrackerStatus, "tracker_status", qos_profile_sensor_data)

    def until_the_tracker_says(code):
        """Each fault comes in as a frame, which the tracker may take any time to reach."""
        client.until(lambda: [status.error_code for status in statuses[-3:]] == [code] * 3)

    def ends_with(code, handle):
        result = client.outcome(handle)[1]
        assert (result.error_code, result.pushes) == (code, 0), result.error_msg
        assert client.tip_is_still()

    until_the_tracker_says(ErrorCode.NONE)
    handle = client.send(client.goal(*TARGET))
    client.until_the_tip_moves()
    too_fine = client.result(client.goal(*TARGET, position_tolerance=1e-5))  # It must not preempt.
    assert (too_fine.error_code, "the finest is" in too_fine.error_msg) == (ErrorCode.INVALID_GOAL, True)
    client.call(SetBool, "sim_bridge/cover_camera", data=True)
    ends_with(ErrorCode.CAMERA_FAULT, handle)

    stopped = client.next_tips(1)[0]
    client.call(Trigger, "sim_bridge/remove_object")
    client.call(SetBool, "sim_bridge/cover_camera", data=False)
    until_the_tracker_says(ErrorCode.OBJECT_LOST)
    ends_with(ErrorCode.OBJECT_LOST, client.send(client.goal(*TARGET)))
    assert client.next_tips(1)[0] == stopped

    moved = (-0.2, -0.1, 0.3)
    client.place(*moved)
    until_the_tracker_says(ErrorCode.NONE)
    client.assert_reached(client.result(client.goal(*moved)), moved)


def test_an_unsupported_object_is_named(start, tmp_path):
    scene = tmp_path / "crate.yaml"
    scene.write_text(
        "table: {size: [3, 3]}\nobject: {box: [0.9, 0.8], height: 0.1}\npusher: {radius: 0.0125}"
    )
    client = start(only=["dynamics_server", "push_server"], scene=scene, model=None)
    assert client.result(client.goal(*TARGET)).error_code == ErrorCode.UNSUPPORTED_OBJECT

    dynamics = client.graph.processes.pop("dynamics_server")
    dynamics.terminate()
    assert dynamics.wait(60) == 0


def test_a_missing_model_is_named(start):
    client = start(only=["push_server"], server={"dynamics_timeout_s": 0.1})
    result = client.result(client.goal(*TARGET))
    assert result.error_code == ErrorCode.DYNAMICS_UNAVAILABLE
    assert "describe_model" in result.error_msg
