"""The pinhole camera. Pixel centres lie at integer coordinates, and depth is z, as in ROS."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numba import njit

from push_core import InputError, Scene
from push_core.pose import Array
from push_core.scene.equipment import Camera

_MOST_COEFFICIENTS = {"plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4}


@dataclass(frozen=True)
class Intrinsics:
    """Focal lengths and principal point in pixels, with the distortion as `camera_info` gives it.

    `shape` is the (H, W) of the images, if that is known. `matrix`, `points` and `View` are those of a
    pinhole, so a distorted image goes through `lens.rectifier` first.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = field(default=(), repr=False)
    distortion_model: str = field(default="plumb_bob", repr=False)
    shape: tuple[int, ...] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (self.fx > 0 and self.fy > 0 and math.isfinite(self.fx + self.fy + self.cx + self.cy)):
            raise InputError(f"{self} needs positive focal lengths and finite values; calibrate the camera")
        coefficients = np.trim_zeros(np.array(self.distortion, float), "b")
        object.__setattr__(self, "distortion", tuple(coefficients.tolist()))
        most = _MOST_COEFFICIENTS.get(self.distortion_model, 0)
        if len(coefficients) > most or not np.isfinite(coefficients).all():
            raise InputError(
                f"the distortion {self.distortion_model!r} {self.distortion} is not one that can be undone "
                f"({', '.join(_MOST_COEFFICIENTS)}); use the driver's rectified images"
            )

    @property
    def is_pinhole(self) -> bool:
        return not self.distortion and self.distortion_model != "equidistant"

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=float)

    def suits(self, shape: tuple[int, ...]) -> bool:
        """Whether (H, W) is the known shape, or else has the principal point well inside it."""
        if self.shape:
            return shape == self.shape
        return 0.1 * shape[1] < self.cx < 0.9 * shape[1] and 0.1 * shape[0] < self.cy < 0.9 * shape[0]

    def strided(self, stride: int) -> "Intrinsics":
        """The intrinsics of `image[::stride, ::stride]`."""
        fx, fy, cx, cy = (value / stride for value in (self.fx, self.fy, self.cx, self.cy))
        shape = self.shape and tuple(math.ceil(side / stride) for side in self.shape)
        return replace(self, fx=fx, fy=fy, cx=cx, cy=cy, shape=shape)

    def points(self, depth_m: Array) -> Array:
        """(H, W, 3) points in the optical frame."""
        v, u = np.indices(depth_m.shape)
        return np.dstack([(u - self.cx) / self.fx * depth_m, (v - self.cy) / self.fy * depth_m, depth_m])


class View(NamedTuple):
    """A camera in the table frame. `rays @ (u, v, 1)` is a pixel's ray per metre of depth."""

    position: Array
    rays: Array
    pixels: Array
    focal_px: float

    @classmethod
    def of(cls, table_from_camera: Array, intrinsics: Intrinsics) -> "View":
        rays = table_from_camera[:3, :3] @ np.linalg.inv(intrinsics.matrix)
        focal_px = math.sqrt(intrinsics.fx * intrinsics.fy)
        return cls(table_from_camera[:3, 3].copy(), rays, np.linalg.inv(rays).copy(), focal_px)


def scene_camera(scene: Scene) -> Camera:
    if scene.camera is None:
        raise InputError("the scene has no camera section; add one, or write a scene with `push detect`")
    if scene.camera.position[2] <= 0:
        raise InputError("camera.position is not above the table; it is in the table frame, with z up")
    return scene.camera


def calibration_covariance(scene: Scene) -> Array:
    """What `camera.error` means for a pose: that shift, and the turn that shifts the table's corners so."""
    error_m = scene.camera.error if scene.camera else 0.0
    return np.diag([error_m, error_m, 2 * error_m / math.hypot(*scene.table.size)]) ** 2


@njit(cache=True)
def project(view: View, x: float, y: float, z: float) -> tuple[float, float, float]:
    """The column, row and depth of a point. One behind the camera lands far outside the image."""
    m = view.pixels
    x, y, z = x - view.position[0], y - view.position[1], z - view.position[2]
    depth = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z
    if depth < 0.01:
        return -1e6, -1e6, 0.01
    return (
        (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z) / depth,
        (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z) / depth,
        depth,
    )


@njit(cache=True, error_model="numpy")
def at_height(view: View, u: float, v: float, z: float) -> tuple[float, float]:
    """Where a pixel's ray crosses the level `z`."""
    m = view.rays
    depth = (z - view.position[2]) / (m[2, 0] * u + m[2, 1] * v + m[2, 2])
    return (
        view.position[0] + depth * (m[0, 0] * u + m[0, 1] * v + m[0, 2]),
        view.position[1] + depth * (m[1, 0] * u + m[1, 1] * v + m[1, 2]),
    )


@njit(cache=True)
def pixel(image: Array, u: float, v: float) -> float:
    """The nearest pixel's value, or NaN outside the image."""
    if -0.5 < u < image.shape[1] - 0.5 and -0.5 < v < image.shape[0] - 0.5:
        return image[int(v + 0.5), int(u + 0.5)]
    return np.nan


@njit(cache=True)
def look_up(image: Array, view: View, points: Array, z: float) -> Array:
    """The image's values where (N, 2) points at the level `z` appear."""
    values = np.empty(len(points))
    for i in range(len(points)):
        u, v, _ = project(view, points[i, 0], points[i, 1], z)
        values[i] = pixel(image, u, v)
    return values
