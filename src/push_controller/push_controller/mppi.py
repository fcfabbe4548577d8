"""The default strategy: MPPI over sequences of different pushes, around several modes at once."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from push_controller.costs import ExpectedPushes, Remaining, TipTravel
from push_controller.drafts import MAX_ANGLE_RAD, Library, draft_sequences
from push_controller.plan import Plan
from push_controller.problem import Problem, plan_of
from push_controller.rollout import Rollout, cost_terms
from push_controller.steering import PROBES, Modes, measure_slopes, misses
from push_core.pose import Array

_SHORTEST_PUSH_M = 0.0003
_BREACH_PUSHES = 1.0
_BREACH_PUSHES_PER_M = 100.0
_FORBIDDEN_PUSHES = 100.0


@dataclass(frozen=True)
class Round:
    """One iteration: how many modes go on, with how many random samples each and how much noise.

    Modes are ranked with their miss scaled by `trust`, since later rounds will shrink it.
    """

    modes: int
    samples: int
    noise: float
    trust: float


@dataclass
class SequenceMppi:
    """Averaging pushes from different sides of an object means nothing, so each mode has its own mean."""

    horizon: int = 5
    library_size: int = 320
    beam_width: int = 600
    temperature_pushes: float = 0.02
    draft_trust: float = 0.25
    rounds: tuple[Round, ...] = (
        Round(56, 0, 0.0, 0.25),
        Round(56, 0, 0.0, 0.5),
        Round(14, 12, 0.8, 0.7),
        Round(8, 16, 0.6, 1.0),
        Round(5, 16, 0.3, 1.0),
    )
    _unused: Array = field(default_factory=lambda: np.zeros((0, 3)), init=False, repr=False)

    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan | None:
        remaining = Remaining(problem)
        nominal = self._drafts(problem, remaining, rng)
        if not len(nominal):
            return None
        low = np.array([-np.inf, -MAX_ANGLE_RAD, min(_SHORTEST_PUSH_M, problem.max_push_m)])
        high = np.array([np.inf, MAX_ANGLE_RAD, problem.max_push_m])
        modes, best, least = None, None, math.inf
        considered = []
        for stage in self.rounds:
            if modes is None:
                sampled = nominal[:, None]
            else:
                modes = modes[np.arange(min(stage.modes, len(modes.actions)))]
                noise = stage.noise * rng.standard_normal(
                    (len(modes.actions), 1 + stage.samples, *nominal.shape[1:])
                )
                noise[:, 0] = 0
                sampled = modes.steer(noise, _noise_scales(problem, modes.actions), low, high)
            scales = _noise_scales(problem, sampled[:, 0])
            probes = sampled[:, :1] + PROBES[:, None] * scales[:, None]
            actions = np.concatenate([sampled[:, :1], probes, sampled[:, 1:]], axis=1)
            rollout, breaches = _roll_out(problem, actions.reshape(-1, *actions.shape[2:]))

            terms = cost_terms(
                [ExpectedPushes(remaining), TipTravel(), *problem.aim.costs, *problem.costs], rollout
            )
            considered.append(rollout.pushes[:: actions.shape[1], 0])
            totals = sum(terms.values()) + _penalty(breaches)
            index = int(np.where(breaches[:, 0] > 0, np.inf, totals).argmin())
            if breaches[index, 0] == 0 and totals[index] < least:
                best, least = (
                    (rollout, terms, index, actions.reshape(-1, *actions.shape[2:])[index]),
                    totals[index],
                )

            if stage.trust < 1:
                totals = (
                    totals - terms[ExpectedPushes.__name__] + ExpectedPushes(remaining, stage.trust)(rollout)
                )
            totals = totals.reshape(actions.shape[:2])
            weights = softmax(-totals / self.temperature_pushes, axis=1)
            miss = misses(rollout.poses[:, -1], remaining.milestone).reshape(*actions.shape[:2], 3)
            modes = Modes(
                np.einsum("ms,mshi->mhi", weights, actions),
                np.einsum("ms,msi->mi", weights, miss),
                measure_slopes(rollout, remaining.milestone, scales * PROBES.diagonal()),
            )[np.argsort(totals.min(axis=1))]
        if best is None:
            return None
        self._unused = best[3][1:][best[3][1:, 2] > 0]
        return replace(plan_of(*best[:3]), sampled=np.vstack(considered))

    def _drafts(self, problem: Problem, remaining: Remaining, rng: np.random.Generator) -> Array:
        """(M, H, 3) actions to start from: the best drafts of each length, and the rest of the last plan."""
        library = Library.draw(problem, remaining, self.library_size, rng)
        sequences = draft_sequences(problem, remaining, library, self.horizon, self.beam_width, rng)
        if not len(sequences):
            return np.zeros((0, 1, 3))
        rollout = library.rollout(problem, sequences)
        terms = cost_terms(
            [ExpectedPushes(remaining, self.draft_trust), TipTravel(), *problem.aim.costs, *problem.costs],
            rollout,
        )
        order = np.argsort(sum(terms.values()) + _penalty(problem.shortfall_m(rollout)))
        # The best length may prove out of reach once refined, so it does not get every place.
        lengths = rollout.active.sum(axis=1)[order]
        earlier_of_length = (lengths[:, None] == np.arange(self.horizon + 1)).cumsum(axis=0)[
            np.arange(len(order)), lengths
        ]
        count = self.rounds[0].modes
        actions = library.actions[sequences[order[earlier_of_length <= 0.55 * count][:count]]]
        warm = np.zeros((1, *actions.shape[1:]))
        warm[0, : len(self._unused)] = self._unused[: actions.shape[1]]
        actions = np.vstack([actions, warm]) if len(self._unused) else actions
        return actions[:, : (actions[..., 2] > 0).sum(axis=1).max()]


def _noise_scales(problem: Problem, actions: Array) -> Array:
    """The usual change to each of (..., 3) actions; none for padding."""
    scales = np.empty_like(actions)
    scales[..., 0], scales[..., 1] = 0.12 * problem.contacts.footprint.gyration_radius_m, 0.12
    scales[..., 2] = 0.12 * actions[..., 2] + 0.001
    return scales * (actions[..., 2:] > 0)


def _roll_out(problem: Problem, actions: Array) -> tuple[Rollout, Array]:
    """The rollout of (K, H, 3) actions, and by how many metres each push breaks a limit or cannot be made."""
    real = actions[..., 2] > 0
    chosen = actions[real]
    pushes, impossible = np.zeros((*real.shape, 4)), np.zeros(real.shape)
    pushes[real] = made = problem.contacts.pushes(chosen)
    impossible[real] = 0.01 * ~problem.contacts.are_possible(chosen, made) + np.maximum(
        chosen[:, 2] - problem.max_push_m, 0
    )
    rollout = problem.predict(pushes)
    return rollout, problem.shortfall_m(rollout) + impossible


def _penalty(breaches_m: Array) -> Array:
    """Later pushes may bend a limit a little, since they will be planned again; the first may not."""
    later = _BREACH_PUSHES * np.tanh(breaches_m / 0.002) + _BREACH_PUSHES_PER_M * breaches_m
    return later.sum(axis=1) + _FORBIDDEN_PUSHES * (breaches_m[:, 0] > 0)
