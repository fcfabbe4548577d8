"""The camera's messages as arrays, and points as a cloud."""

import array

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header

from push_core.pose import Array
from push_perception import Intrinsics
from push_perception.images import decode_depth


def depth_from(image: Image) -> Array:
    """(H, W) metres, 0 where unknown, or `PushError`."""
    return decode_depth(image.data, image.encoding, image.height, image.width, image.step, image.is_bigendian)


def intrinsics_from(info: CameraInfo, image: Image) -> Intrinsics:
    """Raises `ValueError` unless `info` describes the lens that took `image`."""
    if (info.width, info.height) != (image.width, image.height):
        raise ValueError(
            f"camera_info is for {info.width} x {info.height} pixels, but the image has "
            f"{image.width} x {image.height}; take both from the depth stream"
        )
    fx, _, cx, _, fy, cy = info.k[:6].tolist()
    if not (fx > 0 and fy > 0):
        raise ValueError("camera_info holds no focal length; give the driver a calibration")
    return Intrinsics(fx=fx, fy=fy, cx=cx, cy=cy)


def cloud_message(header: Header, points: Array) -> PointCloud2:
    """The cloud of (N, 3) points."""
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=[
            PointField(name=axis, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, axis in enumerate("xyz")
        ],
        point_step=12,
        row_step=12 * len(points),
        data=array.array("B", np.asarray(points, "<f4").tobytes()),
        is_dense=True,
    )
