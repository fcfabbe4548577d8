"""The topics by which `push_server` hears where one object is."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.msg import TrackerStatus
from rclpy.publisher import Publisher
from rclpy.qos import qos_profile_sensor_data

from push_core import ErrorCode, Estimate, PushError, Scene
from push_core.ros.conversions import estimate_from
from push_core.ros.node import LATCHED, PushNode
from push_core.scene.topics import of_object
from push_perception.calibration.tip_check import LATENCY_S
from push_perception.fusion import Fusion
from push_perception.observer import Fuser, PoseStream
from push_perception.outside.source import OutsideSource


class PoseTopics:
    """`is_enough` tells a look whether it may end early."""

    def __init__(
        self,
        node: PushNode[Any],
        scene: Scene,
        name: str,
        use_camera: bool,
        is_enough: Callable[[Estimate], bool],
    ) -> None:
        self._is_enough = is_enough
        self._node, self._scene = node, scene.focus(name, {})
        self._is_tracked = use_camera and scene.camera is not None
        self.stream = PoseStream(node.now_s, self._scene.object.footprint.symmetry if self._is_tracked else 1)
        self._outside = OutsideSource(scene.marker.error if scene.marker and use_camera else None)
        topic = partial(of_object, scene, name)
        self._last_topic = topic("last_object_pose")
        node.create_subscription(
            PoseWithCovarianceStamped, topic("object_pose"), self._see, qos_profile_sensor_data
        )
        node.create_subscription(TrackerStatus, topic("tracker_status"), self._hear, qos_profile_sensor_data)

    def fuser(self, after_s: float, quick: bool) -> Fuser:
        if not self._is_tracked:
            return self._outside.look(quick)
        settled_s = self._node.now_s() + LATENCY_S
        return Fusion(self._scene, after_s, quick=quick, settled_s=settled_s, is_enough=self._is_enough)

    @cached_property
    def _last_poses(self) -> Publisher:
        """Made with the first pose, since a tracker that finds this publisher waits to hear from it."""
        return self._node.create_publisher(PoseWithCovarianceStamped, self._last_topic, LATCHED)

    def _see(self, message: PoseWithCovarianceStamped) -> None:
        try:
            estimate = estimate_from(message)
            self.stream.add(estimate if self._is_tracked else self._outside.watch(estimate))
            if self.stream.keeps_front:  # A restarted tracker learns the object's front from this.
                self._last_poses.publish(message)
        except ValueError as error:
            self.stream.report(PushError(ErrorCode.CAMERA_FAULT, f"object_pose: {error}"))

    def _hear(self, status: TrackerStatus) -> None:
        if status.error_code != ErrorCode.NONE:
            lost = status.error_code == ErrorCode.OBJECT_LOST
            code = ErrorCode.OBJECT_LOST if lost else ErrorCode.CAMERA_FAULT
            self.stream.report(PushError(code, status.error_msg))
