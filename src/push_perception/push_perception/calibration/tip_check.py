"""Noticing a camera that has slid or turned, by whether it sees the ball where the arm holds it.

Such a camera still sees the table's plane where it was, so the table cannot tell.
"""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import shapely
from numpy.typing import ArrayLike

from push_core import ErrorCode, Pose2D, PushError, Scene
from push_core.pose import Array
from push_core.scene.things import Prism
from push_perception.calibration.ball import MIN_RADIUS_PX, Ball, BallNotSeen, ball_centre
from push_perception.calibration.camera_fit import CameraEstimate
from push_perception.calibration.transforms import transformed
from push_perception.camera import Intrinsics, project, scene_camera
from push_perception.lens import NO_CORRECTION
from push_perception.tracking.height_map import HeightMap

_STILL_M = 0.0003
LATENCY_S = 0.1  # A driver may stamp an image when it publishes it.
_TIP_AGE_S = 0.06
_KEPT_TIPS = 200
CHECK_FRAMES, _EVERY_FRAMES = 3, 15
_MAX_MISS_M = 0.002
_CLEAR_SIGMAS, _FAULT_SIGMAS = 4.0, 5.0
_LEAST_NOISE_M = 0.0003
_NOISE_PER_JITTER = 1.3
"""A sighting's error over the ball's jitter between frames. It exceeds 1 as much of the noise repeats."""
_KEPT_MISSES, _KEPT_JITTERS = 3, 20
_WINDOW_MARGIN_M = 0.025
_SOLID_MARGIN_M = 0.004
_HIDING_DEPTH_M = 0.01
"""Is given to pixels of a solid that stands before the ball, so that they count as hidden."""
Solids = Sequence[tuple[Prism, Pose2D]]


