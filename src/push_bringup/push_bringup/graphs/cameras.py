"""The depth cameras whose drivers `real.launch.py` can start."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class CameraDriver:
    """`depth_topic` lies in the graph's namespace, with `camera_info` beside it."""

    package: str
    executable: str
    namespace: str
    name: str
    depth_topic: str
    remedy: str
    parameters: Mapping[str, Any] = field(default_factory=dict)


_OTHER_STREAMS = ("color", "infra", "infra1", "infra2", "gyro", "accel", "motion")
CAMERAS = {
    "kinect": CameraDriver(
        package="kinect_ros2",
        executable="kinect_ros2_node",
        namespace="kinect",
        name="kinect_ros2",
        depth_topic="kinect/depth/image_raw",
        remedy="install fadlio/kinect_ros2 as an underlay and source it",
    ),
    "realsense": CameraDriver(
        package="realsense2_camera",
        executable="realsense2_camera_node",
        namespace="camera",
        name="camera",
        depth_topic="camera/camera/depth/image_rect_raw",
        remedy="install ros-jazzy-realsense2-camera",
        # The bare node starts every stream, and waits for a camera for ever.
        parameters={**{f"enable_{name}": False for name in _OTHER_STREAMS}, "wait_for_device_timeout": 15.0},
    ),
}
