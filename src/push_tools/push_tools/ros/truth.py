"""Following the simulator's ground truth, for scoring and animation."""

from geometry_msgs.msg import PointStamped, PoseStamped
from push_msgs.msg import PushEvent
from rclpy.node import Node

from push_arm.arm import Position
from push_core import Pose2D
from push_core.ros.conversions import floats_from, planar_from, pose_from, push_from, time_from
from push_core.ros.node import now_s
from push_core.waiting import Interrupt, wait_until
from push_recording.analysis.animation import Moment, Stroke

_FRAME_S = 10.0


class TruthRecorder:
    """Collects a `Moment` for each true pose, with the push that was then being made."""

    def __init__(self, node: Node) -> None:
        self.moments: list[Moment] = []
        self._node = node
        self._tip: Position | None = None
        self._stroke: Stroke | None = None
        node.create_subscription(PointStamped, "ground_truth/tip", self._keep_tip, 10)
        node.create_subscription(PoseStamped, "ground_truth/object_pose", self._add_moment, 10)
        node.create_subscription(PushEvent, "push_events", self._keep_stroke, 10)

    def pose_now(self, interrupt: Interrupt) -> Pose2D:
        """The true pose, from a frame newer than this call."""
        asked_s = now_s(self._node)
        if not wait_until(
            lambda: bool(self.moments) and self.moments[-1].time_s > asked_s, _FRAME_S, interrupt
        ):
            raise TimeoutError("the simulator shows no object on the table")
        return self.moments[-1].pose

    def _keep_tip(self, message: PointStamped) -> None:
        self._tip = (message.point.x, message.point.y, message.point.z)

    def _keep_stroke(self, event: PushEvent) -> None:
        if event.phase == "pushing":
            push, route = push_from(event.planned), floats_from(event.route, -1, 3)
            self._stroke = Stroke(event.pushes + 1, push, planar_from(event.predicted), route)

    def _add_moment(self, message: PoseStamped) -> None:
        if self._tip:
            time_s = time_from(message.header.stamp)
            self.moments.append(Moment(time_s, pose_from(message.pose), self._tip, self._stroke))
