"""Training the default model: first its prior, then the network that corrects it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from push_core.data.episodes import Episode
from push_core.pose import Array
from push_dynamics.adaptive.corrector import STD_PER_MEAN_ERROR, layer_sizes, predict_errors
from push_dynamics.adaptive.features import describe_pushes
from push_dynamics.adaptive.identify import FITTED, Prior, identify
from push_dynamics.analytic import limit_surface
from push_dynamics.fitting import Settings, Splits, fit
from push_dynamics.interface import MAX_HISTORY, History
from push_dynamics.layers import Standardise, perceptron
from push_dynamics.storage import WEIGHTS_VERSION

_VAGUE_PRIOR = Prior(np.array([0.0, 0.0, 0.0, -1.0, 0.0, 0.0]), np.array([0.3, 0.3, 0.6, 0.8, 0.1, 0.1]), 0.5)
_PRIOR_EPISODES = 400
USUAL_CENTRE = 0.4  # In radii of gyration; an object with its centre of friction farther out is lopsided.
_LOPSIDED_WEIGHT = 0.15  # They are rarer in use than in the data, which needs many for the tails.
_TAIL_QUANTILE = 0.97
_WITHIN_3_STDS = 0.994
_HISTORY_LENGTHS = (0, 1, 1, 2, 2, 3, 4, 7, 14)  # Most goals take only a few pushes.
_TARGETS_PER_HISTORY = 8
_VARIANTS = 3
_DISTURBED_SHARE = 0.02


class Corrector(nn.Module):
    """The corrector's weights, as torch trains them."""

    prior: Tensor
    lopsided: Tensor
    std_per_tail: Tensor

    def __init__(self, version: int = WEIGHTS_VERSION) -> None:
        super().__init__()
        self.has_tails = has_tails = version > 1
        self.register_buffer("prior", torch.zeros(2, FITTED, dtype=torch.float64))
        self.register_buffer("lopsided", torch.tensor(0.0), persistent=has_tails)
        self.register_buffer("std_per_tail", torch.tensor(STD_PER_MEAN_ERROR), persistent=has_tails)
        self.standardise = Standardise(layer_sizes(version)[0])
        self.layers = perceptron(layer_sizes(version), nn.SiLU)

    def forward(self, features: Tensor, engaged: Tensor) -> tuple[Tensor, ...]:
        return predict_errors(torch, self.state_dict(keep_vars=True), features, engaged)


def train_adaptive(splits: Splits, settings: Settings) -> Corrector:
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    network = Corrector()
    prior = _learn_prior(splits.train[:_PRIOR_EPISODES])
    network.prior.copy_(torch.from_numpy(np.array([prior.mean, prior.std])))
    network.lopsided.fill_(prior.lopsided)

    def samples(episodes: Sequence[Episode], description: str) -> list[Tensor]:
        parts = []
        for i in settings.progress(range(len(episodes)), description):
            is_lopsided = _off_centre(_fit_whole(episodes[i])) > USUAL_CENTRE
            weight = _LOPSIDED_WEIGHT if is_lopsided else 1.0
            parts += [samples_of(_as_sensed(episodes[i], rng), prior, rng, weight) for _ in range(_VARIANTS)]
        return stacked(parts)

    train = samples(splits.train, "Fitting histories")
    network.standardise.calibrate(train[0])
    validation = samples(splits.validation, "Validation")
    fit(network, partial(error_loss, network), train, validation, settings, "Correction", batch_size=512)
    _calibrate(network, *validation[:3])
    return network


def error_loss(
    network: Corrector, features: Tensor, engaged: Tensor, errors: Tensor, weights: Tensor
) -> Tensor:
    """The errors' weighted Laplace likelihood, plus the quantile loss of their tail on a log scale."""
    median, spread, tail = network(features, engaged)
    distance = (errors - median).abs()
    excess = ((distance.detach() + 1e-9) / tail).log()
    quantile_loss = excess.clamp(min=0) - (1 - _TAIL_QUANTILE) * excess
    return (weights * (distance / spread + spread.log()) + 3 * quantile_loss * network.has_tails).mean()


