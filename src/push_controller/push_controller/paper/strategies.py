"""The paper's two controllers (section 3.2)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from push_controller.paper.costs import objective
from push_controller.planning.plan import Plan
from push_controller.planning.problem import Problem, plan_of
from push_controller.planning.rollout import Rollout, cost_terms
from push_core.pose import Array
from push_core.push import APPROACH_GAP_M

_RESTARTS = 20
_CONE_RAD = math.pi / 4


def _effort(problem: Problem, samples: int, horizon: int) -> tuple[int, int]:
    """How many samples to draw, and how far to roll them out. Paths and obstacles have their own figures."""
    if problem.aim.waypoint is not None:
        return 100, 1
    return (100, 5) if problem.limits.has_obstacles else (samples, horizon)


def _judge(problem: Problem, pushes: Array, robot_travel: bool) -> tuple[Rollout, dict[str, Array], Array]:
    """Roll out and score; the total is infinite where the first push breaks a limit."""
    rollout = problem.predict(pushes)
    terms = cost_terms([*objective(problem, robot_travel), *problem.costs], rollout)
    return rollout, terms, np.where(problem.shortfall_m(rollout)[:, 0] > 0, np.inf, sum(terms.values()))


def _lengths(problem: Problem, range_m: tuple[float, float], count: int, rng: np.random.Generator) -> Array:
    low_m, high_m = np.minimum(range_m, problem.max_push_m)
    return rng.uniform(low_m, high_m, count)


@dataclass(frozen=True)
class Basic:
    """Algorithm 1: the weighted mean of sampled pushes, each rolled out by repeating it."""

    robot_travel: bool = False
    samples: int = 20
    horizon: int = 5
    temperature_m2: float = 1e-4
    coarse_m: tuple[float, float] = (0.008, 0.03)
    fine_m: tuple[float, float] = (0.001, 0.008)
    fine_within_m: float = 0.01

    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan | None:
        near = problem.aim.errors(problem.start.pose)[0] < self.fine_within_m
        sides = problem.contacts.box_sides()
        shares = np.ptp(sides, axis=1) / np.ptp(sides, axis=1).sum()
        samples, horizon = _effort(problem, self.samples, self.horizon)
        best, least = None, math.inf
        for _ in range(1 + _RESTARTS):
            places = rng.uniform(*rng.choice(sides, samples, p=shares).T)
            angles = rng.uniform(-_CONE_RAD, _CONE_RAD, samples)
            lengths = _lengths(problem, self.fine_m if near else self.coarse_m, samples, rng)
            pushes = problem.contacts.pushes(np.column_stack([places, angles, lengths]))
            rollout, terms, totals = _judge(
                problem, np.repeat(pushes[:, None], horizon, axis=1), self.robot_travel
            )
            if np.isinf(totals.min()):
                continue
            mean = softmax(-totals / self.temperature_m2) @ pushes
            if self._can_make(problem, mean):
                chosen, chosen_terms, total = _judge(
                    problem, np.tile(mean, (1, horizon, 1)), self.robot_travel
                )
                if np.isfinite(total[0]):
                    return plan_of(chosen, chosen_terms, 0)
            if totals.min() < least:
                best, least = plan_of(rollout, terms, int(totals.argmin())), totals.min()
        return best

    @staticmethod
    def _can_make(problem: Problem, push: Array) -> bool:
        """A mean of pushes from different sides may start inside the object, or miss it."""
        footprint, radius_m = problem.contacts.footprint, problem.contacts.pusher_radius_m
        engaged_m = footprint.contact_travels(push, radius_m)
        return bool(
            footprint.distances(push[:2]) > radius_m + problem.contacts.gap_m - APPROACH_GAP_M / 2
            and 0 < engaged_m <= problem.max_push_m
        )


@dataclass(frozen=True)
class Improved:
    """Algorithm 2: the best of pushes drawn evenly from the four sides, whose direction wanders."""

    robot_travel: bool = False
    cone_rad: float = _CONE_RAD
    samples: int = 100
    horizon: int = 3
    wander_rad: float = math.radians(5)
    lengths_m: tuple[float, float] = (0.003, 0.05)

    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan | None:
        count, horizon = _effort(problem, self.samples, self.horizon)
        places = rng.uniform(*problem.contacts.box_sides()[np.arange(count) % 4].T)
        turns = rng.uniform(-self.wander_rad, self.wander_rad, (count, horizon))
        turns[:, 0] = rng.uniform(-self.cone_rad, self.cone_rad, count)
        lengths = _lengths(problem, self.lengths_m, count, rng)
        actions = np.stack(
            np.broadcast_arrays(places[:, None], turns.cumsum(axis=1), lengths[:, None]), axis=-1
        )
        rollout, terms, totals = _judge(problem, problem.contacts.pushes(actions), self.robot_travel)
        return plan_of(rollout, terms, int(totals.argmin())) if np.isfinite(totals.min()) else None
