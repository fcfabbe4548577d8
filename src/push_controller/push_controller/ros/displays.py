"""The markers and `/diagnostics` of `push_server`. Nothing is drawn while nobody subscribes."""

import math
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from push_msgs.msg import PushEvent
from visualization_msgs.msg import Marker, MarkerArray

from push_controller.execution.loop import Phase
from push_controller.ros import markers
from push_core import ErrorCode, Obstacle, Pose2D, Scene
from push_core.ros.conversions import planar_from
from push_core.ros.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from push_core.ros.node import PushNode
from push_perception.observer import PoseStream

_PERIOD_S = 0.1
_REPEAT_S = 2.0  # For a viewer that has just come, or has been reset.
_STALE_S = 1.0
_TRAIL_STEP_M = 0.004
_TRAIL_POINTS = 600
_FAULTS = (
    ErrorCode.ARM_FAULT,
    ErrorCode.CAMERA_FAULT,
    ErrorCode.DYNAMICS_UNAVAILABLE,
    ErrorCode.INTERNAL_ERROR,
)


def _age_s(stream: PoseStream) -> float:
    return stream.stamp_clock() - stream.estimates[-1].stamp_s if stream.estimates else math.inf


class Displays:
    """Call it on the thread that spins the node, and `show_scene` before that starts."""

    def __init__(self, node: PushNode[Any], streams: Mapping[str, PoseStream]) -> None:
        self.obstacle_problem = ""
        self._streams = streams
        self._goal = self._latest = PushEvent()
        self._trail: deque[Pose2D] = deque(maxlen=_TRAIL_POINTS)
        self._fixtures: list[Marker] = []
        self._unlisted: tuple[Obstacle, ...] = ()
        self._repeat_at_s = 0.0
        # Each message is whole, so a slow viewer may drop all but the newest.
        self._plans = node.create_publisher(MarkerArray, "markers", 1)
        self._objects = node.create_publisher(MarkerArray, "object_markers", 1)
        node.create_timer(_PERIOD_S, self._draw_plan)
        node.create_timer(_PERIOD_S, self._draw_object)
        publish_diagnostics(node, self._assess)

    def show_scene(self, scene: Scene) -> None:
        self._scene, self._fixtures, self._repeat_at_s = scene, [], 0.0

    def show_event(self, event: PushEvent) -> None:
        """A goal that is refused shows its reason, and leaves the drawing of the one before."""
        self._latest, self._repeat_at_s = event, 0.0
        if event.goal_id != self._goal.goal_id:
            if event.phase == Phase.DONE and not event.objects:
                return
            self._trail.clear()
        self._goal = event
        if event.phase == Phase.PLANNING:
            self._extend_trail(planar_from(event.pose))

    def _extend_trail(self, pose: Pose2D) -> None:
        if not self._trail or math.dist(self._trail[-1][:2], pose[:2]) > _TRAIL_STEP_M:
            self._trail.append(pose)

    def _draw_object(self) -> None:
        if not self._objects.get_subscription_count():
            return
        poses = {
            name: each.estimates[-1].pose for name, each in self._streams.items() if _age_s(each) < _STALE_S
        }
        pose = poses.get(self._goal.moving or next(iter(self._streams)))
        if pose and self._goal.phase == Phase.PUSHING:
            self._extend_trail(pose)
        self._objects.publish(MarkerArray(markers=markers.object_markers(self._scene, poses, self._trail)))

    def _draw_plan(self) -> None:
        scene, now_s = self._scene, time.monotonic()
        if (unlisted := next(iter(self._streams.values())).unlisted) is not self._unlisted:
            self._unlisted, self._fixtures, self._repeat_at_s = unlisted, [], 0.0
        if now_s < self._repeat_at_s or not self._plans.get_subscription_count():
            return
        self._repeat_at_s = now_s + _REPEAT_S
        self._fixtures = self._fixtures or [
            *markers.scene_markers(scene),
            markers.unlisted_marker(self._unlisted),
        ]
        drawn = [*markers.goal_markers(scene, self._goal), markers.status_marker(scene, self._latest)]
        self._plans.publish(MarkerArray(markers=[*self._fixtures, *drawn]))

    def _assess(self) -> dict[str, Health]:
        stream = max(self._streams.values(), key=_age_s)
        goal, age_s, problem = self._goal, _age_s(stream), self.obstacle_problem
        level = ERROR if goal.error_code in _FAULTS else WARN if goal.error_code else OK
        seen = age_s < _STALE_S
        sight = "seen" if seen else str(stream.problem or "no fresh object_pose")
        return {
            "goal": Health(
                level, markers.status_text(goal), {"pushes": goal.pushes, "planning_s": goal.planning_time}
            ),
            "object": Health(OK if seen else WARN, sight, {"pose_age_s": age_s}),
            "obstacles": Health(
                ERROR if problem else OK, problem or "as in `scene`", {"count": len(self._scene.obstacles)}
            ),
        }
