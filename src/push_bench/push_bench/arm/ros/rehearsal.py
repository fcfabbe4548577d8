"""A launched `real.launch.py` and the simulated robot under it, as a benchmark drives them."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from push_controller import Event, PoseGoal
from push_core import Pose2D
from push_core.processes import Child
from push_core.ros.services import ask
from push_core.ros.spinning import spinning_node
from push_core.waiting import wait_until
from push_sim.rehearsal.network import ADDRESS, check_isolated, interfaces_up
from push_sim.ros.truth import TruthListener
from push_tools.ros.arm import clear_fault
from push_tools.ros.client import GoalClient

FAULTS = {"reflex": None, "jam": True, "connection": False}
"""The robot's services, and the value that causes the fault; None if it has no switch."""
_UNDER_WAY_M = 0.004
_ANSWER_S = 30.0
_APPROACH_S = 120.0
_EXIT_S = 20.0


class Rehearsal:
    def __init__(self, node: Node, launch: Child) -> None:
        self._node = node
        self._launch = launch
        self._truth = TruthListener(node, self._check)
        self._client = GoalClient(node, self._check)
        self._client.await_graph()
        self.recover()  # It answers once the controller holds the arm.

    def true_pose(self) -> Pose2D:
        return self._truth.pose_now()

    def send(self, goal: PoseGoal) -> Event:
        return self._client.send(goal, None, lambda event: None, _ANSWER_S)

    def recover(self) -> None:
        clear_fault(self._node)

    @contextmanager
    def suffering(self, fault: str) -> Iterator[None]:
        """The fault strikes once the object moves, and its cause is taken away after the block."""
        start, value = self.true_pose(), FAULTS[fault]

        def strike() -> None:
            if wait_until(lambda: math.dist(self._truth.pose[:2], start[:2]) > _UNDER_WAY_M, _APPROACH_S):
                self._set(fault, value)

        (thread := threading.Thread(target=strike, daemon=True)).start()
        yield
        thread.join()
        if value is not None:
            self._set(fault, not value)

    def _set(self, service: str, value: bool | None) -> None:
        kind, fields = (Trigger, {}) if value is None else (SetBool, {"data": value})
        client = self._node.create_client(kind, f"rehearsal/{service}")
        ask(self._node, client, kind.Request(**fields), _ANSWER_S, self._check)

    def _check(self) -> None:
        if self._launch.has_exited():
            raise ChildProcessError("real.launch.py has ended; its output above says why")


@contextmanager
def launched(scene: str) -> Iterator[Rehearsal]:
    check_isolated(interfaces_up())
    arguments = [f"scene:={scene}", f"robot_ip:={ADDRESS}", "camera:=topics", "confirm:=false"]
    with ExitStack() as stack:
        command = ["ros2", "launch", "push_bringup", "real.launch.py", *arguments, "launch_rviz:=false"]
        launch = Child(command, signal.SIGINT)
        stack.callback(launch.stop, _EXIT_S)
        yield Rehearsal(stack.enter_context(spinning_node("")), launch)
