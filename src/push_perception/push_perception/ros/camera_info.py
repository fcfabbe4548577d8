"""Reading `camera_info` as drivers publish it."""

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from push_core.ros.node import offered_qos
from push_perception import Intrinsics

IMAGE_TOPIC, INFO_TOPIC = "depth/image_raw", "depth/camera_info"
_SIZE_SLACK_PX = 1  # Ensenso's driver gives a roi that is one pixel short.


def names_rectified_images(topic: str) -> bool:
    """Whether a topic is named as ROS names rectified images, like `image_rect_raw` or `depth_rectified`."""
    return any(word in ("rect", "rectified") for word in topic.rpartition("/")[2].split("_"))


def mark_rectified(info: CameraInfo) -> None:
    """Make `info` say that its images are rectified, whatever topic they come on or bag they lie in."""
    if _has_focal_lengths(projection := info.p.reshape(3, 4)[:, :3]):
        info.k = projection.ravel()
    info.distortion_model, info.d = "plumb_bob", [0.0] * 5


def intrinsics_from(info: CameraInfo, image: Image) -> Intrinsics:
    """The lens that took `image`, or `ValueError` if `info` does not describe it.

    K and D describe raw images, and P rectified ones. P is taken if there is no K, no distortion to undo,
    or a stereo pair's rotation R, since stereo depth is computed from rectified images.
    """
    raw, projection, rotation = info.k.reshape(3, 3), info.p.reshape(3, 4), info.r.reshape(3, 3)
    is_distorted = any(info.d) or info.distortion_model == "equidistant"
    is_stereo = rotation.any() and not np.allclose(rotation, np.eye(3))
    if _has_focal_lengths(projection) and (is_stereo or not is_distorted or not _has_focal_lengths(raw)):
        matrix, is_distorted = projection, False
    elif _has_focal_lengths(raw):
        matrix = raw
    else:
        raise ValueError("camera_info holds no focal length in K or P; give the driver a calibration")

    roi, binning = info.roi, np.maximum([info.binning_x, info.binning_y], 1)
    size_px = np.array([roi.width or info.width, roi.height or info.height]) // binning
    if np.abs(size_px - (image.width, image.height)).max() > _SIZE_SLACK_PX:
        raise ValueError(
            f"camera_info, with its binning and roi, is for {size_px[0]} x {size_px[1]} pixels, but the "
            f"image has {image.width} x {image.height}; take both from the same stream"
        )
    fx, fy = (matrix.diagonal()[:2] / binning).tolist()
    cx, cy = ((matrix[:2, 2] - (roi.x_offset, roi.y_offset)) / binning).tolist()
    distortion, model = (tuple(info.d), info.distortion_model) if is_distorted else ((), "plumb_bob")
    return Intrinsics(fx, fy, cx, cy, distortion, model, shape=(image.height, image.width))


def _has_focal_lengths(matrix: np.ndarray) -> bool:
    """A driver fills a matrix that it does not use with zeros or the identity."""
    return bool(matrix[0, 0] > 1 and matrix[1, 1] > 1)


class CameraInfoListener:
    """Keeps the newest `camera_info`, be it sent with every image or latched once."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._info: CameraInfo | None = None
        self._offered: QoSProfile | None = None
        self._is_rectified = names_rectified_images(node.resolve_topic_name(IMAGE_TOPIC))
        self._subscription = node.create_subscription(
            CameraInfo, INFO_TOPIC, self._keep, qos_profile_sensor_data
        )

    def has_heard(self) -> bool:
        """While nothing has come, this also asks a latching publisher for what it sent before."""
        if self._info is None and (qos := offered_qos(self._node, INFO_TOPIC, 1)) and qos != self._offered:
            self._offered = qos
            self._node.create_subscription(CameraInfo, INFO_TOPIC, self._keep, qos)
        return self._info is not None

    def frame(self) -> str:
        """The camera's optical frame; empty while nothing has come."""
        return self._info.header.frame_id if self.has_heard() and self._info else ""

    def intrinsics(self, image: Image) -> Intrinsics:
        """The lens that took `image`, or `ValueError`."""
        if not self.has_heard() or self._info is None:
            topic = self._subscription.topic_name
            raise ValueError(f"nothing has come on {topic}; have the driver publish it beside its images")
        return intrinsics_from(self._info, image)

    def _keep(self, info: CameraInfo) -> None:
        if self._is_rectified:
            mark_rectified(info)
        self._info = info
