"""The default preset's objective, in units of one push.

For a sequence that ends at the pose x, it is

    J = E + (1 + c) (1 - p) V(x) + 0.5 sum_{h < n} u_h + the goal's costs + the user's costs

- E is the effort. For a fluent tip it is the seconds, divided by those of a typical push that mends a miss.
  For an arm that makes one move at a time it is n + 0.25 L, for n pushes and L metres of travel.
- p is the chance that the last push ends within the tolerances, given the model's and the sensor's spread.
- V(x) = a + 0.13 log(1 + (m / 2.8)^4) + b d^2 / (d + 0.8) is the effort after a miss of m tolerances, where
  d is the cost-to-go from x in full-length pushes. A fluent tip also pays for its way behind the object.
- c is what the user's costs add to each of those pushes. Without it, putting off work would pay.
- u_h = s_h^2 / (s_h^2 + (0.35 l_h + tolerance)^2) is the chance that push h, with spread s_h, errs by
  more than the l_h metres of pushing after it can absorb.

The first push must also keep every hard limit of `planning.limits`.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from push_controller.goals.goal import Aim, sensing_margins
from push_controller.planning.pace import Pace
from push_controller.planning.problem import Problem
from push_controller.planning.rollout import Rollout
from push_core import Pose2D
from push_core.pose import Array, from_frame, pose_errors, wrap

_TURNING_RADII = 2.0
_STABLE_RADII = 2.5
_MILESTONE_PUSHES = 2.0
_FUNNEL_SHARE = 0.6
_NEAREST_MILESTONE_M = 0.02
_LOST_PUSHES = 1000.0
_MOST_SURCHARGE = 20.0  # A cost that adds more to every push forbids the goal, and is obeyed.


@dataclass(frozen=True)
class Weights:
    """The figures of the objective that were fitted to closed-loop runs.

    `miss`, `far` and `onward` are a, b and the weight of the way in V. `std_scale` allows for the model's
    spread being that of all objects, and `margin_share` for a goal being judged by a longer look.
    """

    miss: float
    far: float
    onward: float
    std_scale: float
    margin_share: float
    absorbed_per_m: float = 0.35
    upset_pushes: float = 0.5


_BY_PUSHES = Weights(miss=1.0, far=1.4, onward=0.0, std_scale=0.7, margin_share=1.0)
_BY_SECONDS = Weights(miss=2.0, far=1.3, onward=0.8, std_scale=0.7, margin_share=0.6)
"""A cheap push that gets nowhere must never beat a dear one that ends the goal, so V is on the high side."""


class CostToGo:
    """An estimate of the work that is left between a pose and the aim.

    `milestone` is what sequences are steered to: the aim itself, or a pose on the route to it.
    `surcharge` is what the user's costs add to each push that is left.
    """

    def __init__(self, problem: Problem) -> None:
        self.aim = self.milestone = aim = problem.aim
        footprint, self._route = problem.contacts.footprint, problem.route
        if self._route and self._route.pushes(np.array(problem.start.pose)) > _MILESTONE_PUSHES + 1:
            ahead = Pose2D.of(self._route.poses_from(problem.start.pose, _MILESTONE_PUSHES)[-1])
            self.milestone = Aim(ahead, 0.005, math.inf if footprint.is_disc else 0.05)
        # About how far the tip goes to turn the object by a radian, and before it slips off.
        self.metres_per_rad = _TURNING_RADII * footprint.gyration_radius_m * self.milestone.has_yaw
        self._push_m = min(problem.scene.pusher.max_push, _STABLE_RADII * footprint.gyration_radius_m)
        self._anchor = footprint.centroid * self.milestone.has_yaw
        self._target = np.array(aim.target)
        self._ahead_m = float(self.distance_m(np.array(problem.start.pose), np.array(self.milestone.target)))
        self.gap_m = problem.contacts.gap_m
        self.surcharge = 0.0
        self.pace, self.weights = problem.pace, _BY_SECONDS if problem.pace else _BY_PUSHES
        start = problem.start
        was_quick = aim.is_sharp(start.covariance) and not aim.is_within_tolerance(start.pose)
        self.margins = np.multiply(sensing_margins(start.covariance), self.weights.margin_share**was_quick)

    def coordinates(self, poses: Array) -> Array:
        """Map (..., 3) poses into a space where distance is about the tip's travel, whatever the frame."""
        return np.concatenate([self._anchors(poses), self.metres_per_rad * poses[..., 2:]], axis=-1)

    def _anchors(self, poses: Array) -> Array:
        return from_frame(poses, self._anchor) if self._anchor.any() else poses[..., :2]

    def distance_m(self, poses: Array, target: Array) -> Array:
        offsets = self._anchors(poses) - self._anchors(target)
        turning_m = self.metres_per_rad * wrap(poses[..., 2] - target[2])
        return np.sqrt(offsets[..., 0] ** 2 + offsets[..., 1] ** 2 + turning_m**2)

    def direct_pushes(self, poses: Array, target: Array) -> Array:
        return self.distance_m(poses, target) / self._push_m

    def pushes(self, poses: Array) -> Array:
        """The number of full-length pushes from (..., 3) poses to the aim, by the route if there is one."""
        if self._route is None:
            return self.direct_pushes(poses, self._target)
        by_route = np.minimum(self._route.pushes(poses), _LOST_PUSHES)
        if self.milestone is not self.aim:
            # In a tight place the cells' costs have false minima, which a funnel to the milestone fills.
            ahead = np.array(self.milestone.target)
            shares = self.distance_m(poses, ahead) / max(self._ahead_m, _NEAREST_MILESTONE_M)
            by_funnel = float(self._route.pushes(ahead)) + _MILESTONE_PUSHES * shares
            return by_route + _FUNNEL_SHARE * (by_funnel - by_route)
        # The route's cells are too coarse to guide the last centimetres.
        direct = self.direct_pushes(poses, self._target)
        return direct + np.maximum(by_route - direct, 0.0) * np.minimum((4 * direct) ** 2, 1.0)


