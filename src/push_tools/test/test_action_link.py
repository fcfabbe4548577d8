"""The commands as clients of servers that answer badly."""

import threading

import pytest

from push_controller import PoseGoal
from push_core import ErrorCode, Pose2D
from push_core.waiting import wait_until

pytest.importorskip("push_msgs.action")

from push_msgs.action import Home, PushToPose
from rclpy.action import ActionClient
from rclpy.task import Future
from std_srvs.srv import Trigger

from push_core.ros.actions import JobServer
from push_core.ros.spinning import spinning_node
from push_tools.ros import action_link, arm
from push_tools.ros.arm import confirm_push, go_home
from push_tools.ros.client import GoalClient

DEADLINE_S = 120


def test_a_client_gives_up_on_a_silent_server_and_leaves_it_a_cancel(namespace, monkeypatch):
    stopped = threading.Event()

    def fall_silent(job):
        job.on_stop = stopped.set
        monkeypatch.setattr(action_link.Deadline, "has_passed", lambda self: True)
        for timer in node.timers:
            timer.cancel()
        stopped.wait(DEADLINE_S)
        return PushToPose.Result(error_code=int(ErrorCode.CANCELED))

    with spinning_node(namespace) as node:
        server = JobServer(node, PushToPose, "push_to_pose", fall_silent)
        with pytest.raises(TimeoutError, match="has been silent"):
            GoalClient(node).send(PoseGoal(Pose2D(0.1, 0.0, 0.0)), None, print, DEADLINE_S)
        assert stopped.wait(DEADLINE_S)
        assert wait_until(server.wind_down, DEADLINE_S)


def test_a_push_is_confirmed_once_and_only_when_the_server_can_be_heard(namespace, monkeypatch):
    asked = []

    def confirm(request, _):
        asked.append(request)
        return Trigger.Response(success=True, message="Confirmed")

    with spinning_node(namespace) as node:
        node.create_service(Trigger, "confirm", confirm)
        JobServer(node, PushToPose, "push_to_pose", print)
        (heartbeat,) = node.timers
        heartbeat.cancel()
        monkeypatch.setattr(arm, "_ANSWER_S", 0.5)
        with pytest.raises(TimeoutError):
            confirm_push(node)
        assert not asked

        heartbeat.reset()
        monkeypatch.setattr(arm, "_ANSWER_S", DEADLINE_S)
        assert (confirm_push(node), len(asked)) == ("Confirmed", 1)


def test_the_arm_goes_home_once_though_the_acceptance_is_lost(namespace, monkeypatch):
    send, jobs = ActionClient.send_goal_async, []

    def lose_acceptance(*arguments):
        send(*arguments)
        return Future()

    def park(job):
        jobs.append(job)
        return Home.Result()

    monkeypatch.setattr(ActionClient, "send_goal_async", lose_acceptance)
    with spinning_node(namespace) as node:
        server = JobServer(node, Home, "home", park)
        go_home(node)
        assert len(jobs) == 1
        assert wait_until(server.wind_down, DEADLINE_S)
