"""Bending sampled sequences so that they still end at the aim.

Hardly any random change to a sequence keeps its end within a few millimetres. Samples are therefore moved,
to first order, back onto the sequences that do, and the sampling is spent on choosing among those.
Shapes use M modes, S samples of each and H pushes.
"""

from dataclasses import dataclass

import numpy as np

from push_controller.goal import Aim
from push_controller.rollout import Rollout
from push_core.pose import Array, rotate, wrap

PROBES = 0.15 * np.eye(3)
"""Changes to every push of a mode, in units of the sampling noise, that reveal its slopes."""
_DAMPING = 0.03
_LONGEST_STEP = 3.0


def misses(poses: Array, aim: Aim) -> Array:
    """By how many tolerances (..., 3) poses miss the aim along x, y and yaw."""
    offsets = poses - np.array(aim.target)
    offsets[..., 2] = wrap(offsets[..., 2])
    return offsets * _weights(aim)


def _weights(aim: Aim) -> Array:
    return 1 / np.array([aim.position_tolerance_m, aim.position_tolerance_m, aim.yaw_tolerance_rad])


@dataclass(frozen=True)
class Modes:
    """Nominal `actions` (M, H, 3), their `miss` (M, 3), and its `slopes` (M, 3, H, 3) for each action."""

    actions: Array
    miss: Array
    slopes: Array

    def __getitem__(self, chosen: Array) -> "Modes":
        return Modes(self.actions[chosen], self.miss[chosen], self.slopes[chosen])

    def steer(self, noise: Array, scales: Array, low: Array, high: Array) -> Array:
        """(M, S, H, 3) actions: the nominal ones plus `noise * scales`, corrected to remove the miss."""
        count, samples = noise.shape[:2]
        slopes = (self.slopes * scales[:, None]).reshape(count, 3, -1)
        least, most = (
            ((bound - self.actions) / np.maximum(scales, 1e-9)).reshape(count, 1, -1) for bound in (low, high)
        )
        steps, free = (
            np.clip(noise.reshape(count, samples, -1), least, most),
            np.ones((count, 1, slopes.shape[2])),
        )
        for _ in range(2):  # The second pass makes up for what the bounds cut from the first.
            usable = slopes * free
            inverse = np.linalg.solve(usable @ usable.transpose(0, 2, 1) + _DAMPING * np.eye(3), usable)
            change = -(self.miss[:, None] + steps @ slopes.transpose(0, 2, 1)) @ inverse
            steps = steps + change
            free = free * ((steps[:, :1] > least) & (steps[:, :1] < most))
            steps = np.clip(steps, least, most)
        steps /= np.maximum(np.abs(steps).max(axis=2, keepdims=True) / _LONGEST_STEP, 1.0)
        return self.actions[:, None] + steps.reshape(noise.shape) * scales[:, None]


def measure_slopes(rollout: Rollout, aim: Aim, probe_steps: Array) -> Array:
    """`Modes.slopes`, from a rollout in which each mode's first samples are itself and its three probes.

    A push's motion depends on that push alone, so one probe serves all the pushes of a sequence.
    """
    count, horizon = probe_steps.shape[:2]
    motions, poses, before = (
        part.reshape(count, -1, horizon, 3)
        for part in (rollout.prediction.motions, rollout.poses, rollout.poses_before)
    )
    changes = (motions[:, 1:4] - motions[:, :1]).transpose(0, 2, 1, 3) / np.maximum(probe_steps, 1e-9)[
        ..., None
    ]
    levers = rotate(poses[:, 0, -1:, :2] - poses[:, 0, :, :2], np.pi / 2)
    shifts = rotate(changes[..., :2], before[:, 0, :, 2:]) + changes[..., 2:] * levers[:, :, None]
    return (np.concatenate([shifts, changes[..., 2:]], axis=-1) * _weights(aim)).transpose(0, 3, 1, 2)
