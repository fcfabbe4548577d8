"""Open3D's point-to-plane ICP as a tracker, to compare with."""

import math

import numpy as np
import shapely

from push_core import Pose2D, Scene
from push_core.pose import Array, from_frame, into_frame
from push_perception import Intrinsics
from push_perception.camera import scene_camera
from push_perception.detection.frame_files import load_open3d
from push_perception.tracking.template import Template

_SPACING_M = 0.002
_REACH_M = 0.005


class IcpTracker:
    """Registers the points near the last pose to the object's top and walls."""

    def __init__(self, scene: Scene, intrinsics: Intrinsics) -> None:
        open3d = load_open3d()
        self._object, self._intrinsics = scene.object, intrinsics
        self._camera_from_table = np.linalg.inv(scene_camera(scene).matrix)
        footprint, height_m = scene.object.footprint, scene.object.height
        rim = Template.of(footprint, height_m, _SPACING_M).rim
        levels = np.arange(_SPACING_M / 2, height_m, _SPACING_M)
        walls = [(*point[:2] + footprint.centroid, z, *point[2:4], 0) for point in rim for z in levels]
        left, low, right, high = footprint.shape.bounds
        grid = np.mgrid[left:right:_SPACING_M, low:high:_SPACING_M].reshape(2, -1)
        top = [(x, y, height_m, 0, 0, 1) for x, y in grid.T[shapely.contains_xy(footprint.shape, *grid)]]
        samples = np.array(walls + top)
        self._model = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(samples[:, :3]))
        self._model.normals = open3d.utility.Vector3dVector(samples[:, 3:])

    def update(self, depth_m: Array, last: Pose2D) -> Pose2D:
        open3d = load_open3d()
        lens, footprint = self._intrinsics, self._object.footprint
        pinhole = open3d.camera.PinholeCameraIntrinsic(
            *depth_m.shape[::-1], lens.fx, lens.fy, lens.cx, lens.cy
        )
        cloud = open3d.geometry.PointCloud.create_from_depth_image(
            open3d.geometry.Image(depth_m.data), pinhole, self._camera_from_table, depth_scale=1.0
        )
        outline = from_frame(last, footprint.outline)
        low, high = outline.min(axis=0) - _REACH_M, outline.max(axis=0) + _REACH_M
        box = open3d.geometry.AxisAlignedBoundingBox(
            (*low, _REACH_M), (*high, self._object.height + _REACH_M)
        )
        object_from_table = np.eye(4)
        cos, sin = math.cos(last.yaw), math.sin(last.yaw)
        object_from_table[:2] = [[cos, sin, 0, 0], [-sin, cos, 0, 0]]
        object_from_table[:2, 3] = into_frame(last, (0.0, 0.0))
        method = open3d.pipelines.registration.TransformationEstimationPointToPlane()
        result = open3d.pipelines.registration.registration_icp(
            cloud.crop(box), self._model, _REACH_M, object_from_table, method
        )
        found = np.linalg.inv(result.transformation)
        # ICP is free to tilt, so read the position where its points are: at the top.
        centre = found @ (*footprint.centroid, self._object.height, 1)
        yaw = 0.0 if footprint.is_disc else math.atan2(found[1, 0], found[0, 0])
        return Pose2D.of([*from_frame((*centre[:2], yaw), -footprint.centroid), yaw])
