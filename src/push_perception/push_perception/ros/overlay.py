"""`overlay`: the rectified depth image with the fitted outlines on it. It needs a full ROS's cv_bridge."""

from collections import deque
from typing import Any

import cv2
import numpy as np
from cv_bridge import CvBridge
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image

from push_core import Pose2D, PushError
from push_core.pose import Array, from_frame
from push_core.ros.conversions import pose_from, time_from
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_core.scene.topics import of_object
from push_perception.camera import View, scene_camera
from push_perception.lens import rectifier
from push_perception.ros.camera_info import IMAGE_TOPIC, CameraInfoListener
from push_perception.ros.conversions import depth_from

_PERIOD_S = 0.2
_KEPT_FRAMES = 15
_RESTING_S = 0.2  # An object that rests has no pose in some images, and is drawn as it just was.
_HEIGHTS_M, _LEVELS = (-0.03, 0.1, 0.6), (25, 170, 255)
_OUTLINE_BGR, _LOST_BGR = (69, 181, 246), (114, 123, 255)
_SUBPIXEL_BITS = 4


class Overlay(PushNode[SceneParameters]):
    """It takes the camera's images only while somebody takes its own."""

    def __init__(self) -> None:
        super().__init__("overlay", SceneParameters)
        self._scene = self.settings.load_scene()
        self._camera = scene_camera(self._scene)
        self._inputs: list[Subscription] = []
        self._camera_info = CameraInfoListener(self)
        self._images: deque[Image] = deque(maxlen=_KEPT_FRAMES)
        self._poses = {name: deque[Any](maxlen=_KEPT_FRAMES) for name in self._scene.prisms}
        self._publisher = self.create_publisher(Image, "overlay/image", 1)
        self.create_timer(_PERIOD_S, self._tick)

    def _tick(self) -> None:
        if not self._publisher.get_subscription_count():
            while self._inputs:
                self.destroy_subscription(self._inputs.pop())
            self._images.clear()
        elif not self._inputs:
            self._collect(Image, IMAGE_TOPIC, self._images)
            for name, poses in self._poses.items():
                self._collect(PoseWithCovarianceStamped, of_object(self._scene, name, "object_pose"), poses)
        elif self._images:
            self._publish()

    def _collect(self, kind: type, topic: str, kept: deque[Any]) -> None:
        qos = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._inputs.append(self.create_subscription(kind, topic, lambda message: kept.append(message), qos))

    def _publish(self) -> None:
        """The newest image that has a pose of its own; failing that, one that has waited long for it."""
        stamps_s = {time_from(each.header.stamp) for poses in self._poses.values() for each in poses}
        fitted = [image for image in self._images if time_from(image.header.stamp) in stamps_s]
        if not fitted and len(self._images) < _KEPT_FRAMES:
            return
        image = fitted[-1] if fitted else self._images[0]
        while self._images.popleft() is not image:
            pass
        poses = {
            name: pose_from(each.pose.pose)
            for name, kept in self._poses.items()
            for each in kept
            if fitted and 0 <= time_from(image.header.stamp) - time_from(each.header.stamp) < _RESTING_S
        }
        try:
            rectify = rectifier(
                self._camera_info.intrinsics(image), (image.height, image.width), self._camera
            )
            view = View.of(self._camera.matrix, rectify.pinhole)
            picture = self._draw(rectify(depth_from(image)), view, poses)
        except (PushError, ValueError) as error:
            self.get_logger().warning(str(error), throttle_duration_sec=10)
        else:
            self._publisher.publish(CvBridge().cv2_to_imgmsg(picture, "bgr8", image.header))

    def _draw(self, depth_m: Array, view: View, poses: dict[str, Pose2D]) -> Array:
        """Brighter is higher above the table, and black is unknown."""
        v, u = np.ogrid[: depth_m.shape[0], : depth_m.shape[1]]
        heights_m = view.position[2] + depth_m * (view.rays[2, 0] * u + view.rays[2, 1] * v + view.rays[2, 2])
        levels = np.where(depth_m > 0, np.interp(heights_m, _HEIGHTS_M, _LEVELS), 0).astype(np.uint8)
        picture = cv2.applyColorMap(levels, cv2.COLORMAP_BONE)
        if not poses:
            return cv2.putText(picture, "no fit", (16, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, _LOST_BGR, 2)
        for name, pose in poses.items():
            prism = self._scene.prisms[name]
            top = np.insert(from_frame(pose, prism.footprint.outline), 2, prism.height, axis=1)
            rays = (top - view.position) @ view.pixels.T
            pixels = np.rint(rays[:, :2] / rays[:, 2:] * 2**_SUBPIXEL_BITS).astype(np.int32)
            cv2.polylines(picture, [pixels], True, _OUTLINE_BGR, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
        return picture


def main() -> None:
    run_node(Overlay)
