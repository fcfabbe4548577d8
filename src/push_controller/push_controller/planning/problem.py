"""One decision, as a strategy sees it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from push_controller.goals.goal import Aim, outline_margin_m
from push_controller.planning.limits import Limits, Standing
from push_controller.planning.pace import Pace
from push_controller.planning.plan import Plan
from push_controller.planning.rollout import Cost, Rollout
from push_controller.planning.route import Route
from push_core import ErrorCode, Estimate, Pose2D, Push, PushError, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, Point
from push_dynamics import Dynamics, History, Prediction, Query

_SHORTEST_PUSH_M = (0.0003, 0.002)
_SHORTEST_PER_MARGIN = 0.6


@dataclass(frozen=True)
class Problem:
    """Everything that bears on the next push. `costs` are the user's own terms.

    With a `pace` the tip moves fluently, and `joint` is the place at which it touches the object, if any.
    `doubt_m` is how far the outline may be from `start` because that pose was predicted and not seen.
    `blocked` counts how often each limit ruled out a first push, to explain a failure.
    """

    scene: Scene
    contacts: Contacts
    limits: Limits
    model: Dynamics
    max_push_m: float
    history: History
    start: Estimate
    tip: Point | None
    aim: Aim
    costs: Sequence[Cost]
    rejected: Sequence[Push]
    route: Route | None = None
    pace: Pace | None = None
    joint: float | None = None
    doubt_m: float = 0.0
    blocked: Counter[str] = field(default_factory=Counter)

    @property
    def along(self) -> int:
        """How many poses of each push are looked at."""
        return 8 if self.limits.has_obstacles else 4 if self.aim.costs or self.costs else 2

    @cached_property
    def shortest_push_m(self) -> float:
        """A push that is short beside the outline's uncertainty may not touch the object at all."""
        margin_m = outline_margin_m(self.contacts.footprint, self.start)
        return min(float(np.clip(_SHORTEST_PER_MARGIN * margin_m, *_SHORTEST_PUSH_M)), self.max_push_m / 2)

    @cached_property
    def _standing(self) -> Standing:
        return self.limits.standing(self.start, self.aim, self.doubt_m)

    def predict(self, pushes: Array, along: int | None = None) -> Rollout:
        """Roll out (K, H, 4) pushes, given in the object's frame, in one call to the model."""
        footprint, radius_m = self.contacts.footprint, self.contacts.pusher_radius_m
        prediction = self.model.rollout(Query(footprint, radius_m, self.history, pushes, along or self.along))
        if not all(np.isfinite(part).all() for part in vars(prediction).values()):
            raise PushError(ErrorCode.DYNAMICS_UNAVAILABLE, "the model's prediction is not finite")
        return self.rollout(pushes, prediction)

    def rollout(self, pushes: Array, prediction: Prediction) -> Rollout:
        return Rollout(self.scene, self.start, self.tip, pushes, prediction)

    def shortfall_m(self, rollout: Rollout) -> Array:
        """The metres by which each of (K, H) pushes breaks the limits. A first push needs zero."""
        shortfalls = self.limits.shortfalls(rollout, self.rejected, self._standing)
        self.blocked.update({name: np.count_nonzero(values[:, 0]) for name, values in shortfalls.items()})
        return np.sum(list(shortfalls.values()), axis=0)


def plan_of(rollout: Rollout, terms: dict[str, Array], index: int) -> Plan:
    """One sequence of a rollout as a plan."""
    first, *later = map(Push.of, rollout.pushes[index, rollout.active[index]])
    shares = {name: float(values[index]) for name, values in terms.items()}
    predicted, stds = Pose2D.of(rollout.poses[index, 0]), rollout.prediction.stds[index, 0]
    sampled = {"sampled": rollout.pushes[:, 0], "sampled_costs": np.sum([*terms.values()], axis=0)}
    return Plan(rollout.start.pose, first, predicted, stds, shares, tuple(later), **sampled)


class Strategy(Protocol):
    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan | None:
        """A plan whose first push keeps every limit, or None if none was found."""
