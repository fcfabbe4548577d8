"""The commands' own node: it sends goals and watches a graph."""

import math
from collections.abc import Callable
from typing import Any

from push_msgs.action import Arrange, ExecutePush, FollowPath, PushToPose
from push_msgs.msg import ObjectGoal, TrackerStatus
from push_msgs.srv import Rollout
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String

from push_controller import ObjectState, PathGoal, PoseGoal
from push_controller.arranging.progress import Arrangement
from push_controller.execution.loop import Event, Phase
from push_core import ErrorCode, Estimate, InputError, Pose2D, Scene
from push_core.ros.actions import Call, defer
from push_core.ros.conversions import planar_from, pose_from, stamped_message
from push_core.ros.node import LATCHED
from push_core.waiting import Interrupt, remedy_for_silence, wait_until
from push_tools.ros.action_link import ActionLink

_START_UP_S = 180.0  # A first start compiles kernels.
_AT_WORK = {ErrorCode.NONE, ErrorCode.OBJECT_LOST}
_SETTLING_FRAMES = 300  # Images may come before their camera_info. A fault that lasts is a goal's to name.


class GoalClient:
    """Every wait ends with whatever `interrupt` raises, such as the death of a node."""

    def __init__(self, node: Node, interrupt: Interrupt = lambda: None) -> None:
        self._node = node
        self._interrupt = interrupt
        self._links: dict[str, ActionLink] = {}

    @property
    def was_interrupted(self) -> bool:
        """Whether Ctrl-C has cancelled a goal."""
        return any(link.was_interrupted for link in self._links.values())

    def await_graph(self) -> None:
        """Wait until every part of a graph that has just been started is at work."""
        node = self._node
        codes: list[int] = []

        def note(frame: TrackerStatus) -> None:
            codes.append(frame.error_code)

        status = node.create_subscription(TrackerStatus, "tracker_status", note, qos_profile_sensor_data)
        arm, rollout = ActionClient(node, ExecutePush, "execute_push"), node.create_client(Rollout, "rollout")
        parts: dict[str, Callable[[], bool]] = {
            "push_to_pose": self._link(PushToPose, "push_to_pose").client.server_is_ready,
            "execute_push": arm.server_is_ready,
            "rollout": rollout.service_is_ready,
            "tracker_status": lambda: not _AT_WORK.isdisjoint(codes) or len(codes) > _SETTLING_FRAMES,
        }
        for name, is_ready in parts.items():
            if not wait_until(is_ready, _START_UP_S, self._interrupt):
                raise TimeoutError(f"{name} has not appeared within {_START_UP_S:g} s")
        defer(node, node.destroy_subscription, status)
        defer(node, node.destroy_client, rollout)
        defer(node, arm.destroy)

    def scene(self, wait_s: float) -> Scene:
        """The graph's live scene."""
        heard: list[String] = []
        self._node.create_subscription(String, "scene", heard.append, LATCHED)
        if not wait_until(lambda: bool(heard), wait_s, self._interrupt):
            name = self._node.resolve_topic_name("scene")
            remedy = remedy_for_silence("run `push up`, with the same ROS_DOMAIN_ID")
            raise TimeoutError(f"nothing publishes {name}; {remedy}")
        return Scene.parse(heard[-1].data)

    def send(
        self,
        goal: PoseGoal | PathGoal | Arrangement,
        max_pushes: int | None,
        on_event: Callable[[Event], None],
        wait_s: float,
    ) -> Event:
        """Send a goal and return its `DONE` event. Ctrl-C cancels the goal, and the result still comes."""
        action, name, request = _request(goal, max_pushes)
        link = self._link(action, name)
        call = link.run(request, wait_s, lambda now: on_event(_event(Phase(now.phase), now)))
        return _outcome(call)

    def _link(self, action: Any, name: str) -> ActionLink:
        """One link serves all goals of an action, since every client hears the feedback of each."""
        if name not in self._links:
            remedy = "run `push up`, with the same ROS_DOMAIN_ID"
            self._links[name] = ActionLink(self._node, action, name, remedy, self._interrupt)
        return self._links[name]


def _request(goal: PoseGoal | PathGoal | Arrangement, max_pushes: int | None) -> tuple[Any, str, Any]:
    """The action that serves a goal, its name, and the goal as its message."""
    if isinstance(goal, Arrangement):
        groups = {name: str(number) for number, names in enumerate(goal.interchangeable) for name in names}
        if idle := [name for name in groups if name not in goal.goals]:
            raise InputError(
                f"{idle[0]} is interchangeable, and so needs a goal to be sent; give it its own pose"
            )
        goals = [
            ObjectGoal(name=name, group=groups.get(name, ""), **_fields(each))
            for name, each in goal.goals.items()
        ]
        return Arrange, "arrange", Arrange.Goal(goals=goals, max_pushes=max_pushes or 0)
    if isinstance(goal, PoseGoal):
        return PushToPose, "push_to_pose", PushToPose.Goal(max_pushes=max_pushes or 0, **_fields(goal))
    request = FollowPath.Goal(max_pushes=max_pushes or 0, **_fields(goal))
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
    return _event(Phase.DONE, result, error_code=code, error_msg=result.error_msg, seconds=result.seconds)


def _fields(goal: PoseGoal | PathGoal) -> dict[str, Any]:
    fields = {"position_tolerance": goal.position_tolerance_m, "yaw_tolerance": goal.yaw_tolerance_rad}
    if isinstance(goal, PathGoal):
        return fields
    yaw = {"ignore_yaw": goal.ignore_yaw, "any_symmetric_yaw": goal.any_symmetric_yaw}
    return {"target": stamped_message(Estimate(goal.target)), **yaw, **fields}


def _event(phase: Phase, message: Any, **outcome: Any) -> Event:
    """From the feedback or the result of any of the actions."""
    if isinstance(message, Arrange.Feedback | Arrange.Result):
        moving = getattr(message, "moving", "")
        outcome |= {"objects": tuple(map(_state, message.objects)), "moving": moving}
        if not (message := next((each for each in message.objects if each.name == moving), None)):
            return Event(phase, sum(each.pushes for each in outcome["objects"]), **outcome)
        pose = planar_from(message.pose)
    else:
        pose = pose_from((message.final_pose if phase is Phase.DONE else message.pose).pose)
    estimate = None if math.isnan(pose.x) else Estimate(pose)
    return Event(phase, message.pushes, estimate, message.position_error, message.yaw_error, **outcome)


def _state(each: Any) -> ObjectState:
    pose, target = (None if math.isnan(at.x) else planar_from(at) for at in (each.pose, each.target))
    return ObjectState(each.name, pose, target, each.position_error, each.yaw_error, each.pushes, each.placed)
