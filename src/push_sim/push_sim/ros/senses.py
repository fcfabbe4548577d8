"""The ways in which `sim_bridge` tells where the object is."""

import array

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.msg import TrackerStatus
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from push_arm.arm import Position
from push_core import ErrorCode, Estimate, Pose2D
from push_core.ros.conversions import estimate_message, header_message
from push_sim.kinect.camera import Kinect

OPTICAL_FRAME = "kinect_depth"


class DepthCamera:
    """The simulated Kinect, with the real driver's topics, encoding and reliability."""

    def __init__(self, node: Node, kinect: Kinect) -> None:
        self.covered = False
        self._kinect = kinect
        self._images = node.create_publisher(Image, "depth/image_raw", 2)
        self._infos = node.create_publisher(CameraInfo, "depth/camera_info", 2)

    def publish(self, pose: Pose2D | None, tip: Position, stamp_s: float) -> None:
        depth_mm = self._kinect.render(pose, tip).astype("<u2", copy=False)
        if self.covered:  # What lies against the lens is too near to measure.
            depth_mm = np.zeros_like(depth_mm)
        (height, width), lens = depth_mm.shape, self._kinect.intrinsics
        shared = {"header": header_message(stamp_s, OPTICAL_FRAME), "height": height, "width": width}
        k = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], dtype=float)
        matrices = {"k": k.ravel(), "r": np.eye(3).ravel(), "p": (k @ np.eye(3, 4)).ravel()}
        self._infos.publish(CameraInfo(distortion_model="plumb_bob", d=[0.0] * 5, **matrices, **shared))
        data = array.array("B", depth_mm.tobytes())
        self._images.publish(Image(encoding="16UC1", step=2 * width, data=data, **shared))


class ExactPose:
    """The simulator's own pose on the tracker's topics."""

    def __init__(self, node: Node) -> None:
        self.covered = False
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "object_pose", 10)
        self._statuses = node.create_publisher(TrackerStatus, "tracker_status", 10)

    def publish(self, pose: Pose2D | None, tip: Position, stamp_s: float) -> None:
        if self.covered:
            code, reason = ErrorCode.CAMERA_FAULT, "the view is covered"
        elif pose is None:
            code, reason = ErrorCode.OBJECT_LOST, "the object has toppled or left the table"
        else:
            code, reason = ErrorCode.NONE, ""
            self._poses.publish(estimate_message(Estimate(pose, stamp_s=stamp_s)))
        header = header_message(stamp_s)
        self._statuses.publish(TrackerStatus(header=header, error_code=int(code), error_msg=reason))


class Unseen(ExactPose):
    """For a scene with a marker, whose poses another node makes from the truth."""

    def publish(self, pose: Pose2D | None, tip: Position, stamp_s: float) -> None:
        pass
