"""Training the paper's networks (section 3.1.3)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from push_core import InputError
from push_core.data.episodes import Episode
from push_dynamics.fitting import Settings, Splits, fit
from push_dynamics.paper.model import contact_actions, history_steps
from push_dynamics.paper.networks import STEP_SIZE, PaperNetwork

_SHORTENED_SHARE = 0.2


def train_paper(splits: Splits, architecture: str, window: int, settings: Settings) -> PaperNetwork:
    if not all(episode.footprint.is_box for episode in splits.train):
        raise InputError(f"the {architecture} architecture learns boxes only; collect with a paper recipe")
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    network = PaperNetwork(architecture)
    steps, motions = _samples(splits.train, window, rng)
    network.standardise.calibrate(steps[:, -1])
    network.outputs.calibrate(motions)
    held_steps, held_motions = _samples(splits.validation, window, rng)
    scale, yaw_scale = network.outputs.std[:2].to(settings.device), float(network.outputs.std[2])

    def translation_loss(inputs: Tensor, target: Tensor) -> Tensor:
        return (
            ((network.translation(inputs) * scale - target[:, :2]) / scale.mean()).square().sum(dim=1).mean()
        )

    def rotation_loss(inputs: Tensor, target: Tensor) -> Tensor:
        difference = (network.rotation(inputs)[:, 0] * yaw_scale - target[:, 2]).abs() % math.tau
        return torch.minimum(difference, math.tau - difference).mean() / yaw_scale

    train, validation = (network.standardise(steps), motions), (network.standardise(held_steps), held_motions)
    fit(network.translation, translation_loss, train, validation, settings, "Translation")
    fit(network.rotation, rotation_loss, train, validation, settings, "Rotation")
    with torch.no_grad():
        errors = torch.cat([network(part) for part in held_steps.split(4096)]) - held_motions
        network.error_per_m.copy_(errors.norm(dim=0) / held_steps[:, -1, 5:].norm())
    return network


def _samples(episodes: Sequence[Episode], window: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Windows (S, W, 7) and the motions (S, 3) that followed, in all four mirror images of the box.

    Some windows lose their older pushes, since every goal begins with no history.
    """
    windows, motions = [], []
    for episode in episodes:
        actions = contact_actions(episode.footprint, episode.pusher_radius_m, episode.pushes)
        steps = history_steps(actions, episode.motions, window)[:-1]
        windows.append(np.lib.stride_tricks.sliding_window_view(steps, (window, STEP_SIZE))[:, 0])
        motions.append(episode.motions)
    signs = np.array([[x, y, x * y, x, y, x, y] for x in (1, -1) for y in (1, -1)], np.float32)
    inputs = (np.concatenate(windows) * signs[:, None, None]).reshape(-1, window, STEP_SIZE)
    targets = (np.concatenate(motions) * signs[:, None, :3]).reshape(-1, 3)
    first = np.where(
        rng.uniform(size=len(inputs)) < _SHORTENED_SHARE, rng.integers(window, size=len(inputs)), -1
    )
    inputs[np.arange(window) < first[:, None]] = 0
    inputs[np.arange(window) == first[:, None], :3] = 0
    return torch.from_numpy(inputs), torch.from_numpy(targets).float()
