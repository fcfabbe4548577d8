"""Checking that the table lies where the scene says, and measuring heights above it."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from push_core import ErrorCode, PushError, Scene
from push_core.pose import Array, into_frame
from push_core.scene.things import Table
from push_perception.camera import Intrinsics, View, look_up, scene_camera
from push_perception.lens import rectifier

MAX_TILT_RAD = math.radians(0.7)
MAX_OFFSET_M = 0.006
EDGE_MARGIN_M = 0.008
"""A table's edge may lie this far inside the scene's."""
_SAMPLES = 8000
_MIN_SAMPLES = 50
_MIN_SHARE_SEEN = 0.15
_SETTLED_SHARE = 0.002
_ON_TABLE_M = 0.012
_SHADOW_REACH_M = 0.02
_COVER_HEIGHT_M = 0.15
_MIN_NOISE_M = 0.0003
_GRAIN_LAGS_PX = np.array([[2], [10]])
_KINECT_NO_DISPARITY = 2047
_USUAL_UNITS = (0.0001, 0.001, 0.01, 1 / 32, 0.05, 0.1, 0.125, 0.2, 0.25, 0.5, 10, 100, 1000)
"""True lengths of what is taken for a millimetre."""


class TableHidden(PushError):
    """The camera shows no table, for a reason that may pass."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.CAMERA_FAULT, message)


@dataclass(frozen=True)
class HeightMap:
    """One frame as (H, W) heights above the table, NaN where unknown.

    The table itself appeared at the height `plane @ (x, y, 1)`, which has been taken out along the rays.
    """

    heights_m: Array
    view: View
    noise_m: float
    plane: Array
    gapless: bool = False
    """The frame came without holes, so its driver may have filled them."""
    grain_m: float = 0.0
    """The part of the table's noise that comes in blobs of several pixels, as a stereo camera's does."""
    stick: tuple[float, float, float] = (math.inf, math.inf, 0.0)
    """The x, y and radius of a circle round the stick and its tip, if the arm has said where they are."""

    def drift_m(self, x: float, y: float, z: float) -> Array:
        """The (2,) error of a point's position, if the table appears tilted because the camera has moved."""
        offset = np.array([x, y]) - self.view.position[:2]
        below_m = self.view.position[2] - z
        return self.plane[:2] * below_m + offset * (self.plane @ (x, y, 1)) / self.view.position[2]


@njit(cache=True)
def robust_deviation(residuals: Array) -> float:
    """The standard deviation about zero, as if there were no outliers."""
    return 1.4826 * float(np.median(np.abs(residuals)))


