"""Real lenses, and the ideal pinhole image that the rest of the package works on.

A ray is given by its slopes (x / z, y / z) in the optical frame. On its way to a pixel it passes through the
scene's `LensCorrection`, then the distortion that the driver reports, then the focal lengths.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from push_core import ErrorCode, PushError
from push_core.pose import Array
from push_core.scene.equipment import LensCorrection
from push_perception.camera import Intrinsics

NO_CORRECTION = LensCorrection()
_MAX_SLOPE = 1.75
"""A wider lens is used up to 60° from its axis."""
_SLOPE_STEP = 0.01
_INVERSE_ROUNDS = 12
_DITHER_STEPS = (0.7548777, 0.5698403)
"""Multiples of these spread evenly over (0, 1) along a line in any direction."""


def reported_slopes(lens: LensCorrection, slopes: Array) -> Array:
    """The (..., 2) slopes at which the driver's intrinsics put true rays: f x (1 + k1 r² + k2 r⁴) + shift."""
    return lens.focal_scale * slopes * _radial_gain(lens, slopes) + lens.principal_shift


def true_slopes(lens: LensCorrection, reported: Array) -> Array:
    """The inverse of `reported_slopes`, by fixed-point iteration."""
    slopes = centred = (reported - lens.principal_shift) / lens.focal_scale
    for _ in range(_INVERSE_ROUNDS):
        slopes = centred / _radial_gain(lens, slopes)
    return slopes


def reported_points(lens: LensCorrection, points: Array) -> Array:
    """Where the driver's intrinsics and depths put true (..., 3) points of the optical frame."""
    return _points(
        reported_slopes(lens, points[..., :2] / points[..., 2:]), points[..., 2:] / lens.depth_scale
    )


def true_points(lens: LensCorrection, reported: Array) -> Array:
    """The inverse of `reported_points`."""
    depths_m = reported[..., 2:]
    return _points(true_slopes(lens, reported[..., :2] / depths_m), depths_m * lens.depth_scale)


def _points(slopes: Array, depths_m: Array) -> Array:
    return np.concatenate([slopes * depths_m, depths_m], axis=-1)


def _radial_gain(lens: LensCorrection, slopes: Array) -> Array:
    squared = slopes[..., :1] ** 2 + slopes[..., 1:] ** 2
    return 1 + squared * (lens.radial[0] + squared * lens.radial[1])


def raw_pixels(intrinsics: Intrinsics, slopes: Array) -> Array:
    """The (..., 2) column and row of rays in the driver's image, by the distortion models of ROS."""
    x, y = slopes[..., 0], slopes[..., 1]
    squared, coefficients = x * x + y * y, [*intrinsics.distortion, *[0.0] * 8]
    if intrinsics.distortion_model == "equidistant":
        radius = np.maximum(np.sqrt(squared), 1e-9)
        angle = np.arctan(radius)
        gain = angle / radius * np.polyval([*coefficients[3::-1], 1], angle**2)
        x, y = gain * x, gain * y
    else:
        k1, k2, p1, p2, k3, k4, k5, k6 = coefficients[:8]
        gain = np.polyval([k3, k2, k1, 1], squared) / np.polyval([k6, k5, k4, 1], squared)
        tangential = 2 * (p2 * x + p1 * y)
        x, y = (gain + tangential) * x + p2 * squared, (gain + tangential) * y + p1 * squared
    return np.stack([intrinsics.fx * x + intrinsics.cx, intrinsics.fy * y + intrinsics.cy], axis=-1)


@dataclass(frozen=True, eq=False)
class Rectifier:
    """Turns a driver's depth image into true metres as the ideal camera `pinhole` would see them.

    `sources` holds the flat index of the raw pixel that each new one copies, and `seen` where there is one.
    """

    pinhole: Intrinsics
    sources: Array
    seen: Array
    depth_scale: float
    stride: int = 0
    """Is set if the driver's camera is a pinhole already, whose image needs only thinning."""

    def __call__(self, depth_m: Array) -> Array:
        """A new float32 image, 0 where the camera has no pixel."""
        if self.stride:
            return np.multiply(
                depth_m[:: self.stride, :: self.stride], self.depth_scale, dtype=np.float32, order="C"
            )
        rectified_m = depth_m.take(self.sources).astype(np.float32, copy=False)
        rectified_m[~self.seen] = 0
        rectified_m *= self.depth_scale
        return rectified_m

    @property
    def field_of_view(self) -> tuple[float, float]:
        """The horizontal and vertical angles of a rectangle about the axis that is wholly in the image."""
        centre = np.array([self.pinhole.cx, self.pinhole.cy])
        half_px = np.minimum(centre, np.array(self.seen.shape[::-1]) - 1 - centre)
        while half_px.min() > 1:
            (left, top), (right, bottom) = np.ceil([centre - half_px, centre + half_px]).astype(int)
            window = self.seen[top:bottom, left:right]
            if window.all():
                break
            gaps = np.array([np.mean(~window[:, [0, -1]]), np.mean(~window[[0, -1]])])
            half_px -= gaps == gaps.max()
        return 2 * math.atan2(half_px[0], self.pinhole.fx), 2 * math.atan2(half_px[1], self.pinhole.fy)