@dataclass(frozen=True)
class ExpectedPushes:
    """The sequence's pushes, and those that will be needed after it if it misses.

    Every push is planned afresh, so only the last one's error decides whether it hits. An earlier one's
    error costs up to `upset_pushes`, as far as the pushes after it are too short to absorb it. `trust`
    scales the predicted miss, for drafts that are yet to be refined. With a pace, `TipTime` pays for the
    sequence's own pushes.
    """

    cost_to_go: CostToGo
    trust: float = 1.0

    def __call__(self, rollout: Rollout) -> Array:
        made, left = self.made_and_left(rollout)
        return made + (1 + self.cost_to_go.surcharge) * left

    def surcharge(self, drafts: Rollout, user_costs: Array) -> float:
        """The least that the user's costs charge for each push saved, among the drafts that get far."""
        _, left = self.made_and_left(drafts)
        saved = np.quantile(left, 0.9) - left
        far = saved > 0.5 * saved.max()
        rates = (user_costs - user_costs.min())[far] / saved[far]
        return min(float(np.quantile(rates, 0.25)), _MOST_SURCHARGE) if far.any() else 0.0

    def made_and_left(self, rollout: Rollout) -> tuple[Array, Array]:
        """Each sequence's own pushes with their risk, and the pushes expected after it."""
        aim, covariance, ends = self.cost_to_go.aim, rollout.start.covariance, rollout.poses[:, -1]
        pace, weights = self.cost_to_go.pace, self.cost_to_go.weights
        counts, variances = (
            rollout.active.sum(axis=1),
            (weights.std_scale * rollout.prediction.typical_stds) ** 2,
        )
        position_var, yaw_var = variances[..., 0] + variances[..., 1], variances[..., 2]
        last = np.arange(len(counts)), counts - 1
        position_std = np.sqrt(position_var[last] + covariance[0, 0] + covariance[1, 1] + 1e-8)
        margin_m, margin_rad = self.cost_to_go.margins
        trust = self.trust if self.cost_to_go.milestone is aim else 1.0
        distance_m, angle_rad = (trust * errors for errors in pose_errors(ends, aim.target))

        room_m = max(aim.position_tolerance_m - margin_m, 0.1 * aim.position_tolerance_m)
        hit = _chance_within(room_m, distance_m, position_std)
        miss_size = np.hypot(distance_m, position_std) / room_m
        if aim.has_yaw:
            room_rad = max(aim.yaw_tolerance_rad - margin_rad, 0.1 * aim.yaw_tolerance_rad)
            yaw_std = np.sqrt(yaw_var[last] + covariance[2, 2] + 1e-6)
            hit *= _chance_within(room_rad, angle_rad, yaw_std)
            miss_size = np.hypot(miss_size, np.hypot(angle_rad, yaw_std) / room_rad)
        after_miss = _pushes_after_miss(miss_size, trust * self.cost_to_go.pushes(ends), weights)

        if pace:
            behind = pace.onward_s(rollout, self.cost_to_go.milestone.target) / pace.typical_s
            after_miss += (
                weights.onward * behind * distance_m**2 / (distance_m**2 + position_std**2 + room_m**2)
            )

        errors = (position_var + self.cost_to_go.metres_per_rad**2 * yaw_var)[:, :-1] * rollout.active[:, 1:]
        engaged_m = np.maximum(rollout.strokes_m - self.cost_to_go.gap_m, 0.0)
        later_m = engaged_m[:, :0:-1].cumsum(axis=1)[:, ::-1]
        upsets = (errors / (errors + (weights.absorbed_per_m * later_m + room_m) ** 2)).sum(axis=1)
        return counts * (pace is None) + weights.upset_pushes * upsets, (1 - hit) * after_miss


def _pushes_after_miss(tolerances: Array, full_pushes: Array, weights: Weights) -> Array:
    """How many pushes it takes from so many tolerances, and so many full pushes, away.

    Fitted to closed-loop runs: one push mends a miss of up to three tolerances, each further push gains a
    factor, and far away the distance itself counts.
    """
    return (
        weights.miss
        + 0.13 * np.log1p((tolerances / 2.8) ** 4)
        + weights.far * full_pushes**2 / (full_pushes + 0.8)
    )


def _chance_within(room: float, error: Array | float, std: Array) -> Array:
    """P(|error + noise| < room). The noise is logistic, because a model's errors have long tails."""
    scale = std * math.sqrt(3) / math.pi
    return expit((room - error) / scale) - expit((-room - error) / scale)


@dataclass(frozen=True)
class TipTravel:
    """The tip's way over the table, between pushes and in them."""

    pushes_per_m: float = 0.25

    def __call__(self, rollout: Rollout) -> Array:
        starts, ends = rollout.pushes[..., :2], rollout.pushes[..., 2:]
        first = starts[:, :1] if rollout.tip is None else np.broadcast_to(rollout.tip, (len(starts), 1, 2))
        hops = starts - np.concatenate([first, ends[:, :-1]], axis=1)
        travel_m = (np.hypot(hops[..., 0], hops[..., 1]) + rollout.strokes_m) * rollout.active
        return self.pushes_per_m * travel_m.sum(axis=1)


@dataclass(frozen=True)
class TipTime:
    """The seconds that a sequence takes, in units of a typical push that mends a miss."""

    pace: Pace
    joined_m: float

    def __call__(self, rollout: Rollout) -> Array:
        return self.pace.seconds(rollout, self.joined_m) / self.pace.typical_s
