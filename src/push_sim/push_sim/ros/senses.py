"""The ways in which `sim_bridge` tells where the objects are."""

import array
from collections.abc import Mapping

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from push_arm.arm import Position
from push_core import ErrorCode, Estimate, Pose2D, PushError, Scene
from push_core.ros.conversions import header_message
from push_perception.ros.sightings import SightingPublisher
from push_sim.kinect.camera import Kinect

OPTICAL_FRAME = "kinect_depth"


class DepthCamera:
    """The simulated Kinect, with the real driver's topics, encoding and reliability."""

    def __init__(self, node: Node, kinect: Kinect) -> None:
        self.covered = False
        self._kinect = kinect
        self._images = node.create_publisher(Image, "depth/image_raw", 2)
        self._infos = node.create_publisher(CameraInfo, "depth/camera_info", 2)

    def publish(self, poses: Mapping[str, Pose2D], tip: Position, stamp_s: float) -> None:
        depth_mm = self._kinect.render(poses, tip).astype("<u2", copy=False)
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
    """The simulator's own poses on the tracker's topics."""

    def __init__(self, node: Node, scene: Scene) -> None:
        self.covered = False
        self._names = list(scene.prisms)
        self._sightings = SightingPublisher(node, scene)

    def publish(self, poses: Mapping[str, Pose2D], tip: Position, stamp_s: float) -> None:
        problem = PushError(ErrorCode.OBJECT_LOST, "the object has toppled or left the table")
        if self.covered:
            poses, problem = {}, PushError(ErrorCode.CAMERA_FAULT, "the view is covered")
        estimates = {name: Estimate(pose, stamp_s=stamp_s) for name, pose in poses.items()}
        problems = {name: problem for name in self._names if name not in poses}
        self._sightings.publish(header_message(stamp_s), estimates, problems)


class Unseen(ExactPose):
    """For a scene with a marker, whose poses another node makes from the truth."""

    def publish(self, poses: Mapping[str, Pose2D], tip: Position, stamp_s: float) -> None:
        pass
