"""The default strategy: MPPI over sequences of different pushes, around several modes at once."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from push_controller.mppi.costs import CostToGo, ExpectedPushes, TipTime, TipTravel
from push_controller.mppi.drafts import JOINABLE_M, MAX_ANGLE_RAD, Library, draft_sequences
from push_controller.mppi.steering import PROBES, Modes, joined_places, measure_slopes, misses
from push_controller.planning.plan import Plan
from push_controller.planning.problem import Problem, plan_of
from push_controller.planning.rollout import Cost, Rollout, cost_terms
from push_core.pose import Array

_JOINED_M = 0.002
_BREACH_PUSHES = 4.0
_BREACH_PUSHES_PER_M = 100.0
_FORBIDDEN_PUSHES = 1e11  # Above any cost, so that every allowed sequence beats every other.
_MOST_OF_ONE_LENGTH = 0.55


@dataclass(frozen=True)
class Round:
    """One iteration: how many modes go on, with how many random samples each and how much noise.

    They are chosen with their miss scaled by `trust`, since the rounds to come will shrink it.
    """

    modes: int
    trust: float
    samples: int
    noise: float


@dataclass(frozen=True)
class Effort:
    library_size: int
    beam_width: int
    drafts: int
    rounds: tuple[Round, ...]


_QUICK = Effort(440, 300, 32, (Round(12, 0.7, 6, 0.7), Round(5, 1.0, 18, 0.5), Round(3, 1.0, 16, 0.25)))
_FLUENT = Effort(300, 200, 32, (Round(10, 0.7, 8, 0.6), Round(4, 1.0, 20, 0.35)))
_STEERED = Effort(160, 120, 20, (Round(6, 0.85, 16, 0.5),))  # The last plan is a good start.
_THOROUGH = Effort(700, 600, 56, (Round(20, 0.7, 6, 0.7), Round(8, 1.0, 20, 0.5), Round(4, 1.0, 24, 0.25)))
_UNHURRIED = Effort(900, 2000, 120, (Round(32, 0.7, 6, 0.7), Round(12, 0.9, 16, 0.5), Round(5, 1.0, 24, 0.3)))


@dataclass(frozen=True)
class _Batch:
    """(M, S, H, 3) actions, rolled out and scored. Each mode comes first, then its three probes."""

    actions: Array
    scales: Array
    rollout: Rollout
    terms: dict[str, Array]
    totals: Array
    allowed: Array

    @classmethod
    def of(cls, problem: Problem, cost_to_go: CostToGo, sampled: Array) -> "_Batch":
        scales = _noise_scales(problem, sampled[:, 0])
        probes = sampled[:, :1] + PROBES[:, None] * scales[:, None]
        actions = np.concatenate([sampled[:, :1], probes, sampled[:, 1:]], axis=1)
        rollout, breaches_m = _roll_out(problem, actions.reshape(-1, *actions.shape[2:]))
        terms = _terms(problem, ExpectedPushes(cost_to_go), rollout, _JOINED_M)
        return cls(
            actions, scales, rollout, terms, sum(terms.values()) + _penalty(breaches_m), breaches_m[:, 0] == 0
        )

    def modes(self, problem: Problem, cost_to_go: CostToGo, stage: Round, temperature_pushes: float) -> Modes:
        """MPPI's update: each of the best modes becomes the mean of its samples under softmax(-J / T)."""
        totals, shape = self.totals, self.actions.shape[:2]
        if stage.trust < 1:
            hopeful = ExpectedPushes(cost_to_go, stage.trust)(self.rollout)
            totals = totals - self.terms[ExpectedPushes.__name__] + hopeful
        totals = totals.reshape(shape)
        weights = softmax(-totals / temperature_pushes, axis=1)
        miss = misses(self.rollout.poses[:, -1], cost_to_go.milestone).reshape(*shape, 3)
        offsets_m = _offsets_m(problem, self.actions.reshape(-1, *self.actions.shape[2:]), self.rollout)
        return Modes(
            np.einsum("ms,mshi->mhi", weights, self.actions),
            np.einsum("ms,msi->mi", weights, miss),
            measure_slopes(self.rollout, cost_to_go.milestone, self.scales * PROBES.diagonal()),
            _slack(np.einsum("ms,msh->mh", weights, offsets_m.reshape(*shape, -1))),
        )[np.argsort(totals.min(axis=1))[: stage.modes]]