def _calibrate(network: Corrector, features: Tensor, engaged: Tensor, errors: Tensor) -> None:
    """Scale the spread so that nearly all held-out pushes stay within three of it, on all axes at once."""
    with torch.no_grad():
        median, _, tail = network(features, engaged)
        worst = ((errors - median).abs() / tail).amax(dim=1)
    network.std_per_tail.fill_(float(np.quantile(worst.numpy(), _WITHIN_3_STDS)) / 3)


def stacked(parts: Sequence[tuple[Array, ...]]) -> list[Tensor]:
    return [torch.from_numpy(np.concatenate(column)).float() for column in zip(*parts, strict=True)]


def _fit_whole(episode: Episode) -> Array:
    """The parameters that a whole episode fits."""
    history = History(episode.pushes[:MAX_HISTORY], episode.motions[:MAX_HISTORY])
    uses = np.ones((1, len(history.pushes)), bool)
    return identify(episode.footprint, episode.pusher_radius_m, history, uses, _VAGUE_PRIOR).parameters[
        0, :FITTED
    ]


def _off_centre(parameters: Array) -> Array:
    return np.linalg.norm(parameters[..., limit_surface.CENTRE], axis=-1)


def _learn_prior(episodes: Sequence[Episode]) -> Prior:
    """The mean and spread of the usual objects' parameters, made even in direction."""
    fitted = np.array([_fit_whole(episode) for episode in episodes])
    off_centre = _off_centre(fitted)
    is_usual = off_centre <= max(USUAL_CENTRE, np.median(off_centre))
    mean, std = np.median(fitted[is_usual], axis=0), np.std(fitted[is_usual], axis=0)
    for pair in (limit_surface.CENTRE, limit_surface.STRETCH):
        mean[pair], std[pair] = 0.0, std[pair].mean()
    lopsided = np.average(~is_usual, weights=np.where(is_usual, 1.0, _LOPSIDED_WEIGHT))
    return Prior(mean, np.maximum(std, _VAGUE_PRIOR.std / 4), float(lopsided))


def _as_sensed(episode: Episode, rng: np.random.Generator) -> Episode:
    """The episode through a tracker of random quality, with the tip's size a little off."""
    noise_m = math.exp(rng.uniform(math.log(1e-4), math.log(1e-3))) * (rng.uniform() < 0.5)
    pose_noise = noise_m * np.array([1, 1, 0.6 / episode.footprint.gyration_radius_m])
    rows = episode.rows + rng.normal(size=episode.rows.shape) * np.concatenate(
        [pose_noise, np.zeros(4), pose_noise]
    )
    return replace(episode, rows=rows, pusher_radius_m=episode.pusher_radius_m + rng.normal(0, noise_m))


def samples_of(
    episode: Episode, prior: Prior, rng: np.random.Generator, weight: float = 1.0
) -> tuple[Array, ...]:
    """Predict pushes from others of the episode, and give their features, travel, error and weight.

    An object does not change between pushes, so any of them can serve as the history of any other.
    """
    footprint, radius_m = episode.footprint, episode.pusher_radius_m
    pushes, motions = episode.pushes, episode.motions
    ranks = rng.permuted(np.tile(np.arange(len(pushes)), (len(_HISTORY_LENGTHS), 1)), axis=1)
    lengths = np.minimum(_HISTORY_LENGTHS, len(pushes) - 1)[:, None]
    knocks = rng.normal(0, [0.01, 0.01, 0.15], motions.shape) * (
        rng.uniform(size=(len(pushes), 1)) < _DISTURBED_SHARE
    )
    belief = identify(footprint, radius_m, History(pushes, motions + knocks), ranks < lengths, prior)
    fits, rows = np.nonzero((ranks >= lengths) & (ranks < lengths + _TARGETS_PER_HISTORY))
    slides = limit_surface.slide(footprint, radius_m, belief.parameters[fits], pushes[rows])
    features, axes = describe_pushes(footprint, radius_m, belief, fits, pushes[rows], slides)
    errors = limit_surface.to_centroid(footprint, motions[rows]) - slides.motions
    moved = slides.engaged > 0
    along_axes = np.linalg.solve(axes[moved].transpose(0, 2, 1), errors[moved, :, None])[..., 0]
    return features[moved], slides.engaged[moved, None], along_axes, np.full((len(along_axes), 1), weight)
