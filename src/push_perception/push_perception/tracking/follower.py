"""What the tracker knows of one object: where it was, how it moved, and how large it looks."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from push_core import Estimate, Pose2D, PushError, Scene
from push_core.pose import Array, from_frame, rotate, wrap
from push_core.scene.things import Prism
from push_perception.camera import calibration_covariance, look_up
from push_perception.tracking.choice import continues
from push_perception.tracking.edges import top_band_m
from push_perception.tracking.fit import Fit, fit_pose
from push_perception.tracking.height_map import HeightMap
from push_perception.tracking.search import Search, obstacle_region
from push_perception.tracking.template import Template

MAX_EXTRAPOLATION_S = 0.25
_NOTABLE_SIZE_ERROR_M = 0.002
_SIZES_KEPT = 90
_LEAST_STEP_M = 0.001  # A smaller step between frames may be noise, and needs no extrapolation.
_UNKNOWN_YAW_VARIANCE = math.pi**2 / 3
_BARE_SHARE = 0.1
_BESIDE_M = 0.03


class Follower:
    """Follows the object `name`, which is first sought at `start`, with the look-alike yaw nearest to `yaw`.

    `last` and `estimate` are from the last frame that showed it, at `last_s`.
    `problem` says why it has not been seen since, and `has_left` that it is known to be gone from there.
    """

    def __init__(self, name: str, prism: Prism, start: Pose2D | None, yaw: float) -> None:
        self.name, self.prism = name, prism
        self.problem: PushError | None = None
        self.last: Fit | None = None
        self.estimate: Estimate | None = None
        self.last_s, self.has_left = -math.inf, False
        self._start = start and np.append(from_frame(start, prism.footprint.centroid), start.yaw)
        self._yaw = 0.0 if prism.footprint.is_disc else start.yaw if start else yaw
        self._velocity, self._outlined = np.zeros(3), np.zeros(3)
        self._region: shapely.Geometry | None = None
        self._sizes: deque[Array] = deque(maxlen=_SIZES_KEPT)

    def prepare(self, scene: Scene, pixel_m: float) -> None:
        """Take the scene's table and obstacles, and the size of a pixel on the table."""
        self.template = Template.of(self.prism.footprint, self.prism.height, pixel_m)
        self._obstacles = obstacle_region(scene.obstacles)
        self._search = Search(scene, self.template, self._obstacles)
        self._calibration = calibration_covariance(scene)

    @property
    def place(self) -> Array | None:
        """The centroid's pose when it was last seen, or else where it is first sought."""
        return self.last.pose if self.last else self._start

    @property
    def region(self) -> shapely.Geometry:
        """Where it stood when it was last seen, with a margin."""
        if self._region is None:
            self._region = obstacle_region([self.prism.at(self.estimate.pose)] if self.estimate else [])
        return self._region

    @property
    def is_seen(self) -> bool:
        return self.last is not None and self.problem is None

    @property
    def is_moving(self) -> bool:
        return self.is_seen and bool(self._velocity.any())

    @property
    def size_warning(self) -> str | None:
        if not self._sizes:
            return None
        (errors_m, deviations_m), template = np.median(self._sizes, axis=0), self.template
        if np.all(np.abs(errors_m) < np.maximum(3 * deviations_m, _NOTABLE_SIZE_ERROR_M)):
            return None
        return f"measures {template.size_text(errors_m)}, not {template.size_text()}"

    def is_beside(self, other: "Follower") -> bool:
        """Whether the two were last seen so near to each other that a fit must allow for it."""
        reach_m = self.prism.footprint.outer_radius_m + other.prism.footprint.outer_radius_m + _BESIDE_M
        return bool(self.last and other.last and math.dist(self.last.pose[:2], other.last.pose[:2]) < reach_m)

    def follow(
        self, frame: HeightMap, stamp_s: float, others: Sequence[shapely.Geometry], at_rest: bool
    ) -> Fit | None:
        """The fit from where the object would be if it kept its velocity, or else if it had stopped."""
        last, elapsed_s = self.last, stamp_s - self.last_s
        if last is None:
            return None
        guesses = [last]
        if self.is_moving and 0 < elapsed_s < MAX_EXTRAPOLATION_S:
            guesses.insert(0, replace(last, pose=last.pose + self._velocity * elapsed_s))
        for guess in guesses:
            fit = fit_pose(self.template, frame, guess.pose, [self._obstacles, *others], last.size, at_rest)
            if fit and continues(self.template, fit, guess):
                return fit
        return None

    def search(self, frame: HeightMap, taken: Sequence[shapely.Geometry]) -> list[Fit]:
        """Fits to all that looks like the object, outside the regions that other objects have `taken`."""
        starts, size = self._search.candidates(frame, taken), self.last.size if self.last else None
        if self.last:  # Of a square's quarter turns, only the nearest keeps its length and width apart.
            period_rad = self.template.period_rad
            for start in starts:
                start[2] += period_rad * round((self.last.pose[2] - start[2]) / period_rad)
        elif self._start is not None:  # Many look-alikes could crowd it out of the candidates.
            starts.append(self._start)
        obstacles = [self._obstacles, *taken]
        return [fit for start in starts if (fit := fit_pose(self.template, frame, start, obstacles, size))]

    def check_place(self, frame: HeightMap, taken: Sequence[shapely.Geometry]) -> None:
        """Set `has_left` if the camera sees past where the top was, or another object stands there."""
        if self.last and not self.has_left:
            points, top_m = from_frame(self.last.pose, self.template.top), self.last.height_m
            heights_m = look_up(frame.heights_m, frame.view, points, top_m)
            is_bare = heights_m < top_m - top_band_m(top_m, frame.noise_m)[0]
            for region in taken:
                is_bare |= shapely.contains_xy(region, *points.T)
            self.has_left = bool(is_bare.mean() > _BARE_SHARE)

    def accept(self, fit: Fit, frame: HeightMap, stamp_s: float) -> None:
        """Take a fit as the object."""
        self._velocity, is_first = np.zeros(3), self.last is None
        if self.last and 0 < (elapsed_s := stamp_s - self.last_s) < MAX_EXTRAPOLATION_S:
            step = self._step(self.last.pose, fit.pose)
            if self._length_m(step) > _LEAST_STEP_M:
                self._velocity = step / elapsed_s
        self.problem, self.last, self.last_s, self.has_left = None, fit, stamp_s, False
        self._sizes.append(np.array([fit.size.mean_m, fit.size.deviations_m]))
        self.estimate = self._estimate(fit, frame, stamp_s)
        if is_first or self._length_m(self._step(self._outlined, fit.pose)) > _LEAST_STEP_M:
            self._region, self._outlined = None, fit.pose

    def _step(self, before: Array, after: Array) -> Array:
        return (after - before) * (1, 1, not self.template.is_round)

    def _length_m(self, step: Array) -> float:
        return math.hypot(*step[:2], step[2] * self.template.footprint.outer_radius_m)

    def _estimate(self, fit: Fit, frame: HeightMap, stamp_s: float) -> Estimate:
        footprint = self.prism.footprint
        covariance = fit.covariance + self._calibration
        # Three sigma must cover what a skewed table may mean, unless the stated calibration error does.
        drift_m = frame.drift_m(fit.pose[0], fit.pose[1], fit.height_m)
        excess = max(1 / 9 - self._calibration[0, 0] / (drift_m @ drift_m + 1e-18), 0)
        covariance[:2, :2] += excess * np.outer(drift_m, drift_m)
        if footprint.is_disc:
            covariance[2] = covariance[:, 2] = (0, 0, _UNKNOWN_YAW_VARIANCE)
        else:
            order = footprint.symmetry
            self._yaw = float(wrap(self._yaw + wrap((fit.pose[2] - self._yaw) * order) / order))
        arm = -rotate(footprint.centroid, self._yaw)
        lever = np.array([[1, 0, -arm[1]], [0, 1, arm[0]], [0, 0, 1]])
        return Estimate(Pose2D.of([*(fit.pose[:2] + arm), self._yaw]), lever @ covariance @ lever.T, stamp_s)
