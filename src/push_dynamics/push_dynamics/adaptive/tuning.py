"""Adapting the default model to one object on one table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from push_core import InputError
from push_core.data.episodes import Episode
from push_core.pose import Array
from push_dynamics.adaptive.identify import FITTED, Prior, identify
from push_dynamics.adaptive.model import AdaptiveModel
from push_dynamics.adaptive.training import USUAL_CENTRE, Corrector, error_loss, samples_of, stacked
from push_dynamics.analytic.limit_surface import CENTRE, OFFSET, STRETCH
from push_dynamics.evaluation import one_step_errors
from push_dynamics.fitting import Settings, fit
from push_dynamics.interface import Dynamics, History
from push_dynamics.layers import weights_of, with_weights

GOAL_PUSHES = 4
"""About how many pushes a goal takes. Each goal starts with no history, so that is how a model is used."""
LEAST_PUSHES = 8
MAX_PUSHES = 2000
_HELD_OUT_EVERY = 4
_WORTH_PUSHES = 14
_LEAST_PUSHES_FOR_NETWORK = 30
_SAMPLE_ROUNDS = 40
_FIT_ROUNDS = 3
_TOLERATED_RATIO = 1.1  # One of the two errors may grow this much if the other shrinks more.
_SIZE_SLACK = 0.03


@dataclass(frozen=True)
class Tuning:
    """A tuned model, and the mean position and yaw error on held-out pushes before and after."""

    model: AdaptiveModel
    held_out: int
    before: Array
    after: Array

    @property
    def is_better(self) -> bool:
        ratios = self.after / self.before
        return bool(ratios.mean() < 1 and ratios.max() < _TOLERATED_RATIO)


def as_goals(episode: Episode) -> list[Episode]:
    """The episode cut into runs as long as a goal."""
    rows = episode.rows
    return [replace(episode, rows=rows[i : i + GOAL_PUSHES]) for i in range(0, len(rows), GOAL_PUSHES)]


def tune_and_score(base: Dynamics, episodes: Sequence[Episode], seed: int) -> Tuning:
    """Tune on three quarters of the latest `MAX_PUSHES`, and score on the rest."""
    rows = np.vstack([episode.rows for episode in episodes])[-MAX_PUSHES:]
    if len(rows) < LEAST_PUSHES:
        raise InputError(
            f"tuning needs at least {LEAST_PUSHES} pushes, and gains most from 100; got {len(rows)}"
        )
    held = np.arange(len(rows)) % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
    model = tune(base, replace(episodes[0], rows=rows[~held]), seed)
    test = as_goals(replace(episodes[0], rows=rows[held]))
    before, after = (np.mean(one_step_errors(each, test), axis=1) for each in (base, model))
    return Tuning(model, int(held.sum()), before, after)


def tune(base: Dynamics, episode: Episode, seed: int) -> AdaptiveModel:
    """Centre the prior on this object, then, given enough pushes, teach the network what is left.

    The result holds for this object alone, so its ranges shrink to the object's size.
    """
    if not isinstance(base, AdaptiveModel):
        raise InputError("only models of the adaptive architecture, such as the default, can be tuned")
    prior, network = (
        _fitted_prior(episode, base.prior),
        with_weights(Corrector(base.card.version), base.weights),
    )
    network.prior.copy_(torch.from_numpy(np.array([prior.mean, prior.std])))
    network.lopsided.fill_(prior.lopsided)
    if len(episode.rows) >= _LEAST_PUSHES_FOR_NETWORK:
        rng = np.random.default_rng(seed)

        def samples(rows: Array, rounds: int) -> list[torch.Tensor]:
            drawn = (rng.permutation(rows)[:32] for _ in range(rounds))
            return stacked([samples_of(replace(episode, rows=some), prior, rng) for some in drawn])

        watched = np.arange(len(episode.rows)) % 5 == 0
        train, validation = samples(episode.rows[~watched], _SAMPLE_ROUNDS), samples(episode.rows[watched], 8)
        settings = Settings(epochs=25, seed=seed, learning_rate=1e-3, device="cpu")
        fit(network, partial(error_loss, network), train, validation, settings, "Tuning")

    length_m, width_m = (
        (side * (1 - _SIZE_SLACK), side * (1 + _SIZE_SLACK)) for side in episode.footprint.sides_m
    )
    changes = {
        "ranges": base.card.ranges.model_copy(update={"length_m": length_m, "width_m": width_m}),
        "command": f"{base.card.command} && push tune ({len(episode.rows)} pushes) --seed {seed}",
        "tuned_offset_m": prior.offset_m,
        "tuned_count": prior.count,
    }
    return AdaptiveModel(base.card.model_copy(update=changes), weights_of(network))


def _fitted_prior(episode: Episode, base: Prior) -> Prior:
    count = len(episode.rows)
    footprint, history = episode.footprint, History(episode.pushes, episode.motions)
    uses, search = np.ones((1, count), bool), replace(base, count=0)
    for _ in range(_FIT_ROUNDS):  # An object far outside the prior takes more steps than one fit makes.
        belief = identify(footprint, episode.pusher_radius_m, history, uses, search)
        search = replace(search, mean=belief.parameters[0, :FITTED])
    fitted_std = np.sqrt(belief.covariance[0].diagonal())
    std = np.minimum(np.hypot(2 * fitted_std, base.std / math.sqrt(count)), base.std)
    if footprint.symmetry > 1:  # A tracker may start from the object's other end next time.
        std[CENTRE] = np.maximum(std[CENTRE], 0.2 * np.abs(search.mean[CENTRE]))
    if footprint.is_disc:  # Its heading is unknown, so nothing that has a direction carries over.
        for directed in (CENTRE, STRETCH):
            search.mean[directed], std[directed] = base.mean[directed], base.std[directed]
    # An outline with twins may be met the other way round, so a lopsided one must be learned anew.
    has_twins = footprint.is_disc or footprint.symmetry > 1
    is_lopsided = np.hypot(*belief.parameters[0, CENTRE]) > USUAL_CENTRE
    lopsided = base.lopsided if has_twins and is_lopsided else 0.0
    offset_m = float(belief.parameters[0, OFFSET] * footprint.gyration_radius_m)
    return Prior(search.mean, std, lopsided, offset_m, min(count // 3, _WORTH_PUSHES))