class TipCheck:
    """Keeps the latest misses: how far aside the camera placed the ball at each place where it rested.

    That is also how far it misplaces an object beside the ball.
    """

    def __init__(self, scene: Scene) -> None:
        camera = scene_camera(scene)
        self._misses_m = np.zeros((0, 2))
        self._is_measured_here = False
        self._camera, self._error_m = CameraEstimate(camera.matrix, NO_CORRECTION), camera.error
        self._ball = Ball(scene.pusher.radius, scene.pusher.rod_radius_m)
        self._has_ball = scene.pusher.is_ball
        self._tip = np.full(3, np.inf)
        self._windows: list[Array] = []
        self._frames = 0
        self._jitters_m2: deque[float] = deque(maxlen=_KEPT_JITTERS)

    @property
    def _noise_m(self) -> float:
        """The standard deviation of a miss along each axis, on a camera that has not moved."""
        jitter_m = math.sqrt(sum(self._jitters_m2) / max(len(self._jitters_m2), 1))
        return max(self._error_m, _LEAST_NOISE_M, _NOISE_PER_JITTER * jitter_m)

    @property
    def variance_m2(self) -> float:
        """What to add to a position's variance, so that three sigma covers any clear miss.

        The mean of the latest k misses is clear if it exceeds `_CLEAR_SIGMAS` times noise / √k.
        """
        counts = np.arange(1, len(self._misses_m) + 1)
        means_m = np.linalg.norm(np.cumsum(self._misses_m[::-1], axis=0), axis=1) / counts
        clear_m = means_m[means_m > _CLEAR_SIGMAS * self._noise_m / np.sqrt(counts)]
        return float(((clear_m.max() + self._noise_m) / 3) ** 2) if len(clear_m) else 0.0

    def update(self, height_map: HeightMap, tip: ArrayLike | None, solids: Solids) -> None:
        """Take a frame that has these objects and obstacles. `tip` is the ball's centre, if that is known.

        Once the ball is seen too far aside, this raises `CAMERA_FAULT` until it is seen in its place again.
        """
        if tip is not None and self._has_ball:
            if not np.linalg.norm(tip - self._tip) < _STILL_M:
                self._tip, self._frames, self._is_measured_here = np.array(tip, float), 0, False
            number, self._frames = self._frames % _EVERY_FRAMES, self._frames + 1
            with suppress(BallNotSeen):
                if number < CHECK_FRAMES:
                    window, lens = self._window(height_map)
                    self._windows[number:] = [window]
                if number == CHECK_FRAMES - 1:
                    self._measure(np.array(self._windows), lens, height_map.noise_m, solids)
        miss_m = np.linalg.norm(self._misses_m[-1:])
        if miss_m > (limit_m := max(_MAX_MISS_M, _FAULT_SIGMAS * self._noise_m)):
            raise PushError(
                ErrorCode.CAMERA_FAULT,
                f"the ball is seen {miss_m * 1000:.1f} mm from where the arm holds it (limit "
                f"{limit_m * 1000:.1f} mm): the camera was bumped, or the stick is bent; calibrate again",
            )

    def _window(self, height_map: HeightMap) -> tuple[Array, Intrinsics]:
        """The heights round the ball, and the intrinsics of that small image."""
        view = height_map.view
        u, v, depth_m = project(view, *self._tip.tolist())
        if not (0 < u < height_map.heights_m.shape[1] and 0 < v < height_map.heights_m.shape[0]):
            raise BallNotSeen("out of view")
        if self._ball.radius_m * view.focal_px / depth_m < MIN_RADIUS_PX:
            raise BallNotSeen("too small")
        reach_px = (2 * self._ball.radius_m + _WINDOW_MARGIN_M) * view.focal_px / depth_m
        left, top = max(int(u - reach_px), 0), max(int(v - reach_px), 0)
        (fx, _, cx), (_, fy, cy), _ = (view.pixels @ self._camera.table_from_camera[:3, :3]).tolist()
        window = height_map.heights_m[top : int(v + reach_px), left : int(u + reach_px)]
        return window.copy(), Intrinsics(fx, fy, cx - left, cy - top)

    def _measure(self, heights_m: Array, lens: Intrinsics, noise_m: float, solids: Solids) -> None:
        """Find the ball in (N, H, W) heights, leaving out the table, the objects and the obstacles."""
        tip, radius_m, matrix = self._tip, self._ball.radius_m, self._camera.table_from_camera
        expected = transformed(np.linalg.inv(matrix), tip)
        rays = lens.points(np.ones(heights_m.shape[1:])) @ matrix[:3, :3].T
        depths_m = (heights_m - matrix[2, 3]) / rays[..., 2]
        points = matrix[:3, 3] + depths_m[..., None] * rays
        is_solid = np.zeros(heights_m.shape, bool)
        for prism, place in solids:
            if tip[2] - radius_m < prism.height:
                outline = prism.footprint.placed(place).buffer(_SOLID_MARGIN_M)
                is_solid |= shapely.contains_xy(outline, points[..., 0], points[..., 1])
        is_near = (heights_m > 3 * noise_m) & (depths_m < expected[2] + 2 * radius_m)
        is_before = is_solid & (depths_m < expected[2] - radius_m)
        # A solid's margin at the ball's own depth may hold a part of the ball, or hide one.
        is_unsure = is_near & is_solid & ~is_before & (depths_m < expected[2] + 3 * noise_m)
        depths_m[is_before] = _HIDING_DEPTH_M
        depths_m[~is_near | (is_solid & ~is_before)] = 0
        depths_m[is_unsure] = np.nan

        centre = ball_centre(depths_m, lens, expected, matrix[2, :3], self._ball)
        elsewhere_m = self._misses_m[:-1] if self._is_measured_here else self._misses_m
        misses_m = np.vstack([elsewhere_m, self._camera.misses_m(tip[None], centre[None])])
        self._misses_m, self._is_measured_here = misses_m[-_KEPT_MISSES:], True
        on_ball = np.linalg.norm(points - transformed(matrix, centre), axis=-1) < 1.5 * radius_m
        if on_ball.any(axis=(1, 2)).all():
            middles_m = [expected[2] * rays[each].mean(axis=0) for each in on_ball]
            self._jitters_m2.append(np.var(middles_m, axis=0, ddof=1).sum() / 2)


class TipHistory:
    """Tells from the arm's stamped tips where the ball was in a frame, and whether it had settled there."""

    def __init__(self) -> None:
        self._tips: deque[tuple[float, ...]] = deque(maxlen=_KEPT_TIPS)
        self._resting = (math.inf, math.inf, math.inf)
        self._since_s = -math.inf

    def add(self, tip: tuple[float, float, float], stamp_s: float) -> None:
        if self._tips and stamp_s < self._tips[-1][0]:  # The clock was set back.
            self._tips.clear()
        if not (self._tips and math.dist(tip, self._resting) < _STILL_M):
            self._resting, self._since_s = tip, stamp_s
        self._tips.append((stamp_s, *tip))

    def at(self, stamp_s: float) -> Array | None:
        """The interpolated tip, or None if the arm was not heard at about that time."""
        if not (self._tips and self._tips[0][0] - LATENCY_S <= stamp_s <= self._tips[-1][0] + LATENCY_S):
            return None
        stamps_s, *axes = np.transpose(self._tips)
        return np.array([np.interp(stamp_s, stamps_s, axis) for axis in axes])

    def has_settled(self, stamp_s: float) -> bool:
        return bool(self._tips) and self._since_s + LATENCY_S < stamp_s < self._tips[-1][0] + _TIP_AGE_S
