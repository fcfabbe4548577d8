"""A cancel from outside is a fault, even if the arm had another reason to stop. Nothing is tried after it."""

import threading
import time
from functools import cache
from types import SimpleNamespace

import pytest

from push_arm import Unplannable
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, Scene, TableState
from push_core.waiting import wait_until

DEADLINE_S = 60.0


@pytest.mark.parametrize("case", ["home brakes for a thing", "home is planned", "a push is planned"])
def test_no_other_outcome_hides_a_cancel(namespace, case):
    from action_msgs.srv import CancelGoal

    from push_arm.jointed.ros.positioning import PositioningServers
    from push_arm.ros.client import RemoteExecutor
    from push_arm.ros.server import ExecutePushServer
    from push_core.ros.actions import defer
    from push_core.ros.spinning import spinning_node

    scene, stopped = Scene.example(), threading.Event()

    @cache  # Several ways are planned.
    def cancel_all():
        stopped.clear()
        defer(node, cancels.call_async, CancelGoal.Request())
        assert stopped.wait(DEADLINE_S)

    def refuse(*_, **__):
        cancel_all()
        raise Unplannable("there is no way")

    def brake(_, interrupt, slowly):
        positioning.set_unlisted([Obstacle(disc=0.01, height=0.05, pose=(0.3, 0.2, 0))])
        cancel_all()
        interrupt()

    park = brake if "brakes" in case else refuse
    arm = SimpleNamespace(
        park=park, plan=refuse, stop=stopped.set, tip=lambda: (-0.2, 0.0, 0.2), watch_s=0.02
    )
    with spinning_node(namespace) as node:
        node.now_s = time.time
        positioning = PositioningServers(node, arm, ExecutePushServer(node, scene, arm), ())
        action = "home" if "home" in case else "execute_push"
        cancels = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        executor = RemoteExecutor(node, DEADLINE_S, DEADLINE_S, DEADLINE_S, lambda: True)
        assert wait_until(lambda: cancels.service_is_ready() and executor._home.server_is_ready(), DEADLINE_S)
        push, table = Push((-0.09, 0.0), (-0.05, 0.0)), TableState.of(scene, Pose2D(0, 0, 0))
        with pytest.raises(PushError, match="cancelled") as stop:
            executor.clear_view(lambda: None) if action == "home" else executor.execute(push, table)
    assert stop.value.code is ErrorCode.ARM_FAULT