@dataclass
class SequenceMppi:
    """MPPI with one mean for each mode, since a mean of pushes from different sides would be no push.

    It searches wider unless it `is_hurried`, which suits a simulator that waits for it.
    """

    horizon: int = 5
    temperature_pushes: float = 0.02
    draft_trust: float = 0.6
    is_hurried: bool = True
    _last: Array = field(default_factory=lambda: np.zeros((0, 3)), init=False, repr=False)

    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan | None:
        cost_to_go = CostToGo(problem)
        # A route and further costs leave fewer good sequences, which take longer to find.
        is_hard = problem.route or problem.aim.costs or problem.costs
        effort = (
            _THOROUGH if is_hard else _QUICK if not problem.pace else _STEERED if problem.doubt_m else _FLUENT
        )
        if not self.is_hurried:
            effort = _THOROUGH if problem.doubt_m else _UNHURRIED
        sampled = self._drafts(problem, cost_to_go, effort, rng)[:, None]
        if not len(sampled):
            return None
        batches = [_Batch.of(problem, cost_to_go, sampled)]
        for stage in effort.rounds:
            modes = batches[-1].modes(problem, cost_to_go, stage, self.temperature_pushes)
            noise = stage.noise * rng.standard_normal(
                (len(modes.actions), 1 + stage.samples, *sampled.shape[2:])
            )
            noise[:, 0] = 0
            low = np.array([-np.inf, -MAX_ANGLE_RAD, problem.shortest_push_m])
            high = np.array([np.inf, MAX_ANGLE_RAD, problem.max_push_m])
            sampled = modes.steer(noise, _noise_scales(problem, modes.actions), low, high)
            batches.append(_Batch.of(problem, cost_to_go, sampled))

        # The answer is the best sequence that was rolled out and checked, never a mean that was not.
        best = min(batches, key=lambda batch: batch.totals.min())
        index = int(best.totals.argmin())
        if not best.allowed[index]:
            return None
        actions = best.actions.reshape(-1, *sampled.shape[2:])[index]
        self._last = actions[actions[:, 2] > 0]
        considered = np.vstack([batch.rollout.pushes[:: batch.actions.shape[1], 0] for batch in batches])
        totals = np.hstack([batch.totals[:: batch.actions.shape[1]] for batch in batches])
        return replace(plan_of(best.rollout, best.terms, index), sampled=considered, sampled_costs=totals)

    def _drafts(
        self, problem: Problem, cost_to_go: CostToGo, effort: Effort, rng: np.random.Generator
    ) -> Array:
        """(M, H, 3) actions to start from: the best drafts of each length, and the last plan, made or not."""
        library = Library.draw(problem, cost_to_go, effort.library_size, rng)
        sequences = draft_sequences(problem, cost_to_go, library, self.horizon, effort.beam_width, rng)
        if not len(sequences):
            return np.zeros((0, 1, 3))
        rollout = library.rollout(problem, sequences)
        expected_pushes = ExpectedPushes(cost_to_go, self.draft_trust)
        if problem.costs:
            user_costs = np.sum(list(cost_terms(problem.costs, rollout).values()), axis=0)
            cost_to_go.surcharge = expected_pushes.surcharge(rollout, user_costs)
        terms = _terms(problem, expected_pushes, rollout, JOINABLE_M)
        order = np.argsort(sum(terms.values()) + _penalty(problem.shortfall_m(rollout)))
        # The best length may prove out of reach once refined, so it does not get every place.
        lengths = rollout.active.sum(axis=1)[order]
        of_each_length = (lengths[:, None] == np.arange(self.horizon + 1)).cumsum(axis=0)
        kept = order[of_each_length[np.arange(len(order)), lengths] <= _MOST_OF_ONE_LENGTH * effort.drafts]
        actions, kept = library.actions[sequences], kept[: effort.drafts]
        slack = _slack(_offsets_m(problem, actions, rollout)[kept])
        actions = actions[kept]
        actions[..., 0] += joined_places(np.zeros(slack.shape), slack)
        for rest in (self._last, self._last[1:]):
            if len(rest):
                warm = np.zeros((1, *actions.shape[1:]))
                warm[0, : len(rest)] = rest[: actions.shape[1]]
                if problem.joint is not None and abs(warm[0, 0, 0] - problem.joint) < JOINABLE_M:
                    warm[0, 0, 0] = problem.joint
                actions = np.vstack([actions, warm])
        return actions[:, : (actions[..., 2] > 0).sum(axis=1).max()]


def _terms(
    problem: Problem, expected_pushes: ExpectedPushes, rollout: Rollout, joined_m: float
) -> dict[str, Array]:
    motion: Cost = TipTime(problem.pace, joined_m) if problem.pace else TipTravel()
    return cost_terms([expected_pushes, motion, *problem.aim.costs, *problem.costs], rollout)


def _offsets_m(problem: Problem, actions: Array, rollout: Rollout) -> Array:
    """(K, H): how far round the object the tip is from each push's place, when that push is due."""
    offsets_m = np.ones(actions.shape[:2])
    if pace := problem.pace:
        offsets_m[:, 1:] = np.where(rollout.active[:, 1:], pace.joints(rollout)[1], 1.0)
        if problem.joint is not None:
            offsets_m[:, 0] = problem.joint - actions[:, 0, 0]
    return offsets_m


def _slack(offsets_m: Array) -> Array:
    return np.where(np.abs(offsets_m) < JOINABLE_M, offsets_m, np.nan)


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
    excess_m = np.abs(chosen[:, 2] - chosen[:, 2].clip(problem.shortest_push_m, problem.max_push_m))
    impossible[real] = 0.01 * ~problem.contacts.are_possible(chosen, made) + excess_m * (excess_m > 1e-9)
    rollout = problem.predict(pushes)
    return rollout, problem.shortfall_m(rollout) + impossible


def _penalty(breaches_m: Array) -> Array:
    """Later pushes may bend a limit a little, since they will be planned again; the first may not."""
    later = _BREACH_PUSHES * np.tanh(breaches_m / 0.002) + _BREACH_PUSHES_PER_M * breaches_m
    return later.sum(axis=1) + _FORBIDDEN_PUSHES * (breaches_m[:, 0] > 0)
