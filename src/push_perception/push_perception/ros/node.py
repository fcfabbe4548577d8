"""`tracker`: the object's pose in each depth image that it has time for."""

import time

from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.msg import TrackerStatus
from pydantic import Field
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image

from push_core import ErrorCode, Estimate, InputError, PushError
from push_core.ros.conversions import estimate_message, time_from
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_perception import Intrinsics, Tracker
from push_perception.images import decode_depth


class TrackerParameters(SceneParameters):
    reliable: bool = Field(False, description="Loses fewer images, but hears only a reliable driver.")


class TrackerNode(PushNode[TrackerParameters]):
    def __init__(self) -> None:
        super().__init__("tracker", TrackerParameters)
        self._scene = self.settings.load_scene()
        if self._scene.camera is None:
            raise InputError("the tracker needs a scene with a camera section")
        self._info: CameraInfo | None = None
        self._intrinsics: Intrinsics | None = None
        self._tracker: Tracker | None = None
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "object_pose", 10)
        self._statuses = self.create_publisher(TrackerStatus, "tracker_status", 10)
        # A queue of one: an image that comes while the tracker works replaces the one that waits.
        reliability = ReliabilityPolicy.RELIABLE if self.settings.reliable else ReliabilityPolicy.BEST_EFFORT
        newest = QoSProfile(depth=1, reliability=reliability)
        self.create_subscription(CameraInfo, "depth/camera_info", self._keep_info, newest)
        self.create_subscription(Image, "depth/image_raw", self._report, newest)

    def _keep_info(self, info: CameraInfo) -> None:
        self._info = info

    def _report(self, image: Image) -> None:
        started_s, status = time.perf_counter(), TrackerStatus(header=image.header)
        try:
            message = estimate_message(self._track(image))
            message.header.stamp = image.header.stamp
            self._poses.publish(message)
        except PushError as problem:
            status.error_code, status.error_msg = int(problem.code), problem.message
        except ValueError as error:
            status.error_code, status.error_msg = int(ErrorCode.CAMERA_FAULT), str(error)
        status.processing_time = time.perf_counter() - started_s
        self._statuses.publish(status)

    def _track(self, image: Image) -> Estimate:
        tracker = self._tracker_for(image)
        depth_m = decode_depth(
            image.data, image.encoding, image.height, image.width, image.step, image.is_bigendian
        )
        if estimate := tracker.update(depth_m, time_from(image.header.stamp)):
            return estimate
        problem = tracker.problem or PushError(ErrorCode.OBJECT_LOST, "the object is not in view")
        raise PushError(problem.code, problem.message)

    def _tracker_for(self, image: Image) -> Tracker:
        if (info := self._info) is None:
            raise ValueError(f"nothing has come on {self.resolve_topic_name('depth/camera_info')}")
        if (info.width, info.height) != (image.width, image.height):
            raise ValueError(
                f"camera_info is for {info.width} x {info.height} pixels, but the image has "
                f"{image.width} x {image.height}; take both from the depth stream"
            )
        fx, _, cx, _, fy, cy = info.k[:6].tolist()
        if not (fx > 0 and fy > 0):
            raise ValueError("camera_info holds no focal length; give the driver a calibration")
        intrinsics = Intrinsics(fx=fx, fy=fy, cx=cx, cy=cy)
        if self._tracker is None or intrinsics != self._intrinsics:
            self._tracker, self._intrinsics = Tracker(self._scene, intrinsics), intrinsics
        return self._tracker


def main() -> None:
    run_node(TrackerNode)
