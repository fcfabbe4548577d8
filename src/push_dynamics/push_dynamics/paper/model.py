"""The paper's networks behind the `Dynamics` seam."""

import math

import numpy as np
import torch

from push_core import Footprint
from push_core.pose import Array, rotate
from push_core.push import stroke_lengths
from push_dynamics.interface import ModelInfo, Prediction, Query
from push_dynamics.layers import one_thread, weights_of
from push_dynamics.paper.networks import STEP_SIZE, PaperNetwork
from push_dynamics.storage import Card


def contact_actions(footprint: Footprint, pusher_radius_m: float, pushes: Array) -> Array:
    """(..., 4) pushes as the paper's actions: the tip at first contact, and its travel from there."""
    stroke = pushes[..., 2:] - pushes[..., :2]
    free = footprint.free_travels(pushes, pusher_radius_m) / np.maximum(stroke_lengths(pushes), 1e-12)
    return np.concatenate(
        [pushes[..., :2] + free[..., None] * stroke, (1 - free[..., None]) * stroke], axis=-1
    )


def history_steps(actions: Array, motions: Array, window: int) -> Array:
    """(window + N, 7): blank steps, those of N pushes, and one that holds only the last motion."""
    steps = np.zeros((window + len(actions), STEP_SIZE), np.float32)
    steps[window - 1 : -1, 3:] = actions
    steps[window:, :3] = motions
    return steps


def _turned(values: Array, angle_rad: float) -> Array:
    """(..., 3) motions or (..., 4) actions in a frame that is turned the other way."""
    rest = rotate(values[..., 2:], angle_rad) if values.shape[-1] == 4 else values[..., 2:]
    return np.concatenate([rotate(values[..., :2], angle_rad), rest], axis=-1)


class PaperModel:
    """Rolls out autoregressively. It predicts no uncertainty, so `stds` scale its validation error."""

    def __init__(self, card: Card, network: PaperNetwork) -> None:
        self._info = card.info(weights_of(network))
        self._window = card.window
        self._network = network

    def describe(self) -> ModelInfo:
        return self._info

    def rollout(self, query: Query) -> Prediction:
        footprint, history, window = query.footprint, query.history, self._window
        length_m, width_m = np.ptp(footprint.vertices, axis=0)
        turn_rad = math.pi / 2 if width_m > length_m else 0.0  # Training boxes are longer along x.
        earlier, actions = (
            _turned(contact_actions(footprint, query.pusher_radius_m, pushes), turn_rad)
            for pushes in (history.pushes, query.pushes)
        )
        travels_m = np.linalg.norm(actions[..., 2:], axis=-1, keepdims=True)
        count, horizon = actions.shape[:2]
        steps = np.zeros((count, window + horizon, STEP_SIZE), np.float32)
        steps[:, :window] = history_steps(earlier, _turned(history.motions, turn_rad), window)[-window:]
        steps[:, window - 1 : -1, 3:] = actions
        with one_thread(), torch.inference_mode():
            for i in range(horizon):
                motion = self._network(torch.from_numpy(steps[:, i : i + window])).numpy()
                steps[:, i + window, :3] = motion * (travels_m[:, i] > 0)
        motions = _turned(steps[:, window:, :3].astype(float), -turn_rad)
        stds = travels_m * self._network.error_per_m.numpy()
        return Prediction(motions, stds, motions[:, :, None] * query.shares[:, None])
