"""What a Kinect 360, or a stereo camera, makes of exact depth.

The Kinect's axial and lateral noise follow Nguyen, Izadi and Lovell (2012). Disparity comes in eighths of a
pixel over a 75 mm baseline. There is no depth in the projector's shadow, and little at edges and on grazing
surfaces.
"""

import math

import numpy as np
from numba import njit
from scipy import ndimage

from push_core.pose import Array
from push_perception import Intrinsics

BASELINE_M = 0.075
RANGE_M = (0.5, 4.0)
_EIGHTHS_AT_1_M = 8 * 580 * BASELINE_M
_HOLES_FROM_RAD, _HOLES_TO_RAD, _MOST_HOLES = math.radians(72), math.radians(85), 0.9
_LEVELS = 256
_POOL = 1 << 16
_STEREO_BASELINE_M = 0.05
_STEREO_NOISE_PER_M = 0.0024
"""The standard deviation of inverse depth: 2.4 mm at 1 m."""
_GRAIN_PX, _WANDER_PX, _BLUR_PX = 3.0, 1.0, 1.2
_STEP_PER_M = 0.02


class DepthNoise:
    """Each row of each frame reads its noise from new places in a pool, which is faster than drawing it."""

    def __init__(self, intrinsics: Intrinsics, rng: np.random.Generator) -> None:
        self._lens = np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy], np.float32)
        self._rng = rng
        normal = rng.standard_normal(_POOL // 2, np.float32)
        self._normal = rng.permutation(np.concatenate([normal, -normal]))
        self._uniform = rng.random(_POOL, np.float32)
        incidence = np.minimum(np.arccos((np.arange(_LEVELS) + 0.5) / _LEVELS), _HOLES_TO_RAD)
        steepness = incidence / (math.pi / 2 - incidence)
        holes = np.interp(incidence, [_HOLES_FROM_RAD, _HOLES_TO_RAD], [0, _MOST_HOLES])
        by_cosine = np.column_stack([0.8 + 0.035 * steepness, 0.0001 * np.minimum(steepness, 8) ** 2, holes])
        self._by_cosine = by_cosine.astype(np.float32)

    def apply(self, ideal_m: Array) -> Array:
        """(H, W) uint16 millimetres, 0 where unknown, from finite float32 metres."""
        rows, columns = ideal_m.shape
        starts = self._rng.integers(0, _POOL - columns, (rows, 4))
        cosines = _cosines(1 / ideal_m, self._lens)
        lit_m = lit_depth(ideal_m, self._lens[0] * BASELINE_M)
        return _measure(lit_m, cosines, self._by_cosine, self._normal, self._uniform, starts)


class StereoNoise:
    """A camera like a RealSense D435, which matches windows of pixels between two images.

    So its noise is alike over `_GRAIN_PX`, edges wander by `_WANDER_PX`, near things grow, and creases and
    small steps are blurred. Half of the noise's variance repeats in every frame, as the projected dots do.
    """

    def __init__(self, intrinsics: Intrinsics, rng: np.random.Generator) -> None:
        self._disparity_at_1_m, self._rng = intrinsics.fx * _STEREO_BASELINE_M, rng
        self._fixed: Array | None = None

    def apply(self, ideal_m: Array) -> Array:
        """(H, W) uint16 millimetres, 0 where unknown, from finite float32 metres."""
        if self._fixed is None:
            self._fixed = self._fields(ideal_m.shape)
        down, across, axial = (self._fixed + self._fields(ideal_m.shape)) / math.sqrt(2)
        sharp = ndimage.maximum_filter(1 / ideal_m, (1, 3))
        sharp = np.where(sharp - 1 / ideal_m > _STEP_PER_M, sharp, 1 / ideal_m)
        blurred = ndimage.gaussian_filter(sharp, _BLUR_PX)
        inverse = np.where(np.abs(blurred - sharp) < _STEP_PER_M, blurred, sharp)
        inverse *= lit_depth(1 / sharp, self._disparity_at_1_m) > 0
        sources = np.indices(ideal_m.shape) + _WANDER_PX * np.array([down, across])
        inverse = ndimage.map_coordinates(inverse, sources, order=0, mode="nearest")
        noisy = np.where(inverse > 0, inverse + _STEREO_NOISE_PER_M * axial, np.inf)
        return np.rint(1000 / noisy).astype(np.uint16)

    def _fields(self, shape: tuple[int, ...]) -> Array:
        """Three smooth random images of unit variance."""
        white = self._rng.standard_normal((3, *shape), np.float32)
        return ndimage.gaussian_filter(white, (0, _GRAIN_PX, _GRAIN_PX)) * (
            2 * math.sqrt(math.pi) * _GRAIN_PX
        )


@njit(cache=True)
def fill_holes(depth_mm: Array) -> None:
    """Give each hole, in reading order, the farthest depth above, below or left of it, as a driver may."""
    for v in range(1, depth_mm.shape[0] - 1):
        for u in range(1, depth_mm.shape[1]):
            if depth_mm[v, u] == 0:
                depth_mm[v, u] = depth_mm[v - 1 : v + 2, u - 1 : u + 1].max()


@njit(cache=True, fastmath=True, error_model="numpy")
def _cosines(inverse: Array, lens: Array) -> Array:
    """The cosine of each pixel's incidence, in `_LEVELS` steps. At a jump in depth it is near zero."""
    rows, columns = inverse.shape
    fx, fy, cx, cy = lens[0], lens[1], lens[2], lens[3]
    one, half, most = np.float32(1), np.float32(0.5), np.float32(_LEVELS - 1)
    cosines = np.full((rows, columns), _LEVELS - 1, np.uint8)
    for v in range(1, rows - 1):
        y = (np.float32(v) - cy) / fy
        above, row, below, out = inverse[v - 1], inverse[v], inverse[v + 1], cosines[v]
        for u in range(columns - 2):
            x = (np.float32(u + 1) - cx) / fx
            nx, ny = (row[u + 2] - row[u]) * fx * half, (below[u + 1] - above[u + 1]) * fy * half
            nz = row[u + 1] - x * nx - y * ny
            out[u + 1] = most * row[u + 1] / np.sqrt((nx * nx + ny * ny + nz * nz) * (x * x + y * y + one))
    return cosines


@njit(cache=True, fastmath=True, error_model="numpy")
def lit_depth(ideal: Array, disparity_at_1_m: float) -> Array:
    """Depth where the projector, to the right of the camera, reaches; 0 elsewhere and out of range."""
    lit = np.empty_like(ideal)
    for v in range(ideal.shape[0]):
        leftmost = 1e9
        for u in range(ideal.shape[1] - 1, -1, -1):
            depth = ideal[v, u]
            column = u - disparity_at_1_m / depth
            lit[v, u] = depth if column < leftmost and RANGE_M[0] < depth < RANGE_M[1] else 0
            leftmost = min(leftmost, column)
    return lit


@njit(cache=True, fastmath=True, error_model="numpy")
def _measure(
    lit: Array, cosines: Array, by_cosine: Array, normal: Array, uniform: Array, starts: Array
) -> Array:
    rows, columns = lit.shape
    depth_mm = np.empty((rows, columns), np.uint16)
    depths, grazing = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for v in range(rows):
        across, down, axial = normal[starts[v, 0] :], normal[starts[v, 1] :], normal[starts[v, 2] :]
        chance = uniform[starts[v, 3] :]
        for u in range(columns):
            lateral = by_cosine[cosines[v, u], 0]
            column = np.uintp(min(max(int(u + 0.5 + lateral * across[u]), 0), columns - 1))
            row = np.uintp(min(max(int(v + 0.5 + lateral * down[u]), 0), rows - 1))
            cosine = cosines[row, column]
            depths[u] = lit[row, column] if chance[u] >= by_cosine[cosine, 2] else 0
            grazing[u] = by_cosine[cosine, 1]
        for u in range(columns):
            z = max(depths[u], 0.1)
            z += axial[u] * (0.0012 + 0.0019 * (z - 0.4) ** 2 + grazing[u] / math.sqrt(z))
            millimetres = 1000 * _EIGHTHS_AT_1_M / np.rint(_EIGHTHS_AT_1_M / z) + 0.5
            depth_mm[v, u] = millimetres if depths[u] > 0 else 0
    return depth_mm