@lru_cache(maxsize=4)
def rectifier(
    intrinsics: Intrinsics, shape: tuple[int, ...], lens: LensCorrection = NO_CORRECTION, stride: int = 1
) -> Rectifier:
    """The `Rectifier` of (H, W) images, with pixels `stride` times as wide. Raises `CAMERA_FAULT`.

    Depths are copied and never blended, which would invent surfaces at edges. Plain rounding would move a
    whole edge by up to half a pixel, so the choice between neighbours is dithered, and is right on average.
    """
    if len(shape) != 2:
        raise PushError(ErrorCode.CAMERA_FAULT, f"a depth image is (H, W), not {shape}")
    if not intrinsics.suits(shape):
        raise PushError(ErrorCode.CAMERA_FAULT, f"{intrinsics} is not for a {shape[1]} x {shape[0]} image")
    fx, fy = lens.focal_scale * intrinsics.fx, lens.focal_scale * intrinsics.fy
    if intrinsics.is_pinhole and not any(lens.radial):
        cx, cy = raw_pixels(intrinsics, np.array(lens.principal_shift)).tolist()
        sources = np.arange(shape[0] * shape[1]).reshape(shape)[::stride, ::stride].copy()
        pinhole = Intrinsics(fx, fy, cx, cy, shape=shape).strided(stride)
        return Rectifier(pinhole, sources, np.ones(sources.shape, bool), lens.depth_scale, stride)

    steps = np.arange(-_MAX_SLOPE, _MAX_SLOPE, _SLOPE_STEP)
    pixels, seen = _trace(intrinsics, shape, lens, steps, steps)
    # The new image reaches as far as the middles of the raw one's sides; its corners are stretched and poor.
    is_middle = np.abs(pixels / shape[::-1] - 0.5) < 0.1
    xs, ys = steps[(seen & is_middle[..., 1]).any(axis=0)], steps[(seen & is_middle[..., 0]).any(axis=1)]
    if not (len(xs) and len(ys)):
        raise PushError(ErrorCode.CAMERA_FAULT, "the distortion leaves no image; check camera_info's D")
    xs, ys = (
        np.arange(each[0] - _SLOPE_STEP, each[-1] + _SLOPE_STEP, stride / focal)
        for each, focal in zip((xs, ys), (fx, fy), strict=True)
    )
    pixels, seen = _trace(intrinsics, shape, lens, xs, ys)
    v, u = np.indices(seen.shape)
    a, b = _DITHER_STEPS
    columns, rows = pixels[..., 0] + (a * u + b * v) % 1, pixels[..., 1] + (b * u - a * v) % 1
    sources = np.ravel_multi_index((rows.astype(int), columns.astype(int)), shape, mode="clip")
    fx, fy = fx / stride, fy / stride
    pinhole = Intrinsics(fx, fy, -fx * float(xs[0]), -fy * float(ys[0]), shape=seen.shape)
    return Rectifier(pinhole, sources, seen, lens.depth_scale)


def _trace(
    intrinsics: Intrinsics, shape: tuple[int, ...], lens: LensCorrection, xs: Array, ys: Array
) -> tuple[Array, Array]:
    """The raw pixels of a grid of true slopes, and which of them the camera sees.

    Far from the axis a polynomial turns back into the image, where the real lens does not.
    """
    radii = np.arange(0, 2 * _MAX_SLOPE, _SLOPE_STEP)
    columns = raw_pixels(intrinsics, reported_slopes(lens, np.outer(radii, [1, 0])))[:, 0]
    turning = radii[:-1][np.diff(columns) <= 0].min(initial=math.inf)
    slopes = np.stack(np.meshgrid(xs, ys), axis=-1)
    pixels = raw_pixels(intrinsics, reported_slopes(lens, slopes))
    inside = ((pixels > -0.5) & (pixels < np.array(shape[::-1]) - 0.5)).all(axis=-1)
    seen = inside & (np.hypot(slopes[..., 0], slopes[..., 1]) < turning)
    return np.where(seen[..., None], pixels, 0), seen
