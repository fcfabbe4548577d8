"""The object's pose from one depth image after another."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from push_core import ErrorCode, Estimate, Obstacle, Pose2D, PushError, Scene
from push_core.pose import Array, rotate, wrap
from push_perception.calibration.tip_check import TipCheck
from push_perception.camera import Intrinsics, calibration_covariance, scene_camera
from push_perception.tracking.choice import choose, continues
from push_perception.tracking.fit import Fit, fit_pose
from push_perception.tracking.height_map import ExpectedTable, HeightMap, TableHidden
from push_perception.tracking.search import Search, obstacle_region
from push_perception.tracking.template import Template
from push_perception.unlisted.occupancy import Occupancy

_FINEST_PIXEL_M = 0.0009
_NOTABLE_SIZE_ERROR_M = 0.002
_SIZES_KEPT = 90
_MAX_EXTRAPOLATION_S = 0.25
_LEAST_STEP_M = 0.001  # A smaller step between frames may be noise, and needs no extrapolation.
_UNKNOWN_YAW_VARIANCE = math.pi**2 / 3


class Tracker:
    """Finds the scene's object and follows it. `problem` says why the last update gave None.

    Of the yaws that look alike, the first estimate has the one nearest to `start_yaw`.
    """

    def __init__(self, scene: Scene, intrinsics: Intrinsics, start_yaw: float = 0.0) -> None:
        self.intrinsics = intrinsics
        self.problem: PushError | None = None
        self._scene = scene
        self._last: Fit | None = None
        self._last_s, self._velocity = -math.inf, np.zeros(3)
        self._sizes: deque[Array] = deque(maxlen=_SIZES_KEPT)
        self._yaw = 0.0 if scene.object.footprint.is_disc else start_yaw
        self._tip_check = TipCheck(scene)
        self._occupancy = Occupancy(scene)
        self._prepare()

    @property
    def scene(self) -> Scene:
        return self._scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        scene_camera(scene)
        if scene.object != self._scene.object:
            self._last, self._yaw = None, 0.0
            self._sizes.clear()
        if (scene.camera, scene.pusher) != (self._scene.camera, self._scene.pusher):
            self._tip_check = TipCheck(scene)
        if any(
            getattr(scene, key) != getattr(self._scene, key) for key in ("table", "object", "pusher", "robot")
        ):
            self._occupancy = Occupancy(scene)
        changed, self._scene = scene != self._scene, scene
        if changed:
            self._prepare()

    @property
    def unlisted(self) -> tuple[Obstacle, ...]:
        """What stands on the table and is neither the object, a listed obstacle nor the arm.

        A thing that has become hidden stays in it. The tuple changes only when such a thing does.
        """
        return self._occupancy.obstacles

    @property
    def size_warning(self) -> str | None:
        """The size that most of the latest frames show, if that is clearly not the scene's.

        Poses allow for the difference.
        """
        if not self._sizes:
            return None
        (errors_m, deviations_m), template = np.median(self._sizes, axis=0), self._template
        if np.all(np.abs(errors_m) < np.maximum(3 * deviations_m, _NOTABLE_SIZE_ERROR_M)):
            return None
        return f"the object measures {template.size_text(errors_m)}, not {template.size_text()}"

    def _prepare(self) -> None:
        scene, camera = self._scene, scene_camera(self._scene)
        pixel_m = math.hypot(*camera.position) / min(self.intrinsics.fx, self.intrinsics.fy)
        self._stride = max(math.ceil(_FINEST_PIXEL_M / pixel_m), 1)
        self._table: ExpectedTable | None = None
        self._template = Template.of(scene.object.footprint, scene.object.height, pixel_m * self._stride)
        self._obstacles = obstacle_region(scene)
        self._search = Search(scene, self._template, self._obstacles)

    def update(
        self, depth_m: ArrayLike, stamp_s: float = 0.0, tip: ArrayLike | None = None, settled: bool = True
    ) -> Estimate | None:
        """The pose in an (H, W) image of metres, 0 or NaN where unknown; None if the object is not seen.

        `tip` is where the arm measures the ball's centre at about that time, moving or not. It has not
        `settled` if it has moved so lately that a frame with a late stamp may show it elsewhere.
        Raises `CAMERA_FAULT` if the image does not show the table, or a resting ball, where they should be.
        """
        try:
            height_map = self._height_map(np.asarray(depth_m))
        except PushError as problem:
            self.problem = PushError(problem.code, problem.message)
            if isinstance(problem, TableHidden):
                return None
            raise
        try:
            fit = self._follow(height_map, stamp_s) or self._find(height_map)
            estimate = self._estimate(fit, height_map, stamp_s)
            self._tip_check.update(height_map, tip if settled else None, self._scene, estimate.pose)
        except PushError as problem:
            self.problem = PushError(problem.code, problem.message)
            if problem.code is not ErrorCode.OBJECT_LOST:
                raise
            self._occupancy.update(height_map, self._scene, None, tip)
            return None
        self._remember(fit, stamp_s)
        estimate.covariance[[0, 1], [0, 1]] += self._tip_check.variance_m2
        self._occupancy.update(height_map, self._scene, estimate, tip)
        return replace(estimate, unlisted=self.unlisted)

    def _remember(self, fit: Fit, stamp_s: float) -> None:
        self._velocity = np.zeros(3)
        if self._last and 0 < (elapsed_s := stamp_s - self._last_s) < _MAX_EXTRAPOLATION_S:
            step = fit.pose - self._last.pose
            step[2] *= not self._template.is_round
            if math.hypot(*step[:2], step[2] * self._template.footprint.outer_radius_m) > _LEAST_STEP_M:
                self._velocity = step / elapsed_s
        self.problem, self._last, self._last_s = None, fit, stamp_s
        self._sizes.append(np.array([fit.size.mean_m, fit.size.deviations_m]))

    def _height_map(self, depth_m: Array) -> HeightMap:
        if self._table is None or self._table.shape != depth_m.shape:
            self._table = ExpectedTable(self._scene, self.intrinsics, depth_m.shape, self._stride)
        return self._table.height_map(depth_m)

    def _follow(self, height_map: HeightMap, stamp_s: float) -> Fit | None:
        """The fit from where the object would be if it kept its velocity, or else if it had stopped."""
        last, elapsed_s = self._last, stamp_s - self._last_s
        if last is None or self.problem is not None:
            return None
        guesses = [last]
        if self._velocity.any() and 0 < elapsed_s < _MAX_EXTRAPOLATION_S:
            guesses.insert(0, replace(last, pose=last.pose + self._velocity * elapsed_s))
        for guess in guesses:
            fit = fit_pose(self._template, height_map, guess.pose, self._obstacles, last.size)
            if fit and continues(self._template, fit, guess):
                return fit
        return None

    def _find(self, height_map: HeightMap) -> Fit:
        starts, size = self._search.candidates(height_map), self._last.size if self._last else None
        if self._last:  # Of a square's quarter turns, only the nearest keeps its length and width apart.
            period_rad = self._template.period_rad
            for start in starts:
                start[2] += period_rad * round((self._last.pose[2] - start[2]) / period_rad)
        fits = [
            fit
            for start in starts
            if (fit := fit_pose(self._template, height_map, start, self._obstacles, size))
        ]
        return choose(self._template, fits, self._last)

    def _estimate(self, fit: Fit, height_map: HeightMap, stamp_s: float) -> Estimate:
        footprint = self._scene.object.footprint
        calibration = calibration_covariance(self._scene)
        covariance = fit.covariance + calibration
        # Three sigma must cover what a skewed table may mean, unless the stated calibration error does.
        drift_m = height_map.drift_m(fit.pose[0], fit.pose[1], fit.height_m)
        excess = max(1 / 9 - calibration[0, 0] / (drift_m @ drift_m + 1e-18), 0)
        covariance[:2, :2] += excess * np.outer(drift_m, drift_m)
        if footprint.is_disc:
            covariance[2] = covariance[:, 2] = (0, 0, _UNKNOWN_YAW_VARIANCE)
        else:
            order = footprint.symmetry
            self._yaw = float(wrap(self._yaw + wrap((fit.pose[2] - self._yaw) * order) / order))
        arm = -rotate(footprint.centroid, self._yaw)
        lever = np.array([[1, 0, -arm[1]], [0, 1, arm[0]], [0, 0, 1]])
        return Estimate(Pose2D.of([*(fit.pose[:2] + arm), self._yaw]), lever @ covariance @ lever.T, stamp_s)
