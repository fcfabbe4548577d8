"""The camera's messages as arrays, and points as a cloud."""

import array

import numpy as np
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header

from push_core.pose import Array
from push_perception.images import decode_depth, decompress_depth


def depth_from(image: Image) -> Array:
    """(H, W) metres, 0 where unknown, or `PushError`."""
    return decode_depth(image.data, image.encoding, image.height, image.width, image.step, image.is_bigendian)


def decompressed(message: CompressedImage) -> Image:
    """The depth image in a `compressedDepth` message, or `PushError`."""
    depth = decompress_depth(bytes(message.data), message.format)
    return Image(
        header=message.header,
        height=depth.shape[0],
        width=depth.shape[1],
        encoding="32FC1" if depth.dtype.kind == "f" else "16UC1",
        step=depth.strides[0],
        data=array.array("B", depth.tobytes()),
    )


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
