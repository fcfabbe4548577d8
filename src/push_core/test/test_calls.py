"""A `Call` whose messages are lost on the way. Server and client share one node."""

import math
import threading
from types import SimpleNamespace

import pytest

from push_core import ErrorCode
from push_core.waiting import wait_until

pytest.importorskip("push_msgs.action")

from push_msgs.action import Home
from rclpy.action import ActionClient
from rclpy.task import Future

from push_core.ros import actions
from push_core.ros.actions import Call, JobServer
from push_core.ros.spinning import spinning_node

DEADLINE_S = 120


@pytest.fixture
def link(namespace, monkeypatch):
    """A server whose goals last until they are stopped or `finish` is set, and its client."""
    monkeypatch.setattr(actions, "_ASK_AGAIN_S", 0.02)
    jobs, finish = [], threading.Event()

    def work(job):
        jobs.append(job)
        assert wait_until(lambda: finish.is_set() or job.reason, DEADLINE_S)
        return Home.Result(**job.failure(job.reason)) if job.reason else Home.Result()

    with spinning_node(namespace) as node:
        server, client = JobServer(node, Home, "home", work), ActionClient(node, Home, "home")
        assert wait_until(client.server_is_ready, DEADLINE_S)
        yield SimpleNamespace(node=node, client=client, jobs=jobs, finish=finish)
        assert wait_until(server.wind_down, DEADLINE_S)


def lose_first(client, method, is_delivered):
    """The first request of this kind gets no reply, whether or not it reaches the server."""
    send = getattr(client, method)

    def lose(*arguments):
        setattr(client, method, send)
        if is_delivered:
            send(*arguments)
        return Future()

    setattr(client, method, lose)


@pytest.mark.parametrize("method", ["send_goal_async", "_get_result_async"])
def test_the_result_comes_though_a_reply_is_lost(link, method):
    lose_first(link.client, method, is_delivered=True)
    link.finish.set()
    call = Call(link.node, link.client, Home.Goal())
    assert call.ended.wait(DEADLINE_S)
    assert (call.succeeded, len(link.jobs)) == (True, 1)


def test_a_cancel_stops_the_goal_though_the_acceptance_and_the_first_cancel_are_lost(link):
    lose_first(link.client, "send_goal_async", is_delivered=True)
    lose_first(link.client, "_cancel_goal_async", is_delivered=False)
    call = Call(link.node, link.client, Home.Goal())
    assert wait_until(lambda: link.jobs, DEADLINE_S)
    call.cancel()
    assert call.ended.wait(DEADLINE_S)
    assert call.result.error_code == ErrorCode.CANCELED


def test_feedback_is_heard_though_the_server_at_first_denies_the_goal(link, monkeypatch):
    monkeypatch.setattr(actions, "_MAX_DENIALS", math.inf)
    handle, held, heard = link.client._client_handle, [], []

    class SlowGoals:
        def __getattr__(self, name):
            return getattr(handle, name)

        def __enter__(self):
            return handle.__enter__()

        def __exit__(self, *error):
            return handle.__exit__(*error)

        def send_goal_request(self, request):
            held.append(request)
            return -1

        def take_result_response(self, kind):
            while held:
                handle.send_goal_request(held.pop())
            return handle.take_result_response(kind)

    link.client._client_handle = SlowGoals()
    call = Call(link.node, link.client, Home.Goal(), heard.append)
    assert wait_until(lambda: link.jobs, DEADLINE_S)
    assert wait_until(lambda: link.jobs[0].publish_feedback(Home.Feedback()) or heard, DEADLINE_S)
    link.finish.set()
    assert call.ended.wait(DEADLINE_S)


def test_a_goal_that_never_arrives_ends_with_no_result_and_is_not_sent_again(link):
    timers = len(list(link.node.timers))
    lose_first(link.client, "send_goal_async", is_delivered=False)
    call = Call(link.node, link.client, Home.Goal())
    assert call.ended.wait(DEADLINE_S)
    assert (call.result, call.accepted, link.jobs) == (None, False, [])
    assert len(list(link.node.timers)) == timers
