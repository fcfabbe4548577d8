"""`PushPolicy` for simulators that count steps, and limit a step's length but not the acceleration."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from push_controller import Aim, Cost, Phase, PushPolicy
from push_controller.execution.loop import Reason
from push_controller.mppi.strategy import SequenceMppi
from push_controller.planning.presets import PRESETS
from push_core import Estimate, InputError, Pose2D, PushError, Scene
from push_core.pose import Array, into_frame, rotate
from push_core.push import pushes_into_frame
from push_dynamics import Dynamics
from push_dynamics.support import check_slides, check_trained_on

_PRESET = replace(PRESETS["default"], strategy=partial(SequenceMppi, is_hurried=False), creeping_pushes=6)
_PERIOD_S = 0.02
_MOST_PERIODS = 200  # In one step. That is longer than the policy ever waits for a pose.
_UNLIKE_M = 1e-12  # The world rests within a step, but exact copies of a pose would pass for a frozen sensor.
_ACCELERATION_M_S2 = 10.0
_PLACES_PER_STEP = 48
_STRAYED_M = 0.006
_DEEPEST_M = 0.004  # A tip that is further inside the object has to leave it before anything is planned.
_KEPT_GAP_M = 0.0005
_WALKING_GAP_M = 0.0025
_SIGHT_M = 0.04
_BRAKING_STEPS = 4 / 3  # From this far off, the end of a stroke decides how long the step may be.
_NEAR_M = 0.02
_CUT_M, _CUT_NEAR_M = 0.003, 0.001
_AROUND = rotate([1.0, 0.0], np.arange(32) * math.tau / 32)


def checked_state(observation: ArrayLike, size: int) -> Array:
    """An observation as finite floats, or `InputError`."""
    if np.shape(observation) != (size,) or not np.isfinite(state := np.array(observation, float)).all():
        raise InputError(
            f"the observation should be {size} finite numbers; make the environment with"
            ' obs_type="state", and give each of several environments its own expert'
        )
    return state


@dataclass(frozen=True)
class Endless:
    """A goal that the policy never takes for reached, since the environment is the judge of that.

    So the tip spends no steps on letting go and looking.
    """

    target: Pose2D
    position_tolerance_m: float
    yaw_tolerance_rad: float
    costs: tuple[Cost, ...] = ()

    def check(self, scene: Scene) -> None:
        """The environment has chosen the target."""

    def aim(self, scene: Scene, pose: Pose2D, previous: Aim | None) -> Aim:
        return Aim(self.target, self.position_tolerance_m, self.yaw_tolerance_rad, self.costs, beyond_m=1e-9)


@dataclass(frozen=True)
class Stride:
    """How far the tip may go in one step, by the vector norm of an `order`.

    A step that pushes is at most `pushing_m`, and one that ends a stroke near the goal at most `last_m`.
    The tip's x and y keep `within_m` of the table's centre.
    """

    most_m: float
    pushing_m: float = math.inf
    last_m: float = math.inf
    within_m: tuple[float, float] = (math.inf, math.inf)
    order: float = 2

    def lengths_m(self, steps: Array) -> Array:
        return np.linalg.norm(steps, self.order, axis=-1)

    def places(self, start: Array, end: Array) -> Array:
        """Those on a line at which a step may end, without its start."""
        count = math.ceil(math.dist(start, end) / self.most_m * _PLACES_PER_STEP - 1e-6)
        return np.linspace(start, end, count + 1)[1:]

    def bounded(self, places: Array) -> Array:
        return np.clip(places, np.negative(self.within_m), self.within_m)


class Pilot:
    """Takes the policy's way from it a little ahead of the tip, and goes along that in the longest steps.

    The policy runs on a clock of its own, so its braking and its waiting cost no steps, and the speeds in
    `scene` only tell the planner what walking costs beside pushing. A policy that gives up is replaced.
    `std_m` is how far off the poses may be.
    """

    def __init__(self, scene: Scene, stride: Stride, model: Dynamics, seed: int, std_m: float = 1e-5) -> None:
        pusher = {**dict(scene.pusher), "lifts": False, "acceleration": _ACCELERATION_M_S2}
        self._scene, self._stride, self._model = scene.replace(pusher=pusher), stride, model
        check_trained_on(model.describe().ranges, self._scene)
        check_slides(self._scene)
        self._rng = np.random.default_rng(seed)
        self._std_m, self._kept_m = std_m, _WALKING_GAP_M + 3 * std_m
        self._policy: PushPolicy | None = None
        self._now_s = 0.0
        self._way, self._end = np.zeros((1, 2)), np.zeros(2)

    def reset(self) -> None:
        """Forget the motion that is under way."""
        self._policy = None

    def step(self, goal: Endless, tip: Array, pose: Pose2D, is_done: bool = False) -> Array:
        """The (2,) move of the tip in the next step. It rests while the goal `is_done`."""
        is_inside = self._gaps_m(tip, pose) < -_DEEPEST_M
        if is_done or is_inside or math.dist(tip, self._way[0]) > _STRAYED_M:
            self.reset()
        if is_done or is_inside:
            return self._backing_off(tip, pose) if is_inside else np.zeros(2)
        if self._policy is None or self._policy.planner.goal != goal:
            seed = int(self._rng.integers(2**31))
            self._policy = PushPolicy(self._scene, goal, _PERIOD_S, seed, _PRESET, self._model)
            self._way, self._end = np.array([tip]), tip
        try:
            self._read_ahead(self._policy, pose)
        except PushError:
            self.reset()
            return self._backing_off(tip, pose)
        if self._policy.event.reason is Reason.WITHDRAWN:  # The tip has brushed the object, or something has.
            self.reset()
            return self._backing_off(tip, pose)
        self._straighten(pose)
        self._way = self._way[self._farthest(self._policy, goal, tip, pose) :]
        step = self._way[0] - tip
        return step / max(float(self._stride.lengths_m(step)) / self._stride.most_m, 1.0)

    def _gaps_m(self, places: Array, pose: Pose2D) -> Array:
        return self._scene.object.footprint.distances(into_frame(pose, places)) - self._scene.contact_radius_m

    def _backing_off(self, tip: Array, pose: Pose2D) -> Array:
        places = self._stride.bounded(tip + min(self._stride.most_m, self._scene.pusher.radius) * _AROUND)
        return places[self._gaps_m(places, pose).argmax()] - tip

    def _read_ahead(self, policy: PushPolicy, pose: Pose2D) -> None:
        """Step the policy until its way leads far enough ahead, or it waits for the tip to arrive."""
        scene, stride = self._scene, self._stride
        covariance = np.diag([1, 1, 0.1 / scene.object.footprint.outer_radius_m]) ** 2 * self._std_m**2
        for period in range(_MOST_PERIODS):
            is_ahead = len(self._way) > 1
            is_waiting = is_ahead and policy.event.phase is Phase.OBSERVING
            is_walking = self._gaps_m(self._way[-1], pose) > self._kept_m
            ahead_m = max(_BRAKING_STEPS * stride.most_m, _SIGHT_M * is_walking)
            if (
                is_waiting
                or policy.event.reason is Reason.WITHDRAWN
                or stride.lengths_m(self._way[-1] - self._way[0]) > ahead_m
            ):
                return
            self._now_s += _PERIOD_S
            unlike = pose._replace(x=pose.x + period * _UNLIKE_M)
            seen = None if period and is_ahead else Estimate(unlike, covariance, self._now_s)
            target = policy.step(self._now_s, (*self._end, scene.tip_height_m), seen)
            assert target, "an endless goal is never reached"
            start, self._end = self._end, np.array(target[:2])
            self._way = np.vstack([self._way, stride.bounded(stride.places(start, self._end))])

    def _straighten(self, pose: Pose2D) -> None:
        """Cut out the swings that a tip needs only if it cannot turn at once. Obstacles rule that out."""
        scene, way = self._scene, self._way
        is_free = np.logical_and.accumulate(self._gaps_m(way, pose) > self._kept_m)
        if is_free[0] and not scene.obstacles:
            lines = pushes_into_frame(pose, np.hstack([np.broadcast_to(way[0], way.shape), way]))
            is_free &= (
                scene.object.footprint.contact_travels(lines, scene.contact_radius_m + self._kept_m) < 1e-9
            )
            last = np.flatnonzero(is_free).max(initial=0)
            self._way = np.vstack([way[0], self._stride.places(way[0], way[last]), way[last + 1 :]])

    def _farthest(self, policy: PushPolicy, goal: Endless, tip: Array, pose: Pose2D) -> int:
        """The last place of the way to which a straight step cuts no corner that the object needs."""
        stride, plan, way = self._stride, policy.event.plan, self._way[: 3 * _PLACES_PER_STEP]
        offsets = way - tip
        is_near = plan and self._scene.object.footprint.shift_m(plan.predicted, goal.target) < _NEAR_M
        reach_m, gaps_m = stride.lengths_m(offsets), self._gaps_m(way, pose)
        # Row i of `cuts_m` holds each place's distance from the step to place i.
        shares = np.clip(offsets @ offsets.T / ((offsets**2).sum(axis=1, keepdims=True) + 1e-18), 0, 1)
        cuts_m = np.linalg.norm(offsets - shares[..., None] * offsets[:, None], axis=2)
        least_m = (_CUT_NEAR_M if is_near else _CUT_M) + math.hypot(*offsets[0])
        allowed_m = np.maximum(gaps_m - _KEPT_GAP_M - 3 * self._std_m, least_m)
        if self._scene.obstacles:
            allowed_m = np.minimum(allowed_m, max(self._scene.clearance / 2, least_m))
        fits = reach_m <= np.minimum(stride.most_m, np.where(gaps_m < 0, stride.pushing_m, np.inf))
        fits &= ~np.tril(cuts_m > allowed_m).any(axis=1)
        is_ending = policy.event.phase is Phase.OBSERVING and len(way) == len(self._way)
        if is_near and is_ending and reach_m[-1] > stride.last_m:
            fits &= stride.lengths_m(offsets - offsets[-1]) >= reach_m[-1] * (1 - 1 / _BRAKING_STEPS)
        return int(np.flatnonzero(fits).max(initial=min(1, len(fits) - 1)))
