"""Reading one depth image or point cloud from a file."""

import contextlib
import io
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from types import ModuleType

import numpy as np
from PIL import Image

from push_core import InputError
from push_core.files.documents import read_limited
from push_core.pose import Array
from push_perception.camera import Intrinsics
from push_perception.images import MAX_PIXELS

MAX_FILE_BYTES = 200_000_000
MIN_POINTS = 1000
DISTANCES_M = (0.2, 6.0)
"""The limits of a frame's median distance; beyond them its unit is wrong."""
_HEADER_BYTES = 10_000
_PICTURES = ("PNG", "TIFF", "PPM")  # For some other formats Pillow starts a program.


@dataclass(frozen=True)
class Frame:
    """(N, 3) points in the optical frame, in metres. `intrinsics` and `depth_m` are None for a cloud."""

    points: Array
    intrinsics: Intrinsics | None
    depth_m: Array | None


def default_intrinsics(width: int, height: int) -> Intrinsics:
    """Those of a Kinect's depth, registered to its colour image, at this size."""
    focal_px = 525 * width / 640
    return Intrinsics(focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)


def read_frame(path: Path, intrinsics: Intrinsics | None = None, unit_m: float | None = None) -> Frame:
    """Raises `InputError`. Unless `unit_m` is given, integers are millimetres and floats are metres."""
    readers = {".png": _read_png, ".npy": _read_npy, ".pcd": _read_cloud, ".ply": _read_cloud}
    if path.suffix.lower() not in readers:
        raise InputError(f"{path}: expected a file that ends in {', '.join(readers)}")
    values = readers[path.suffix.lower()](path, read_limited(path, MAX_FILE_BYTES))
    if values.dtype.kind not in "uif":
        raise InputError(f"{path}: expected an array of numbers, not of {values.dtype}")
    is_cloud = values.squeeze().ndim in (2, 3) and values.squeeze().shape[-1] == 3
    _check_count(path, values.size // 3 if is_cloud else values.size)
    scaled = values.squeeze() * np.float64(unit_m or (1.0 if values.dtype.kind == "f" else 0.001))
    scaled = np.where(np.isfinite(scaled), scaled, 0.0).astype(float, copy=False)
    if is_cloud:
        points, intrinsics = scaled.reshape(-1, 3), None
    elif scaled.ndim == 2 and min(scaled.shape) > 16:
        height, width = scaled.shape
        intrinsics = intrinsics or default_intrinsics(width, height)
        if not intrinsics.suits(scaled.shape):
            raise InputError(
                f"{path}: {intrinsics} is not for a {width} x {height} image; give its own FX FY CX CY"
            )
        points = intrinsics.points(scaled).reshape(-1, 3)
    else:
        raise InputError(f"{path}: expected (H, W) depth, or (N, 3) or (H, W, 3) points, not {values.shape}")

    points = points[points[:, 2] > 0]
    if len(points) < MIN_POINTS:
        raise InputError(
            f"{path}: {len(points)} points lie in front of the camera, and {MIN_POINTS} are needed; "
            "a cloud must be in the camera's optical frame, with z forward"
        )
    if not DISTANCES_M[0] <= (distance_m := _median_distance_m(points[:, 2])) <= DISTANCES_M[1]:
        raise InputError(
            f"{path}: the median distance is {distance_m:.4g} m, "
            f"outside {DISTANCES_M[0]:g}-{DISTANCES_M[1]:g} m; "
            "give the metres per unit, as in --unit 0.001 for millimetres"
        )
    return Frame(points, intrinsics, None if is_cloud else scaled)


def _median_distance_m(depths_m: Array) -> float:
    """Leaves out a background that lies well behind everything in range, such as a renderer's far plane."""
    median_m, near_m = float(np.median(depths_m)), depths_m[depths_m <= DISTANCES_M[1]]
    if median_m > DISTANCES_M[1] and len(near_m) >= MIN_POINTS and np.median(near_m) < median_m / 2:
        return float(np.median(near_m))
    return median_m


def _read_png(path: Path, content: bytes) -> Array:
    try:
        image = Image.open(io.BytesIO(content), formats=_PICTURES)
        _check_count(path, image.width * image.height)
        values = np.asarray(image)
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise InputError(f"{path}: not a complete PNG image of at most {MAX_PIXELS:,} pixels") from None
    if not image.mode.startswith("I"):
        raise InputError(f"{path}: a picture in mode {image.mode}, not depth; save 16-bit grey millimetres")
    return values


def _read_npy(path: Path, content: bytes) -> Array:
    try:
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, MemoryError, TokenError) as error:
        raise InputError(f"{path}: not a complete array of plain numbers from numpy.save ({error})") from None


def load_open3d() -> ModuleType:
    """It takes seconds to import, and system libraries that depth images do not need."""
    try:
        import open3d
    except ImportError as error:
        remedy = "run `scripts/install-system-packages --clouds`, or install libegl1, libgl1 and libusb-1.0-0"
        raise InputError(f"point clouds need Open3D, which cannot load ({error}); {remedy}") from None
    return open3d


def _read_cloud(path: Path, content: bytes) -> Array:
    if re.search(rb"(?:DATA|format)\s+ascii", content[:_HEADER_BYTES]):  # Open3D knows no lone CR.
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    counts = re.findall(rb"(?m)^(?:POINTS|element\s+vertex)\s+(\d{1,18})\s", content[:_HEADER_BYTES])
    if not counts:
        raise InputError(f"{path}: no PCD or PLY header with a count of points")
    _check_count(path, count := max(map(int, counts)))
    open3d = load_open3d()
    # Open3D pads a file that is cut short with stray memory. It prints a warning, or for text PCD nothing.
    with tempfile.NamedTemporaryFile() as copy, contextlib.redirect_stdout(io.StringIO()) as warnings:
        Path(copy.name).write_bytes(content)
        cloud = open3d.t.io.read_point_cloud(Path(copy.name), format=path.suffix[1:].lower())
    _, is_text, rows = content.partition(b"\nDATA ascii")
    if (
        cloud.is_empty()
        or "failed" in warnings.getvalue()
        or (is_text and rows.strip().count(b"\n") + 1 < count)
    ):
        raise InputError(f"{path}: the cloud is empty, damaged or cut short")
    return cloud.point.positions.numpy()


def _check_count(path: Path, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(f"{path}: {count:,} points are over the limit of {MAX_PIXELS:,}; thin them out")
