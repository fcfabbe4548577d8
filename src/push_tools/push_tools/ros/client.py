"""The commands' own node: it sends goals and watches a graph."""

import math
from collections.abc import Callable
from typing import Any

from push_msgs.action import ExecutePush, FollowPath, PushToPose
from push_msgs.msg import TrackerStatus
from push_msgs.srv import Rollout
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from push_controller import PathGoal, PoseGoal
from push_controller.execution.loop import Event, Phase
from push_core import ErrorCode, Estimate, Pose2D
from push_core.ros.actions import Call, defer
from push_core.ros.conversions import pose_from, stamped_message
from push_core.ros.heartbeat import Heartbeats
from push_core.waiting import Deadline, Interrupt, wait_until

_START_UP_S = 180.0  # A first start compiles kernels.
_SETTLING_FRAMES = 300  # Images may come before their camera_info. A fault that lasts is a goal's to name.
_ANSWER_S = 10.0
_POLL_S = 0.1
_CANCEL_FLUSH_S = 0.3  # For a server that is frozen to find the cancel when it wakes.


class GoalClient:
    """Every wait ends with whatever `interrupt` raises, such as the death of a node."""

    def __init__(self, node: Node, interrupt: Interrupt = lambda: None) -> None:
        self._node = node
        self._interrupt = interrupt
        self.was_interrupted = False
        self._clients: dict[str, tuple[ActionClient, Heartbeats]] = {}

    def await_graph(self) -> None:
        """Wait until every part of a graph that has just been started is at work."""
        node = self._node
        codes: list[int] = []

        def note(frame: TrackerStatus) -> None:
            codes.append(frame.error_code)

        status = node.create_subscription(TrackerStatus, "tracker_status", note, qos_profile_sensor_data)
        arm, rollout = ActionClient(node, ExecutePush, "execute_push"), node.create_client(Rollout, "rollout")
        parts: dict[str, Callable[[], bool]] = {
            "push_to_pose": self._client(PushToPose, "push_to_pose")[0].server_is_ready,
            "execute_push": arm.server_is_ready,
            "rollout": rollout.service_is_ready,
            "tracker_status": lambda: ErrorCode.NONE in codes or len(codes) > _SETTLING_FRAMES,
        }
        for name, is_ready in parts.items():
            if not wait_until(is_ready, _START_UP_S, self._interrupt):
                raise TimeoutError(f"{name} has not appeared within {_START_UP_S:g} s")
        defer(node, node.destroy_subscription, status)
        defer(node, node.destroy_client, rollout)
        defer(node, arm.destroy)

    def send(
        self,
        goal: PoseGoal | PathGoal,
        max_pushes: int | None,
        on_event: Callable[[Event], None],
        wait_s: float,
    ) -> Event:
        """Send a goal and return its `DONE` event. Ctrl-C cancels the goal, and the result still comes."""
        action, name, request = _request(goal, max_pushes)
        (client, heartbeats), name = self._client(action, name), self._node.resolve_topic_name(name)
        servers = heartbeats.live_servers
        if not wait_until(lambda: client.server_is_ready() and servers() == 1, wait_s, self._interrupt):
            if servers() > 1:
                raise ConnectionError(f"several nodes serve {name}; give each graph a namespace")
            raise TimeoutError(f"nothing serves {name}; run `push up`, with the same ROS_DOMAIN_ID")
        call = Call(
            self._node, client, request, lambda now: on_event(_event(Phase(now.phase), now.pose, now))
        )
        try:
            self._follow(client, heartbeats, call, name)
        except KeyboardInterrupt:
            self.was_interrupted = True
            call.cancel()
            if not call.ended.wait(_ANSWER_S):
                raise TimeoutError(f"{name} has not confirmed the cancel; the arm may be moving") from None
        finally:
            call.cancel()
            call.ended.wait(_CANCEL_FLUSH_S)
        return _outcome(call)

    def _client(self, action: Any, name: str) -> tuple[ActionClient, Heartbeats]:
        """One for all goals, since every client hears the feedback of each."""
        if name not in self._clients:
            self._clients[name] = ActionClient(self._node, action, name), Heartbeats(self._node, name)
        return self._clients[name]

    def _follow(self, client: ActionClient, heartbeats: Heartbeats, call: Call, name: str) -> None:
        """A goal has no time limit of its own, as the server bounds each of its steps."""
        silence = Deadline(_ANSWER_S)
        while not call.ended.wait(_POLL_S):
            self._interrupt()
            if heartbeats.is_served(call.goal_id) or not call.accepted:
                silence.restart()
            elif silence.has_passed():
                raise TimeoutError(f"{name} has been silent for {_ANSWER_S:g} s, and the goal has no result")
            if not call.accepted and call.silence_s > _ANSWER_S:
                raise TimeoutError(
                    f"{name} has not answered within {_ANSWER_S:g} s; it may yet take the goal"
                )
            if not client.server_is_ready() and not call.ended.wait(1.0):
                raise ConnectionError(f"the server of {name} has gone, and the goal has no result")


def _request(goal: PoseGoal | PathGoal, max_pushes: int | None) -> tuple[Any, str, Any]:
    """The action that serves a goal, its name, and the goal as its message."""
    shared = {
        "position_tolerance": goal.position_tolerance_m,
        "yaw_tolerance": goal.yaw_tolerance_rad,
        "max_pushes": max_pushes or 0,
    }
    if isinstance(goal, PoseGoal):
        yaw = {"ignore_yaw": goal.ignore_yaw, "any_symmetric_yaw": goal.any_symmetric_yaw}
        target = stamped_message(Estimate(goal.target))
        return PushToPose, "push_to_pose", PushToPose.Goal(target=target, **yaw, **shared)
    request = FollowPath.Goal(**shared)
    request.orientations = (
        request.ORIENTATIONS_FOLLOWED if goal.path.has_yaw else request.ORIENTATIONS_IGNORED
    )
    request.path.poses = [stamped_message(Estimate(Pose2D.of([*row, 0.0][:3]))) for row in goal.waypoints]
    return FollowPath, "follow_path", request


def _outcome(call: Call) -> Event:
    if (result := call.result) is None:
        return Event(Phase.DONE, error_code=ErrorCode.CANCELED, error_msg="the goal was never started")
    if result.error_code == ErrorCode.NONE and not call.succeeded:
        raise ConnectionError("the server gave up the goal without a reason")
    code = ErrorCode(result.error_code)
    return _event(Phase.DONE, result.final_pose, result, error_code=code, error_msg=result.error_msg)


def _event(phase: Phase, stamped: Any, progress: Any, **outcome: Any) -> Event:
    pose = pose_from(stamped.pose)
    estimate = None if math.isnan(pose.x) else Estimate(pose)
    return Event(phase, progress.pushes, estimate, progress.position_error, progress.yaw_error, **outcome)
