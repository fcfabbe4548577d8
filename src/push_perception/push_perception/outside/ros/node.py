"""`pose_relay`: in the tracker's place, publishes the object's pose from that of the scene's marker."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from push_msgs.msg import TrackerStatus
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from std_msgs.msg import Header

from push_core import ErrorCode, InputError, PushError
from push_core.pose import Array
from push_core.ros.conversions import TABLE_FRAME, estimate_message, header_message, matrix_from, time_from
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_perception.outside.marker import object_estimate

_TYPES = {
    "geometry_msgs/msg/PoseStamped": PoseStamped,
    "geometry_msgs/msg/PoseWithCovarianceStamped": PoseWithCovarianceStamped,
}
_TF_PERIOD_S = 0.02
_SILENCE_S = 0.25
_UNSTATED = np.zeros((6, 6))


class PoseRelay(PushNode[SceneParameters]):
    def __init__(self) -> None:
        super().__init__("pose_relay", SceneParameters)
        self._scene = self.settings.load_scene()
        if self._scene.marker is None:
            raise InputError("pose_relay needs a scene with a marker section")
        self._marker = marker = self._scene.marker
        self._fixed_frame = marker.source.frame.lstrip("/") if marker.source else TABLE_FRAME
        self._table_from_source = marker.source.matrix if marker.source else np.eye(4)
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "object_pose", 10)
        self._statuses = self.create_publisher(TrackerStatus, "tracker_status", 10)
        self._tf: Any = None
        self._subscription: Any = None
        self._stamp: Any = None
        self._heard_s = -math.inf
        self._topic = self.resolve_topic_name(marker.topic) if marker.topic else ""
        if self._topic == self._poses.topic_name:
            raise InputError("marker.topic is object_pose, which this node publishes; use another topic")
        if marker.frame:
            self.create_timer(_TF_PERIOD_S, self._follow_frame)
        self.create_timer(_SILENCE_S, self._report_silence)

    def _report_silence(self) -> None:
        if time.monotonic() - self._heard_s < _SILENCE_S:
            return
        with self._reporting(header_message(self.now_s())):
            if self._marker.frame:
                self._look_up(self._marker.frame)
            elif self._subscription is None:
                self._subscribe()
            name = self._topic or f"the TF frame {self._marker.frame}"
            raise PushError(ErrorCode.OBJECT_LOST, f"{name} gives no new pose of the marker")

    def _subscribe(self) -> None:
        """Only a publisher can tell which of the two types the topic has."""
        for publisher in self.get_publishers_info_by_topic(self._topic)[:1]:
            if (kind := _TYPES.get(publisher.topic_type)) is None:
                raise ValueError(
                    f"{self._topic} is a {publisher.topic_type}; publish a {' or a '.join(_TYPES)}, or TF"
                )
            self._subscription = self.create_subscription(
                kind, self._topic, self._hear, qos_profile_sensor_data
            )

    def _hear(self, message: Any) -> None:
        self._heard_s = time.monotonic()
        with self._reporting(message.header):
            is_bare = isinstance(message, PoseStamped)
            pose = message.pose if is_bare else message.pose.pose
            covariance = _UNSTATED if is_bare else message.pose.covariance.reshape(6, 6)
            table_from_frame, frame = self._table_from_source, message.header.frame_id.lstrip("/")
            if frame not in ("", self._fixed_frame):
                placed = self._look_up(frame).transform
                table_from_frame = table_from_frame @ matrix_from(placed.translation, placed.rotation)
            self._publish(
                message.header, matrix_from(pose.position, pose.orientation), covariance, table_from_frame
            )

    def _follow_frame(self) -> None:
        """TF keeps a transform after its source has lost the marker, so only a new stamp counts."""
        try:
            found = self._look_up(self._marker.frame or "")
        except ValueError:  # `_report_silence` says why.
            return
        if found.header.stamp != self._stamp:
            self._stamp, self._heard_s, placed = found.header.stamp, time.monotonic(), found.transform
            with self._reporting(found.header):
                matrix = matrix_from(placed.translation, placed.rotation)
                self._publish(found.header, matrix, _UNSTATED, self._table_from_source)

    def _look_up(self, frame: str) -> Any:
        """The newest transform from a frame to the fixed one. TF is heard only once it is needed."""
        remedy = "publish that transform, or say in marker.source where the source's frame stands"
        try:
            from tf2_ros import Buffer, TransformException, TransformListener
        except ImportError:
            raise ValueError(
                f"placing the frame {frame!r} needs marker.source, or a full ROS 2 for TF"
            ) from None
        self._tf = self._tf or TransformListener(Buffer(), self)
        try:
            return self._tf.buffer.lookup_transform(self._fixed_frame, frame.lstrip("/"), Time())
        except TransformException:
            raise ValueError(f"TF does not connect {frame!r} to {self._fixed_frame!r}; {remedy}") from None

    def _publish(self, header: Header, pose: Array, covariance: Array, table_from_frame: Array) -> None:
        estimate = object_estimate(self._scene, pose, covariance, table_from_frame, time_from(header.stamp))
        message = estimate_message(estimate)
        message.header.stamp = header.stamp
        self._poses.publish(message)

    @contextmanager
    def _reporting(self, header: Header) -> Iterator[None]:
        """Publishes one status, with the reason if the block gives no pose."""
        status = TrackerStatus(header=header)
        try:
            yield
        except PushError as problem:
            status.error_code, status.error_msg = int(problem.code), problem.message
        except ValueError as error:
            status.error_code, status.error_msg = int(ErrorCode.CAMERA_FAULT), f"marker: {error}"
        self._statuses.publish(status)


def main() -> None:
    run_node(PoseRelay)
