"""The simulator's truth as it is now, for judging a graph."""

import time
from collections.abc import Callable

from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.node import Node

from push_arm.arm import Position
from push_core import Pose2D
from push_core.ros.conversions import pose_from, time_from
from push_core.waiting import wait_until

_FRAME_S = 30.0
_POSE_LAG_S = 10.0  # On a busy machine one topic can fall many frames behind another.


class LiveTruth:
    """`pose` and `tip` are the latest. Times are this machine's: `offset_s` is how far the graph's is ahead.

    `moved_s` is the stamp of the last frame after which the tip still moved.
    """

    def __init__(self, node: Node, offset_s: Callable[[], float] = lambda: 0.0) -> None:
        self.pose = Pose2D(0.0, 0.0, 0.0)
        self.tip: Position = (0.0, 0.0, 0.0)
        self.moved_s = 0.0
        self._offset_s = offset_s
        self._tip_s = self._pose_s = 0.0
        node.create_subscription(PointStamped, "ground_truth/tip", self._keep_tip, 100)
        node.create_subscription(PoseStamped, "ground_truth/object_pose", self._keep_pose, 100)

    def forget_tip(self) -> None:
        """A new simulator parks its tip, which is no motion."""
        self._tip_s = 0.0

    def await_frames(self, count: int) -> None:
        """Wait for that many frames, all taken after this call."""
        after_s = time.time()
        for _ in range(count):
            if not wait_until(lambda: self._tip_s > after_s, _FRAME_S):  # noqa: B023
                raise TimeoutError(f"the simulator has shown nothing for {_FRAME_S:g} s")
            after_s = self._tip_s

    def pose_now(self) -> Pose2D | None:
        """From a frame newer than this call; None if the object is gone."""
        asked_s = time.time()
        self.await_frames(1)
        return self.pose if wait_until(lambda: self._pose_s > asked_s, _POSE_LAG_S) else None

    def _time_of(self, message: PointStamped | PoseStamped) -> float | None:
        """None for a frame that was on its way when the graph's clock was set."""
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
