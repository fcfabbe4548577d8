"""What training any of the networks takes: splits, ranges and the optimiser's loop."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from push_core import InputError
from push_core.data.episodes import Episode
from push_dynamics.interface import Ranges
from push_dynamics.layers import one_thread

Samples = Sequence[Tensor]
ProgressBar = Callable[[range, str], Iterable[int]]
_LEAST_EPISODES = 10


@dataclass(frozen=True)
class Settings:
    epochs: int = 40
    seed: int = 0
    learning_rate: float = 5e-3
    device: str = "cuda" if torch.cuda.is_available() else "cpu"
    progress: ProgressBar = lambda steps, description: steps


@dataclass(frozen=True)
class Splits:
    """Whole episodes, so that no object is in two of them: 70%, 20% and 10%."""

    train: list[Episode]
    validation: list[Episode]
    test: list[Episode]

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Splits":
        if len(episodes) < _LEAST_EPISODES:
            raise InputError(f"training needs at least {_LEAST_EPISODES} episodes, not {len(episodes)}")
        shares = (range(7), range(7, 9), range(9, 10))
        return cls(*([episode for i, episode in enumerate(episodes) if i % 10 in share] for share in shares))


def ranges_of(episodes: Sequence[Episode]) -> Ranges:
    def span(values: Iterable[float]) -> tuple[float, float]:
        thousandths = np.round(np.fromiter(values, float) * 1000, 6)
        return math.floor(thousandths.min()) / 1000, math.ceil(thousandths.max()) / 1000

    return Ranges(
        boxes_only=all(episode.footprint.is_box for episode in episodes),
        length_m=span(episode.footprint.sides_m[0] for episode in episodes),
        width_m=span(episode.footprint.sides_m[1] for episode in episodes),
        pusher_radius_m=span(episode.pusher_radius_m for episode in episodes),
        push_m=span(np.concatenate([episode.travels_m for episode in episodes])),
    )


def fit(
    network: nn.Module,
    loss: Callable[..., Tensor],
    train: Samples,
    validation: Samples,
    settings: Settings,
    description: str,
    batch_size: int = 256,
) -> None:
    """Minimise `loss(*batch)` with Adam, and keep the epoch with the least validation loss."""
    network.to(settings.device)
    train, validation = ([part.to(settings.device) for part in samples] for samples in (train, validation))
    generator = torch.Generator().manual_seed(settings.seed)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    steps = settings.epochs * math.ceil(len(train[0]) / batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, total_steps=steps + 1, pct_start=0.1
    )
    best, best_state = math.inf, copy.deepcopy(network.state_dict())
    with one_thread():
        for _ in settings.progress(range(settings.epochs), description):
            for batch in (
                torch.randperm(len(train[0]), generator=generator).to(settings.device).split(batch_size)
            ):
                optimiser.zero_grad()
                loss(*(part[batch] for part in train)).backward()
                optimiser.step()
                schedule.step()
            with torch.no_grad():
                batches = zip(*(part.split(4096) for part in validation), strict=True)
                score = sum(float(loss(*batch)) * len(batch[0]) for batch in batches)
            if score < best:
                best, best_state = score, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    network.cpu()