class ExpectedTable:
    """The table as the scene's camera should see it in the driver's images of one shape.

    Heights are given for the ideal pinhole image, whose pixels are `stride` times as wide as the driver's.
    """

    def __init__(self, scene: Scene, intrinsics: Intrinsics, shape: tuple[int, ...], stride: int = 1) -> None:
        camera = scene_camera(scene)
        self.shape = shape
        self._rectify = rectifier(intrinsics, shape, camera, stride)
        self._view = view = View.of(camera.matrix, self._rectify.pinhole)
        self._borders = {gapless: _border(scene.table, gapless) for gapless in (False, True)}
        shape = self._rectify.seen.shape
        v, u = np.indices(shape, sparse=True)
        rays = [(a * u + (b * v + c)).ravel() for a, b, c in view.rays]
        depth_m = view.position[2] / np.maximum(-rays[2], 1e-6)
        x, y = (view.position[axis] + rays[axis] * depth_m for axis in (0, 1))
        on_table = (
            (np.abs(x) < scene.table.size[0] / 2) & (np.abs(y) < scene.table.size[1] / 2) & (rays[2] < 0)
        )
        inside = np.flatnonzero(on_table & self._rectify.seen.ravel())
        inside = np.random.default_rng(0).choice(inside, min(len(inside), 2 * _SAMPLES), replace=False)
        inside = inside[scene.table.margins_m(np.column_stack([x[inside], y[inside]])) > EDGE_MARGIN_M]
        for each in scene.obstacles:  # The floor of a bowl is almost the table.
            points = np.column_stack([x[inside], y[inside]])
            inside = inside[each.footprint.distances(into_frame(each.pose, points)) > 0]
        if len(inside) < _MIN_SAMPLES:
            raise _fault("by the scene's camera pose and the intrinsics, the table is out of view")
        chosen = np.sort(inside[:_SAMPLES])
        self._rows, self._columns = np.divmod(chosen, shape[1])
        self._expected_m = depth_m[chosen]
        self._plane_terms = np.array([x[chosen], y[chosen], np.ones(len(chosen))]).T
        a, b = self._columns / shape[1] - 0.5, self._rows / shape[0] - 0.5
        warp_terms = np.array([np.ones_like(a), a, b, a * a, a * b, b * b]).T  # By columns, for speed.
        self._warp_terms = warp_terms * self._expected_m[:, None] * view.position[2]

    def height_map(self, depth_m: Array) -> HeightMap:
        """The frame as heights. Raises `TableHidden`, or another `CAMERA_FAULT`, which will not pass."""
        depth_m = self._rectify(depth_m)
        measured_m = depth_m[self._rows, self._columns].astype(float)
        valid = (measured_m > 0) & (measured_m < np.inf)
        if valid.mean() < _MIN_SHARE_SEEN:
            raise TableHidden(f"only {valid.mean():.0%} of the table has depth; is the camera covered?")
        heights_m = np.where(valid, self._view.position[2] * (1 - measured_m / self._expected_m), np.inf)
        on_table = np.abs(heights_m) < _ON_TABLE_M
        for _ in range(4):
            if on_table.mean() < _MIN_SHARE_SEEN:
                raise self._diagnosis(measured_m[valid], self._expected_m[valid])
            warp = _least_squares(self._warp_terms, heights_m, on_table)
            residuals_m = heights_m - self._warp_terms @ warp
            noise_m = max(robust_deviation(residuals_m[::4][on_table[::4]]), _MIN_NOISE_M)
            before, on_table = on_table, np.abs(residuals_m) < min(3.5 * noise_m, _ON_TABLE_M)
            if np.count_nonzero(on_table != before) < _SETTLED_SHARE * len(on_table):
                break

        plane = _least_squares(self._plane_terms, heights_m, on_table)
        tilt_rad, offset_m = math.hypot(*plane[:2]), float(heights_m[on_table].mean())
        rise_m = np.ptp(self._plane_terms @ plane)  # The sensor's own ripples can tilt a small table.
        if (tilt_rad > MAX_TILT_RAD and rise_m > MAX_OFFSET_M) or abs(offset_m) > MAX_OFFSET_M:
            raise _moved(
                f"the table is tilted by {math.degrees(tilt_rad):.1f}° and {offset_m * 1000:+.0f} mm off "
                f"(limits {math.degrees(MAX_TILT_RAD):g}° and {MAX_OFFSET_M * 1000:g} mm)"
            )
        gapless = bool(valid[self._columns > depth_m.shape[1] / 8].all())  # Stereo leaves the left blank.
        heights_m = _heights(depth_m, self._view, warp)
        grain_m = _grain_m(heights_m, self._rows[::8][on_table[::8]], self._columns[::8][on_table[::8]])
        height_map = HeightMap(heights_m, self._view, noise_m, plane, gapless, grain_m)
        self._check_edges(height_map)
        if gapless:  # Holes that were filled from their farthest neighbours lie under the table.
            np.putmask(height_map.heights_m, height_map.heights_m < -2.5 * noise_m, np.nan)
        return height_map

    def _check_edges(self, height_map: HeightMap) -> None:
        """A camera that slid or panned sees the same plane, but looks past an edge."""
        short = []
        for (axis, sign), points in self._borders[height_map.gapless].items():
            heights_m = look_up(height_map.heights_m, self._view, points, 0.0)
            past, seen = heights_m < -2 * _ON_TABLE_M, np.count_nonzero(heights_m < _ON_TABLE_M)
            if height_map.gapless and past.sum() < 0.8 * seen:  # A shadow may be filled with the floor.
                inner = points - sign * _SHADOW_REACH_M * np.eye(2)[axis]
                past &= ~(look_up(height_map.heights_m, self._view, inner, 0.0) < -2 * _ON_TABLE_M)
            if past.sum() >= max(10, 0.4 * seen):
                short.append("-+"[sign > 0] + "xy"[axis])
        if short:
            raise _fault(
                f"the table ends over {EDGE_MARGIN_M * 1000:g} mm short at {', '.join(short)}: "
                "table.size is too large, or the camera was bumped and must be calibrated again"
            )

    def _diagnosis(self, measured_m: Array, expected_m: Array) -> PushError:
        def matches(depth_m: Array) -> bool:
            return bool(np.mean(np.abs(depth_m / expected_m - 1) < 0.08) > 0.6)

        ratio = float(np.median(measured_m / expected_m))
        found = f"the table appears at {np.median(measured_m):.4g} m, not {np.median(expected_m):.3g} m"
        for raw in (measured_m, measured_m * 1000):
            saturated = np.mean(np.abs(raw - _KINECT_NO_DISPARITY) < 0.5) > 0.01 and raw.max() < 2048
            if saturated or (matches(348 / np.maximum(1090 - raw, 1)) and not matches(raw / 1000)):
                return _fault(f"{found}: the image holds raw disparity; use the driver's topic in metres")
        unit = min(_USUAL_UNITS, key=lambda each: abs(math.log(each * ratio)))
        if matches(measured_m * unit) or ratio > 5:
            unit = unit if matches(measured_m * unit) else 1 / ratio
            return _fault(
                f"{found}: wrong units; what is read as 1 mm is {unit:.4g} mm, "
                f"so set camera.depth_scale to {unit * self._rectify.depth_scale:.4g}"
            )
        height_m = self._view.position[2] * (1 - ratio)
        if height_m > _COVER_HEIGHT_M:
            return TableHidden(f"{found}; is the camera covered?")
        return _moved(found)


