"""The bytes of a ROS depth image as metres."""

import io
import struct
from typing import Any

import numpy as np
from PIL import Image

from push_core import ErrorCode, PushError
from push_core.pose import Array

MAX_PIXELS = 15_000_000
_COMPRESSED_HEADER = struct.Struct("<iff")
_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}


def decode_depth(data: Any, encoding: str, height: int, width: int, step: int, is_bigendian: bool) -> Array:
    """(H, W) float32 metres, 0 where unknown, from any buffer. Raises `CAMERA_FAULT` if it holds no depth."""
    if encoding not in _ENCODINGS:
        raise PushError(
            ErrorCode.CAMERA_FAULT,
            f"the image's encoding is {encoding!r}, not one of {', '.join(_ENCODINGS)}; use the depth topic",
        )
    if height * width > MAX_PIXELS:
        raise PushError(
            ErrorCode.CAMERA_FAULT,
            f"a {width} x {height} image is over the limit of {MAX_PIXELS:,} pixels; lower the resolution",
        )
    code, unit_m = _ENCODINGS[encoding]
    dtype = np.dtype((">" if is_bigendian else "<") + code)
    size = memoryview(data).nbytes
    if min(height, width) < 1 or step < width * dtype.itemsize or size < height * step:
        raise PushError(
            ErrorCode.CAMERA_FAULT,
            f"{size} bytes in rows of {step} do not make a {width} x {height} {encoding} image",
        )
    depth_m = np.ndarray((height, width), dtype, data, strides=(step, dtype.itemsize)).astype(np.float32)
    if dtype.kind == "f":
        depth_m[~((depth_m > 0) & (depth_m < np.inf))] = 0
    depth_m *= unit_m
    return depth_m


def decompress_depth(data: bytes, image_format: str) -> Array:
    """The (H, W) uint16 millimetres or float32 metres of a `compressedDepth` message, or `CAMERA_FAULT`.

    The message is a header and a 16-bit PNG. For metres, the PNG holds a / depth + b, and the header a and b.
    """
    try:
        _, a, b = _COMPRESSED_HEADER.unpack_from(data)
        with Image.open(io.BytesIO(data[_COMPRESSED_HEADER.size :]), formats=["PNG"]) as png:
            if not png.mode.startswith("I") or png.width * png.height > MAX_PIXELS:
                raise ValueError
            values = np.asarray(png).astype("<u2")
    except (struct.error, OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise PushError(
            ErrorCode.CAMERA_FAULT,
            f"the CompressedImage of format {image_format!r} is no 16-bit PNG of at most {MAX_PIXELS:,} "
            "pixels; set the driver's compressedDepth format to png, or use its raw depth topic",
        ) from None
    if not image_format.startswith("32FC1"):
        return values
    return np.divide(a, values - np.float32(b), out=np.zeros(values.shape, "<f4"), where=values > 0)
