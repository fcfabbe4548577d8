"""`cloud` and `/diagnostics` of `tracker`. Nothing is computed while nobody subscribes."""

from typing import Any

import numpy as np
from push_msgs.msg import TrackerStatus
from sensor_msgs.msg import PointCloud2

from push_core import ErrorCode, Scene
from push_core.pose import Array
from push_core.ros.conversions import header_message
from push_core.ros.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from push_core.ros.node import PushNode
from push_core.waiting import Silence
from push_perception.calibration.transforms import transformed
from push_perception.camera import Intrinsics, scene_camera
from push_perception.lens import rectifier
from push_perception.ros.conversions import cloud_message

_CLOUD_PERIOD_S = 0.2
_CLOUD_COLUMNS = 213
_AROUND_TABLE_M = 0.1
_SILENT_S = 1.0


class TrackerDisplays:
    def __init__(self, node: PushNode[Any], scene: Scene) -> None:
        self._camera = scene_camera(scene)
        self._reach_m = np.array(scene.table.size) / 2 + _AROUND_TABLE_M
        self._status = TrackerStatus()
        self._status_silence, self._cloud_silence = Silence(), Silence()
        self._clouds = node.create_publisher(PointCloud2, "cloud", 1)
        publish_diagnostics(node, self._assess)

    def show_status(self, status: TrackerStatus) -> None:
        self._status = status
        self._status_silence.hear()

    def show_depth(self, depth_m: Array, intrinsics: Intrinsics, stamp_s: float) -> None:
        """The points about the table, thinned. They are in its frame, so a bad calibration shows."""
        if self._cloud_silence.age_s < _CLOUD_PERIOD_S or not self._clouds.get_subscription_count():
            return
        self._cloud_silence.hear()
        stride = max(depth_m.shape[1] // _CLOUD_COLUMNS, 1)
        rectify = rectifier(intrinsics, depth_m.shape, self._camera, stride)
        thinned_m = rectify(depth_m)
        points = transformed(self._camera.matrix, rectify.pinhole.points(thinned_m)[thinned_m > 0])
        near = (np.abs(points[:, :2]) < self._reach_m).all(axis=1) & (points[:, 2] > -_AROUND_TABLE_M)
        self._clouds.publish(cloud_message(header_message(stamp_s), points[near]))

    def _assess(self) -> dict[str, Health]:
        status, age_s = self._status, self._status_silence.age_s
        values = {"image_age_s": age_s, "processing_s": status.processing_time}
        if age_s > _SILENT_S:
            return {"camera": Health(ERROR, "no depth images; check the camera's driver", values)}
        level = {ErrorCode.NONE: OK, ErrorCode.OBJECT_LOST: WARN}.get(status.error_code, ERROR)
        return {"camera": Health(level, status.error_msg or "tracking", values)}