def _border(table: Table, gapless: bool) -> dict[tuple[int, int], Array]:
    """The (N, 2) points that must be on the table, by the axis and the sign of the edge that they follow."""
    half_m, inset_m, sides = np.array(table.size) / 2, EDGE_MARGIN_M * (1.5 if gapless else 1), {}
    for axis, sign in [(0, -1), (0, 1), (1, -1), (1, 1)]:
        sides[axis, sign] = points = np.outer(np.linspace(-0.9, 0.9, 60), half_m)
        points[:, axis] = sign * (half_m[axis] - inset_m)
        if table.disc:
            points *= (table.disc - inset_m) / np.linalg.norm(points, axis=1, keepdims=True)
    return sides


def _grain_m(heights_m: Array, rows: Array, columns: Array) -> float:
    """The noise round these pixels of the table that near neighbours share, and farther ones do not."""
    others = np.minimum(columns + _GRAIN_LAGS_PX, heights_m.shape[1] - 1)
    steps_m = heights_m[rows, others] - heights_m[rows, columns]
    steps_m = steps_m[:, (np.abs(steps_m) < _ON_TABLE_M).all(axis=0)]
    near_m2, far_m2 = (steps_m**2).sum(axis=1) / max(steps_m.shape[1], 1)
    return math.sqrt(max(far_m2 - near_m2, 0) / 2)


def _fault(message: str) -> PushError:
    return PushError(ErrorCode.CAMERA_FAULT, message)


def _moved(evidence: str) -> PushError:
    return _fault(f"{evidence}: the camera was bumped or moved; calibrate it again")


def _least_squares(terms: Array, values: Array, chosen: Array) -> Array:
    """The coefficients of (N, K) terms that best give the `chosen` ones of N values."""
    weighted = terms.T * chosen
    return np.linalg.solve(
        weighted @ terms + 1e-6 * np.eye(len(weighted)), weighted @ np.where(chosen, values, 0)
    )


@njit(cache=True, error_model="numpy")
def _heights(depth_m: Array, view: View, warp: Array) -> Array:
    """`warp` is the error of inverse depth, which the sensor measures, as a quadratic in the image."""
    rows, columns = depth_m.shape
    heights = np.empty((rows, columns), np.float32)
    top, per_column, squared = view.position[2], view.rays[2, 0], warp[3]
    for v in range(rows):
        b = v / rows - 0.5
        constant, linear = warp[0] + b * (warp[2] + b * warp[5]), warp[1] + b * warp[4]
        fall = view.rays[2, 1] * v + view.rays[2, 2]
        for u in range(columns):
            a, depth = u * (1 / columns) - 0.5, depth_m[v, u]
            corrected = depth / (1 - depth * (constant + a * (linear + a * squared)))
            heights[v, u] = top + corrected * (fall + per_column * u) if 0 < depth < np.inf else np.nan
    return heights
