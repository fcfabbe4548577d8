"""The simulator's ground truth on the graph. It is for scoring only: no controller listens to it."""

import time
from collections.abc import Callable, Mapping

from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.node import Node

from push_arm.arm import Position
from push_core import ErrorCode, Estimate, Pose2D, PushError, Scene
from push_core.ros.conversions import header_message, point_message, pose_from, stamped_message, time_from
from push_core.scene.topics import of_object
from push_core.waiting import Interrupt, wait_until

TRUE_POSES, _TIPS = "ground_truth/object_pose", "ground_truth/tip"
_FRAME_S = 30.0
_POSE_LAG_S = 10.0  # On a busy machine one topic can fall many frames behind another.


class TruthPublisher:
    def __init__(self, node: Node, scene: Scene) -> None:
        self._poses = {
            name: node.create_publisher(PoseStamped, of_object(scene, name, TRUE_POSES), 10)
            for name in scene.prisms
        }
        self._tips = node.create_publisher(PointStamped, _TIPS, 10)

    def publish(self, poses: Mapping[str, Pose2D], tip: Position, stamp_s: float) -> None:
        """`poses` leaves out an object that is not standing on the table."""
        self._tips.publish(PointStamped(header=header_message(stamp_s), point=point_message(tip)))
        for name, pose in poses.items():
            self._poses[name].publish(stamped_message(Estimate(pose, stamp_s=stamp_s)))


class TruthListener:
    """Keeps the latest true `pose` and `tip`, and calls `on_pose` with the time of each new pose.

    `moved_s` is the time of the last frame after which the tip still moved. Times are on this machine's
    clock, and `offset_s` says how far the graph's clock is ahead of it. `interrupt` can end any wait.
    `poses` is the topic of the object to follow.
    """

    def __init__(
        self,
        node: Node,
        interrupt: Interrupt = lambda: None,
        offset_s: Callable[[], float] = lambda: 0.0,
        poses: str = TRUE_POSES,
    ) -> None:
        self.pose = Pose2D(0.0, 0.0, 0.0)
        self.tip: Position = (0.0, 0.0, 0.0)
        self.moved_s = 0.0
        self.on_pose: Callable[[float], None] = lambda time_s: None
        self._interrupt = interrupt
        self._offset_s = offset_s
        self._tip_s = self._pose_s = 0.0
        node.create_subscription(PointStamped, _TIPS, self._keep_tip, 100)
        node.create_subscription(PoseStamped, poses, self._keep_pose, 100)

    def forget_tip(self) -> None:
        """Call this before a new simulator starts, so that parking its tip does not count as motion."""
        self._tip_s = 0.0

    def await_frames(self, count: int) -> None:
        """Wait for that many frames, all taken after this call."""
        after_s = time.time()
        for _ in range(count):
            if not wait_until(lambda: self._tip_s > after_s, _FRAME_S, self._interrupt):  # noqa: B023
                raise TimeoutError(f"the simulator has shown nothing for {_FRAME_S:g} s")
            after_s = self._tip_s

    def pose_now(self) -> Pose2D:
        """The pose in a frame newer than this call, or `PushError` if the object is gone."""
        asked_s = time.time()
        self.await_frames(1)
        if not wait_until(lambda: self._pose_s > asked_s, _POSE_LAG_S, self._interrupt):
            raise PushError(ErrorCode.OBJECT_LOST, "the simulator shows no object on the table")
        return self.pose

    def _time_of(self, message: PointStamped | PoseStamped) -> float | None:
        """The message's time, or None if it was on its way when the graph's clock was set."""
        time_s = time_from(message.header.stamp) - self._offset_s()
        return time_s if abs(time_s - time.time()) < _FRAME_S else None

    def _keep_tip(self, message: PointStamped) -> None:
        if time_s := self._time_of(message):
            tip = message.point.x, message.point.y, message.point.z
            if tip != self.tip and self._tip_s:
                self.moved_s = self._tip_s
            self.tip, self._tip_s = tip, time_s

    def _keep_pose(self, message: PoseStamped) -> None:
        if time_s := self._time_of(message):
            self.pose, self._pose_s = pose_from(message.pose), time_s
            self.on_pose(time_s)
