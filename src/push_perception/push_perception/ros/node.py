"""`tracker`: the object's pose in each depth image that it has time for."""

import math
import time

from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from push_msgs.msg import ObstacleArray, TrackerStatus
from pydantic import Field
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from push_core import ErrorCode, Estimate, InputError, Obstacle, PushError, Scene
from push_core.ros.conversions import estimate_message, header_message, obstacle_message, pose_from, time_from
from push_core.ros.node import LATCHED, UNLISTED, PushNode, SceneParameters, run_node
from push_perception import Tracker
from push_perception.calibration.tip_check import TipHistory
from push_perception.ros.camera_info import IMAGE_TOPIC, CameraInfoListener
from push_perception.ros.conversions import depth_from
from push_perception.ros.displays import TrackerDisplays
from push_perception.tracking.repeats import FrozenImageCheck

_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class TrackerParameters(SceneParameters):
    reliable: bool = Field(False, description="Loses fewer images, but hears only a reliable driver.")
    real_camera: bool = Field(
        False, description="Repeated images are a fault even before any noise was seen."
    )


class TrackerNode(PushNode[TrackerParameters]):
    def __init__(self) -> None:
        super().__init__("tracker", TrackerParameters)
        self._scene = self.settings.load_scene()
        if self._scene.camera is None:
            raise InputError("the tracker needs a scene with a camera section")
        self._camera_info = CameraInfoListener(self)
        self._tracker: Tracker | None = None
        self._tips = TipHistory()
        self._yaw, self._tracked_since_s = 0.0, math.inf
        self._earlier = self.create_subscription(
            PoseWithCovarianceStamped, "last_object_pose", self._keep_front, LATCHED
        )
        self._repeats = FrozenImageCheck(self.settings.real_camera)
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "object_pose", 10)
        self._statuses = self.create_publisher(TrackerStatus, "tracker_status", 10)
        self._unlisted: tuple[Obstacle, ...] | None = None
        self._unlisted_publisher = self.create_publisher(ObstacleArray, UNLISTED, LATCHED)
        self._displays = TrackerDisplays(self, self._scene)
        self.follow_scene(self._take_obstacles)
        # A queue of one: an image that comes while the tracker works replaces the one that waits.
        reliability = ReliabilityPolicy.RELIABLE if self.settings.reliable else ReliabilityPolicy.BEST_EFFORT
        newest = QoSProfile(depth=1, reliability=reliability)
        self.create_subscription(Image, IMAGE_TOPIC, self._report, newest)
        self.create_subscription(PointStamped, "tip", self._keep_tip, _NEWEST)

    def _keep_front(self, last: PoseWithCovarianceStamped) -> None:
        """After a restart, take the side of a symmetric object for its front that the last tracker took."""
        self.destroy_subscription(self._earlier)
        if time_from(last.header.stamp) < self._tracked_since_s:
            self._yaw, self._tracker = pose_from(last.pose.pose).yaw, None

    def _keep_tip(self, tip: PointStamped) -> None:
        self._tips.add((tip.point.x, tip.point.y, tip.point.z), time_from(tip.header.stamp))

    def _take_obstacles(self, live: Scene) -> None:
        self._scene = self._scene.replace(obstacles=live.obstacles)
        if self._tracker:
            self._tracker.scene = self._scene

    def _report(self, image: Image) -> None:
        started_s, status = time.perf_counter(), TrackerStatus(header=image.header)
        try:
            if (estimate := self._track(image)) is None:
                return
            message = estimate_message(estimate)
            message.header.stamp = image.header.stamp
            self._poses.publish(message)
        except PushError as problem:
            status.error_code, status.error_msg = int(problem.code), problem.message
        except ValueError as error:
            status.error_code, status.error_msg = int(ErrorCode.CAMERA_FAULT), str(error)
        status.processing_time = time.perf_counter() - started_s
        self._statuses.publish(status)
        self._displays.show_status(status)

    def _track(self, image: Image) -> Estimate | None:
        """None for a copy of the image before, which has nothing to add."""
        tracker = self._tracker_for(image)
        depth_m, stamp_s = depth_from(image), time_from(image.header.stamp)
        if self._repeats.is_repeat(depth_m):
            return None
        self._displays.show_depth(depth_m, tracker.intrinsics, stamp_s)
        estimate = tracker.update(depth_m, stamp_s, self._tips.at(stamp_s), self._tips.has_settled(stamp_s))
        # A new tracker that has seen nothing yet does not take back what the one before it saw.
        if tracker.unlisted != self._unlisted and (estimate or tracker.unlisted or self._unlisted):
            self._unlisted, obstacles = tracker.unlisted, list(map(obstacle_message, tracker.unlisted))
            self._unlisted_publisher.publish(
                ObstacleArray(header=header_message(stamp_s), obstacles=obstacles)
            )
        if estimate:
            self._yaw, self._tracked_since_s = estimate.pose.yaw, min(self._tracked_since_s, stamp_s)
            if warning := tracker.size_warning:
                self.get_logger().warning(f"{warning}; measure it again", throttle_duration_sec=300)
            return estimate
        problem = tracker.problem or PushError(ErrorCode.OBJECT_LOST, "the object is not in view")
        raise PushError(problem.code, problem.message)

    def _tracker_for(self, image: Image) -> Tracker:
        intrinsics = self._camera_info.intrinsics(image)
        if self._tracker is None or intrinsics != self._tracker.intrinsics:
            self._tracker = Tracker(self._scene, intrinsics, self._yaw)
        return self._tracker


def main() -> None:
    run_node(TrackerNode)
