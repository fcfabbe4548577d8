"""`tracker`: the objects' poses in each depth image that it has time for."""

import math
import time
from functools import partial

from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from push_msgs.msg import ObstacleArray
from pydantic import Field
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from push_core import ErrorCode, Estimate, InputError, Obstacle, Pose2D, PushError, Scene
from push_core.ros.conversions import header_message, obstacle_message, pose_from, time_from
from push_core.ros.images import subscribe_to_images
from push_core.ros.node import LATCHED, UNLISTED, PushNode, SceneParameters, run_node
from push_core.scene.topics import of_object
from push_perception import Tracker
from push_perception.calibration.tip_check import TipHistory
from push_perception.ros.camera_info import IMAGE_TOPIC, CameraInfoListener
from push_perception.ros.conversions import depth_from
from push_perception.ros.displays import TrackerDisplays
from push_perception.ros.sightings import SightingPublisher
from push_perception.tracking.repeats import FrozenImageCheck, OrderCheck

_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_DISCOVERY_S = 1.0
_DELIVERY_S = 10.0  # A latched message can come seconds after its publisher is found.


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
        self._poses: dict[str, Pose2D] = {}
        self._tracked_since_s = self._first_image_s = math.inf
        self._earlier = {
            name: self.create_subscription(
                PoseWithCovarianceStamped,
                of_object(self._scene, name, "last_object_pose"),
                partial(self._carry_on, name),
                LATCHED,
            )
            for name in self._scene.prisms
        }
        self._repeats = FrozenImageCheck(self.settings.real_camera)
        self._order = OrderCheck()
        self._sightings = SightingPublisher(self, self._scene)
        self._unlisted: tuple[Obstacle, ...] | None = None
        self._unlisted_publisher = self.create_publisher(ObstacleArray, UNLISTED, LATCHED)
        self._displays = TrackerDisplays(self, self._scene)
        self.follow_scene(self._take_obstacles)
        self.create_subscription(PointStamped, "tip", self._keep_tip, _NEWEST)  # Is served before the image.
        # A queue of one: an image that comes while the tracker works replaces the one that waits.
        reliability = ReliabilityPolicy.RELIABLE if self.settings.reliable else ReliabilityPolicy.BEST_EFFORT
        newest = QoSProfile(depth=1, reliability=reliability)
        subscribe_to_images(self, Image, IMAGE_TOPIC, self._report, newest)

    def _carry_on(self, name: str, last: PoseWithCovarianceStamped) -> None:
        """After a restart, take the last tracker's word for each object's front, and for which is which."""
        self.destroy_subscription(self._earlier.pop(name))
        if time_from(last.header.stamp) < self._tracked_since_s:
            self._poses[name], self._tracker = pose_from(last.pose.pose), None

    def _awaits_last_poses(self, waited_s: float) -> bool:
        """Objects may have been turned, or have taken each other's places, since the scene was written."""
        if self._tracked_since_s < math.inf or not self._earlier:
            return False
        if any(self.count_publishers(each.topic_name) for each in self._earlier.values()):
            return waited_s < _DELIVERY_S
        return waited_s < _DISCOVERY_S and len(self._scene.prisms) > 1

    def _keep_tip(self, tip: PointStamped) -> None:
        self._tips.add((tip.point.x, tip.point.y, tip.point.z), time_from(tip.header.stamp))

    def _take_obstacles(self, live: Scene) -> None:
        self._scene = self._scene.replace(obstacles=live.obstacles)
        if self._tracker:
            self._tracker.scene = self._scene

    def _report(self, image: Image) -> None:
        started_s = time.perf_counter()
        self._first_image_s = min(self._first_image_s, started_s)
        if self._awaits_last_poses(started_s - self._first_image_s):
            return
        try:
            tracker = self._tracker_for(image)
            if (estimates := self._track(tracker, image)) is None:
                return
            problems, pushed = tracker.problems, tracker.nearest
        except (PushError, ValueError) as error:
            fault = error if isinstance(error, PushError) else PushError(ErrorCode.CAMERA_FAULT, str(error))
            estimates, problems, pushed = {}, dict.fromkeys(self._scene.prisms, fault), None
        processing_s = time.perf_counter() - started_s
        status = self._sightings.publish(image.header, estimates, problems, pushed, processing_s)
        self._displays.show_status(status)

    def _track(self, tracker: Tracker, image: Image) -> dict[str, Estimate] | None:
        """None for an old image or a copy of one, which has nothing to add."""
        depth_m, stamp_s = depth_from(image), time_from(image.header.stamp)
        if self._order.is_latecomer(stamp_s, self.now_s()) or self._repeats.is_repeat(depth_m, stamp_s):
            return None
        self._displays.show_depth(depth_m, tracker.intrinsics, stamp_s)
        seen = tracker.update_all(depth_m, stamp_s, self._tips.at(stamp_s), self._tips.has_settled(stamp_s))
        # A new tracker that has seen nothing yet does not take back what the one before it saw.
        if tracker.unlisted != self._unlisted and (seen or tracker.unlisted or self._unlisted):
            self._unlisted, obstacles = tracker.unlisted, list(map(obstacle_message, tracker.unlisted))
            self._unlisted_publisher.publish(
                ObstacleArray(header=header_message(stamp_s), obstacles=obstacles)
            )
        if seen:
            self._poses |= {name: estimate.pose for name, estimate in seen.items()}
            self._tracked_since_s = min(self._tracked_since_s, stamp_s)
            if warning := tracker.size_warning:
                self.get_logger().warning(f"{warning}; measure it again", throttle_duration_sec=300)
        return seen

    def _tracker_for(self, image: Image) -> Tracker:
        intrinsics = self._camera_info.intrinsics(image)
        if self._tracker is None or intrinsics != self._tracker.intrinsics:
            self._tracker = Tracker(self._scene, intrinsics, poses=self._poses)
        return self._tracker


def main() -> None:
    run_node(TrackerNode)
