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
        parameters={"enable_color": False, "enable_infra1": False, "enable_infra2": False},
    ),
}
