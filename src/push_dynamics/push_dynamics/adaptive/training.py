"""Training the default model: first its prior, then the network that corrects it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from push_core.data.episodes import Episode
from push_core.pose import Array
from push_dynamics.adaptive.features import describe_pushes
from push_dynamics.adaptive.identify import FITTED, Prior, identify
from push_dynamics.adaptive.model import Corrector
from push_dynamics.analytic import limit_surface
from push_dynamics.fitting import Settings, Splits, fit
from push_dynamics.interface import MAX_HISTORY, History

VAGUE_PRIOR = np.array([[0.0, 0.0, 0.0, -1.0, 0.0, 0.0], [0.3, 0.3, 0.6, 0.8, 0.1, 0.1]])
_PRIOR_EPISODES = 300
_HISTORY_LENGTHS = (0, 1, 1, 2, 2, 3, 4, 7, 14)  # Most goals take only a few pushes.
_TARGETS_PER_HISTORY = 8
_VARIANTS = 3
_DISTURBED_SHARE = 0.02


def train_adaptive(splits: Splits, settings: Settings) -> Corrector:
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    network = Corrector()
    prior = _learn_prior(splits.train[:_PRIOR_EPISODES])
    network.prior.copy_(torch.from_numpy(prior))

    def samples(episodes: Sequence[Episode], description: str) -> list[Tensor]:
        numbers = settings.progress(range(len(episodes)), description)
        return stacked([samples_of(_as_sensed(episodes[i], rng), Prior(*prior), rng) for i in numbers])

    train = samples(splits.train * _VARIANTS, "Fitting histories")
    network.standardise.calibrate(train[0])
    validation = samples(splits.validation, "Validation")
    fit(network, partial(laplace_loss, network), train, validation, settings, "Correction", batch_size=512)
    return network


def laplace_loss(network: Corrector, features: Tensor, engaged: Tensor, errors: Tensor) -> Tensor:
    median, spread = network(features, engaged)
    return ((errors - median).abs() / spread + spread.log()).mean()


def stacked(parts: Sequence[tuple[Array, Array, Array]]) -> list[Tensor]:
    return [torch.from_numpy(np.concatenate(column)).float() for column in zip(*parts, strict=True)]


def _learn_prior(episodes: Sequence[Episode]) -> Array:
    """The mean and spread of the parameters that whole episodes fit, made even in direction."""
    fitted = []
    for episode in episodes:
        history = History(episode.pushes[:MAX_HISTORY], episode.motions[:MAX_HISTORY])
        uses = np.ones((1, len(history.pushes)), bool)
        belief = identify(episode.footprint, episode.pusher_radius_m, history, uses, Prior(*VAGUE_PRIOR))
        fitted.append(belief.parameters[0, :FITTED])
    prior = np.array([np.median(fitted, axis=0), np.std(fitted, axis=0)])
    for pair in (limit_surface.CENTRE, limit_surface.STRETCH):
        prior[0, pair], prior[1, pair] = 0.0, prior[1, pair].mean()
    prior[1] = np.maximum(prior[1], VAGUE_PRIOR[1] / 4)
    return prior


def _as_sensed(episode: Episode, rng: np.random.Generator) -> Episode:
    """The episode through a tracker of random quality, with the tip's size a little off."""
    noise_m = math.exp(rng.uniform(math.log(1e-4), math.log(1e-3))) * (rng.uniform() < 0.5)
    pose_noise = noise_m * np.array([1, 1, 0.6 / episode.footprint.gyration_radius_m])
    rows = episode.rows + rng.normal(size=episode.rows.shape) * np.concatenate(
        [pose_noise, np.zeros(4), pose_noise]
    )
    return replace(episode, rows=rows, pusher_radius_m=episode.pusher_radius_m + rng.normal(0, noise_m))


def samples_of(episode: Episode, prior: Prior, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Predict pushes from others of the episode, and give their features, travel in contact and error.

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
    return features[moved], slides.engaged[moved, None], along_axes
