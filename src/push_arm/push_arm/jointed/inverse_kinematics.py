"""Joint trajectories that carry the tip along a timed curve, with the stick upright."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory import Trajectory
from push_core.pose import Array

_POINT_S = 0.025
_EDGE_S = 0.004  # Points this near to both ends let the efforts rise and fall at once.
_RATE_S = 1e-4
_STRIDE_M = 0.06
_FINAL_STEPS = 3
_MAX_STEP_RAD = 0.5
_RIGHTING_RAD_S = 0.1
# Weights, as the metres at the tip that a radian is worth.
_LEAN_M, _HELD_M, _ANY_JOINT_M = 0.1, 0.05, 0.001


class InverseKinematics:
    """Finds the angles q that minimise |tip(q) - p|² + a² |lean(q)|² + b² |held(q) - h|² + c² |q - q₀|².

    The `held` joints are those that an upright stick leaves free. They stay at their angles h in `home`, so
    that each place of the tip has one posture. c is tiny, and only steadies the arm near a singularity.
    A start that leans, or whose held joints are elsewhere, is righted slowly along the way.
    """

    def __init__(self, chain: Chain, home: Array, held: Sequence[int]) -> None:
        self._chain = chain
        self._held = np.eye(len(home))[list(held)]
        self._upright = np.r_[0.0, 0.0, self._held @ home]
        self._weights = np.r_[[1.0] * 3, [_LEAN_M] * 2, [_HELD_M] * len(held)]

    def follow(self, start: Array, tips_at: Callable[[Array], Array], duration_s: float) -> Trajectory:
        """The unchecked trajectory from the angles `start`, along a curve that begins at their tip."""
        edge_s = min(_EDGE_S, duration_s / 4)
        inner_s = np.linspace(edge_s, duration_s - edge_s, max(math.ceil(duration_s / _POINT_S), 4) + 1)
        times_s = np.r_[0.0, inner_s, duration_s]
        posture = self._task(start)[0][3:]
        righting = self._upright - posture
        righting *= min(_RIGHTING_RAD_S * duration_s / max(np.abs(righting).max(), 1e-9), 1.0)

        def targets(times_s: Array) -> Array:
            times_s = times_s.clip(0.0, duration_s)
            return np.c_[tips_at(times_s), posture + np.outer(eased(times_s / duration_s), righting)]

        angles = self.solve(start, targets(times_s))
        rates = (targets(times_s + _RATE_S) - targets(times_s - _RATE_S)) / (2 * _RATE_S)
        speeds = self._least_squares(self._task(angles)[1], rates, 0.0)
        angles[0], speeds[[0, -1]] = start, 0.0
        return Trajectory(times_s, angles, speeds)

    def posture_at(self, start: Array, tip: Array) -> Array:
        """The upright posture at `tip` that a straight move from the angles `start` would end in."""
        tips = np.linspace(self._chain.tips(start), tip, 20)
        return self.solve(start, np.c_[tips, np.tile(self._upright, (len(tips), 1))])[-1]

    def solve(self, start: Array, targets: Array) -> Array:
        """(N, J) angles for the N targets of a path, by Gauss-Newton steps on all of them at once.

        A front advances along the path, and the points beyond it move with it. So each point is reached
        along the path, and the arm keeps its branch of the solutions.
        """
        lengths_m = np.r_[0.0, np.linalg.norm(np.diff(targets[:, :3], axis=0), axis=1).cumsum()]
        angles, points = np.tile(start, (len(targets), 1)), np.arange(len(targets))
        for step in range(1, math.ceil(lengths_m[-1] / _STRIDE_M) + _FINAL_STEPS + 1):
            front = np.searchsorted(lengths_m, step * _STRIDE_M)
            values, jacobians = self._task(angles)
            steps = self._least_squares(jacobians, targets[points.clip(max=front)] - values, start - angles)
            angles += steps.clip(-_MAX_STEP_RAD, _MAX_STEP_RAD)
        return angles

    def _task(self, angles: Array) -> tuple[Array, Array]:
        """The tip's centre, the stick's lean along x and y and the held joints, with their Jacobian."""
        stick, jacobians = self._chain.stick(angles)
        held = np.broadcast_to(self._held, (*angles.shape[:-1], *self._held.shape))
        return (
            np.concatenate([stick[..., :5], angles @ self._held.T], axis=-1),
            np.concatenate([jacobians[..., :5, :], held], axis=-2),
        )

    def _least_squares(self, jacobians: Array, errors: Array, to_start: Array | float) -> Array:
        weighted = jacobians.swapaxes(-1, -2) * self._weights**2
        normal = weighted @ jacobians + _ANY_JOINT_M**2 * np.eye(jacobians.shape[-1])
        pull = (weighted @ errors[..., None])[..., 0] + _ANY_JOINT_M**2 * to_start
        return np.linalg.solve(normal, pull[..., None])[..., 0]


def eased(shares: Array) -> Array:
    """3 s² - 2 s³, which goes from 0 to 1 from rest to rest."""
    return shares**2 * (3 - 2 * shares)
