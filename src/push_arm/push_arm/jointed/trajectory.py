"""Joint trajectories, and the curve that a controller makes of their points."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline, make_interp_spline

from push_arm.arm import Unplannable
from push_core.pose import Array

_SHORTEST_STEP_S = 0.02


@dataclass(frozen=True)
class Trajectory:
    """(N,) times with (N, J) angles. A controller joins them by cubics, or by lines if without speeds.

    A controller that commands torques adds `efforts_nm` to those of its feedback.
    """

    times_s: Array
    angles_rad: Array
    speeds_rad_s: Array | None = None
    efforts_nm: Array | None = None

    @classmethod
    def at_rest(cls, angles_rad: Array) -> "Trajectory":
        return cls(np.zeros(1), angles_rad[None])

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1])

    def sample_times_s(self, step_s: float) -> Array:
        """(M,) times that lie `step_s` apart, from the start until the end has been reached."""
        return np.minimum(np.arange(math.ceil(self.duration_s / step_s) + 1) * step_s, self.duration_s)

    def sampled(self, step_s: float) -> Array:
        """The (M, J) angles at `sample_times_s`."""
        if len(self.times_s) == 1:
            return self.angles_rad
        times_s = self.sample_times_s(step_s)
        if self.speeds_rad_s is None:
            return make_interp_spline(self.times_s, self.angles_rad, k=1)(times_s)
        return CubicHermiteSpline(self.times_s, self.angles_rad, self.speeds_rad_s)(times_s)

    def cleaned(self) -> "Trajectory":
        """A planner's points as a controller accepts them: apart in time, and from rest to rest."""
        times_s, angles = self.times_s, self.angles_rad
        if not (len(times_s) > 1 and np.isfinite(times_s).all() and np.isfinite(angles).all()):
            raise Unplannable("the plan is empty or not finite")
        if times_s[0] != 0 or times_s[-1] <= 0 or (np.diff(times_s) < 0).any():
            raise Unplannable("the plan's times do not rise from zero")
        inner = (np.diff(times_s)[1:] >= _SHORTEST_STEP_S) & (times_s[1:-1] > 0)
        kept = np.concatenate([[True], inner, [True]])
        speeds = np.gradient(angles[kept], times_s[kept], axis=0)
        speeds[[0, -1]] = 0.0
        return Trajectory(times_s[kept], angles[kept], speeds)

    def slowed(self, factor: float) -> "Trajectory":
        """The same path in `factor` times as long, without the efforts, which would no longer fit."""
        speeds = None if self.speeds_rad_s is None else self.speeds_rad_s / factor
        return Trajectory(self.times_s * factor, self.angles_rad, speeds)
