"""Stopping the rehearsal's arm in mid-motion, in each way that it can be stopped, and timing that."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from push_arm.jointed.kinematics import Chain
from push_arm.jointed.ros.conversions import angles_from
from push_arm.jointed.ros.parameters import RobotParameters
from push_arm.jointed.ros.watchdog import NEWEST
from push_bench.arm.ros.rehearsal import RehearsalOperator
from push_core import Scene
from push_core.ros.conversions import time_from
from push_core.ros.services import ask

FAULTS = ("cancel", "frozen moveit_arm", "reflex", "jam", "connection")
"""The first two strike at speed on the way to a push, and the others while the object moves."""
_FAST_M_S = 0.2
_PUSHED_M = 0.002
_FROZEN_S = 0.6
_ANSWER_S = 30.0


class Saboteur:
    """After `injected`, `stop` holds how soon the controller's goal ended and how far the tip went on."""

    def __init__(self, node: Node, operator: RehearsalOperator, scene: Scene) -> None:
        robot = RobotParameters.for_scene(scene)
        self.stop: dict[str, float] = {}
        self._node = node
        self._operator = operator
        self._chain = Chain(robot.description(scene))
        self._tip, self._tip_s, self._speed_m_s = (0.0, 0.0, 0.0), 0.0, 0.0
        self._struck_at, self._farthest_m = self._tip, 0.0
        self._idle = threading.Event()
        self._clients = {
            "cancel": node.create_client(CancelGoal, "push_to_pose/_action/cancel_goal"),
            "reflex": node.create_client(Trigger, "rehearsal/reflex"),
            **{name: node.create_client(SetBool, f"rehearsal/{name}") for name in ("jam", "connection")},
        }
        node.create_subscription(JointState, robot.joint_states, self._hear_joints, NEWEST)
        goals = f"{robot.controller}/_action/status"
        node.create_subscription(GoalStatusArray, goals, self._hear_goals, qos_profile_action_status_default)

    @contextmanager
    def injected(self, fault: str) -> Iterator[None]:
        """The fault strikes during the block, and its cause is taken away afterwards."""
        truth, is_over = self._operator.truth, threading.Event()
        start, cause = truth.pose_now(), self._cause(fault)
        self.stop = {"goal ended (ms)": math.nan, "tip went on (mm)": math.nan}

        def is_due() -> bool:
            is_pushed = math.dist(truth.pose[:2], start[:2]) > _PUSHED_M
            return not self._idle.is_set() and (
                self._speed_m_s > _FAST_M_S if fault in FAULTS[:2] else is_pushed
            )

        def strike() -> None:
            while not is_due():
                if is_over.wait(0.005):
                    return
            struck_s, self._struck_at, self._farthest_m = time.monotonic(), self._tip, 0.0
            threading.Thread(target=cause, daemon=True).start()
            if self._idle.wait(_ANSWER_S / 10):
                self.stop["goal ended (ms)"] = 1000 * (time.monotonic() - struck_s)
            time.sleep(_FROZEN_S)
            if time.time() - self._tip_s < _FROZEN_S / 2:  # In a reflex the driver reports no joints.
                self.stop["tip went on (mm)"] = 1000 * self._farthest_m

        (thread := threading.Thread(target=strike, daemon=True)).start()
        yield
        is_over.set()
        thread.join()
        if fault in ("jam", "connection"):
            self._call(fault, data=fault == "connection")

    def _cause(self, fault: str) -> Callable[[], None]:
        if fault in self._clients:
            return partial(self._call, fault, **{"jam": {"data": True}}.get(fault, {}))
        pid = self._operator.pid_of("moveit_arm")

        def freeze() -> None:
            os.kill(pid, signal.SIGSTOP)
            time.sleep(_FROZEN_S)
            os.kill(pid, signal.SIGCONT)

        return freeze

    def _call(self, fault: str, **fields: bool) -> None:
        client: Any = self._clients[fault]
        ask(self._node, client, client.srv_type.Request(**fields), _ANSWER_S)

    def _hear_joints(self, state: JointState) -> None:
        if (angles := angles_from(state, self._chain.names)) is not None:
            tip, stamp_s = tuple(self._chain.tips(angles)), time_from(state.header.stamp)
            self._speed_m_s = math.dist(tip, self._tip) / max(stamp_s - self._tip_s, 0.005)
            self._tip, self._tip_s = tip, stamp_s
            self._farthest_m = max(self._farthest_m, math.dist(tip, self._struck_at))

    def _hear_goals(self, goals: GoalStatusArray) -> None:
        is_running = any(goal.status == GoalStatus.STATUS_EXECUTING for goal in goals.status_list)
        (self._idle.clear if is_running else self._idle.set)()
