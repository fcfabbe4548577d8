"""Bending sampled sequences so that they still end at the aim.

Hardly any random change to a sequence keeps its end within a few millimetres. Samples are therefore moved,
to first order, back onto the sequences that do, and the sampling is spent on choosing among those.
Shapes use M modes, S samples of each and H pushes.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from push_controller.goals.goal import Aim
from push_controller.planning.rollout import Rollout
from push_core.pose import Array, rotate, wrap

PROBES = 0.15 * np.eye(3)
"""Changes to every push of a mode, in units of the sampling noise, that reveal its slopes."""
_DAMPING = 0.03
_LONGEST_STEP = 3.0
_PASSES = 3


def misses(poses: Array, aim: Aim) -> Array:
    """The offsets of (..., 3) poses from the aim along x, y and yaw, in tolerances."""
    offsets = poses - np.array(aim.target)
    offsets[..., 2] = wrap(offsets[..., 2])
    return offsets * _weights(aim)


def _weights(aim: Aim) -> Array:
    return 1 / np.array([aim.position_tolerance_m, aim.position_tolerance_m, aim.yaw_tolerance_rad])


@dataclass(frozen=True)
class Modes:
    """Nominal `actions` (M, H, 3), their `miss` (M, 3), and its `slopes` (M, 3, H, 3) for each action.

    `slack` (M, H) is the change of place that joins a push to the one before or to the tip, and NaN for a
    push that is to stay apart. A joined push keeps up with every change to the place of the one before.
    """

    actions: Array
    miss: Array
    slopes: Array
    slack: Array

    def __getitem__(self, chosen: Array) -> "Modes":
        return Modes(self.actions[chosen], self.miss[chosen], self.slopes[chosen], self.slack[chosen])

    def steer(self, noise: Array, scales: Array, low: Array, high: Array) -> Array:
        """(M, S, H, 3) actions: the nominal ones plus `noise * scales`, corrected to remove the miss."""
        count, samples = noise.shape[:2]
        is_joined, slack = np.isfinite(self.slack), np.nan_to_num(self.slack)
        slopes, scales = self.slopes.copy(), scales.copy()
        scales[is_joined, 0] = 0.0
        for push in range(slack.shape[1] - 1, 0, -1):
            slopes[..., push - 1, 0] += is_joined[:, push, None] * slopes[..., push, 0]
        miss = self.miss + (slopes[..., 0] * slack[:, None]).sum(axis=2)
        least, most = (
            ((bound - self.actions) / (scales + 1e-12)).reshape(count, -1) for bound in (low, high)
        )
        slopes = (slopes * scales[:, None]).reshape(count, 3, -1)
        steps = _correct(noise.reshape(count, samples, -1), miss, slopes, least, most).reshape(noise.shape)
        # A single push has no freedom left once it is steered, so every other sample goes unsteered.
        steps[:, 1::2] = np.clip(noise[:, 1::2], *(bound.reshape(count, 1, -1, 3) for bound in (least, most)))
        steps *= scales[:, None]
        steps[..., 0] = joined_places(steps[..., 0], self.slack[:, None])
        return self.actions[:, None] + steps


def joined_places(changes: Array, slack: Array) -> Array:
    """(..., H) changes of place, in which each joined push follows the one before and takes up its slack."""
    is_joined, changes = np.isfinite(slack), changes + np.nan_to_num(slack)
    for push in range(1, changes.shape[-1]):
        changes[..., push] += is_joined[..., push] * changes[..., push - 1]
    return changes


@njit(cache=True)
def _correct(noise: Array, miss: Array, slopes: Array, least: Array, most: Array) -> Array:
    """Take damped least-norm steps, s -= J' (J J' + damping I)^-1 (miss + J s), within the bounds.

    Each pass makes up for what the bounds cut from the last.
    """
    steps, size = noise.copy(), noise.shape[2]
    free, gram, left = np.empty(size, np.bool_), np.empty((3, 3)), np.empty(3)
    for m in range(noise.shape[0]):
        for s in range(noise.shape[1]):
            step, longest = steps[m, s], _LONGEST_STEP
            free[:] = True
            for _ in range(_PASSES):
                for i in range(3):
                    left[i] = miss[m, i]
                    for j in range(3):
                        gram[i, j] = _DAMPING * (i == j)
                    for k in range(size):
                        left[i] += slopes[m, i, k] * step[k]
                        for j in range(3):
                            gram[i, j] += free[k] * slopes[m, i, k] * slopes[m, j, k]
                for i in range(3):  # Gauss-Jordan; the matrix is positive definite.
                    for j in range(3):
                        share = (i != j) * gram[j, i] / gram[i, i]
                        left[j] -= share * left[i]
                        for k in range(3):
                            gram[j, k] -= share * gram[i, k]
                for k in range(size):
                    for i in range(3):
                        step[k] -= free[k] * slopes[m, i, k] * left[i] / gram[i, i]
                    free[k] &= least[m, k] <= step[k] <= most[m, k]
                    step[k] = min(max(step[k], least[m, k]), most[m, k])
            for k in range(size):
                longest = max(longest, abs(step[k]))
            for k in range(size):
                step[k] *= _LONGEST_STEP / longest
    return steps


def measure_slopes(rollout: Rollout, aim: Aim, probe_steps: Array) -> Array:
    """`Modes.slopes`, from a rollout in which each mode's first samples are itself and its three probes.

    A push's motion depends on that push alone, so one probe serves all the pushes of a sequence.
    """
    count, horizon = probe_steps.shape[:2]
    motions, poses, before = (
        part.reshape(count, -1, horizon, 3)
        for part in (rollout.prediction.motions, rollout.poses, rollout.poses_before)
    )
    changes = (motions[:, 1:4] - motions[:, :1]).transpose(0, 2, 1, 3)
    changes /= np.maximum(probe_steps, 1e-9)[..., None]
    levers = rotate(poses[:, 0, -1:, :2] - poses[:, 0, :, :2], np.pi / 2)
    shifts = rotate(changes[..., :2], before[:, 0, :, 2:]) + changes[..., 2:] * levers[:, :, None]
    return (np.concatenate([shifts, changes[..., 2:]], axis=-1) * _weights(aim)).transpose(0, 3, 1, 2)
