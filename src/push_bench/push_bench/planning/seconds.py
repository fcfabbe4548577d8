"""Seconds to a goal through `PushPolicy`, beside a tip that makes five separate moves for each push."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from push_arm.motion.room import Block, Blocks, transit_height_m
from push_arm.motion.track import Position
from push_bench import cases as drawn
from push_bench.cases import Case
from push_bench.episodes import Outcome, Truth
from push_bench.planning import task_cases
from push_bench.planning.tasks import distance_from_path_m
from push_bench.report import Options, Report, Section
from push_controller import PathGoal, PushPlanner, PushPolicy
from push_core import ErrorCode, Estimate, Pose2D, PushError
from push_core.pose import Array
from push_sim.mujoco.world import MujocoWorld
from push_sim.world import STEP_S, World
from push_tools.parallel import run_jobs

PERIOD_S = 0.05
LATENCY_S = 0.1
_STDS = np.array([0.0003, 0.0003, math.radians(0.3)])
_SPELL_S = 0.5  # The mean length of a hidden spell, and of one in sight.
_TOUCHING_M = 0.0002
_OLD_CONTACT, _OLD_FREE = (0.08, 0.25), (0.25, 1.0)  # The speed and the acceleration of release 0.2.0.


class LateSensor:
    """Gives a late and noisy pose in each period, or with `hides` in about half of them."""

    def __init__(self, world: Any, seed: int, hides: bool) -> None:
        self._world, self._hides, self._is_hidden = world, hides, False
        self._rng = np.random.default_rng([seed, 16])
        self._queue = deque[Estimate | None]([None] * round(LATENCY_S / PERIOD_S))

    def read(self) -> Estimate | None:
        self._is_hidden ^= self._hides and self._rng.uniform() < PERIOD_S / _SPELL_S
        pose = Pose2D.of(self._world.object_pose() + self._rng.normal(0, _STDS))
        self._queue.append(None if self._is_hidden else Estimate(pose, np.diag(_STDS**2), self._world.time_s))
        return self._queue.popleft()


def servo(world: Any, target: Position) -> None:
    """Take the tip evenly to a target in one period."""
    for x, y, z in np.linspace(world.tip(), target, round(PERIOD_S / STEP_S) + 1)[1:].tolist():
        world.step((x, y, z))


@dataclass(frozen=True)
class Timed:
    """`peaks` are the highest free speed, speed in contact and acceleration, as shares of their limits."""

    outcome: Outcome
    peaks: tuple[float, float, float] = (0.0, 0.0, 0.0)
    steps_s: Sequence[float] = ()


def fluently(case: Case, engine: Any = World, hides: bool = False, model: str | None = None) -> Timed:
    scene, pusher, steps_s = case.scene, case.scene.pusher, []
    with engine(scene, case.physics, case.start) as world:
        policy = PushPolicy(scene, case.goal, PERIOD_S, case.seed, model=model)
        sensor, truth = LateSensor(world, case.seed, hides), Truth(world, case, policy.planner)
        tips, touching, last = [world.tip()] * 2, [False], policy.event
        try:
            while True:
                reading, began_s = (world.time_s, world.tip(), sensor.read()), time.process_time()
                target = policy.step(*reading)
                steps_s.append(time.process_time() - began_s)
                if policy.event.pushes > last.pushes or policy.event.plan is not last.plan:
                    truth.note(last := policy.event)
                if target is None:
                    break
                servo(world, target)
                block = Block(scene.object.footprint, world.object_pose(), scene.object.height)
                tips.append(target)
                touching.append(Blocks([block], pusher).gaps(np.array([target]))[0] < _TOUCHING_M)
        except PushError:
            pass
        speeds = np.linalg.norm(np.diff(tips, axis=0), axis=1) / PERIOD_S
        bends = np.linalg.norm(np.diff([*tips, tips[-1]], 2, axis=0), axis=1) / PERIOD_S**2
        peaks = np.array([speeds.max(), (speeds * touching).max(), bends.max()])
        peaks /= (pusher.free_speed, pusher.speed, pusher.acceleration)
        return Timed(truth.outcome(policy.event.error_code, policy.event.error_msg), tuple(peaks), steps_s)


def _ramp(world: Any, end: Array, speed_m_s: float, acceleration_m_s2: float) -> None:
    """Move the tip straight to `end`: speed up, cruise and slow down, in the least time that allows."""
    start = np.array(world.tip())
    distance_m = math.dist(start, end) + 1e-12
    speed_m_s = min(speed_m_s, math.sqrt(distance_m * acceleration_m_s2))
    ramp_s, total_s = speed_m_s / acceleration_m_s2, distance_m / speed_m_s + speed_m_s / acceleration_m_s2
    times_s = np.linspace(0, total_s, round(total_s / STEP_S) + 1)[1:]
    rising_s, falling_s = np.minimum(times_s, ramp_s), np.maximum(times_s - total_s + ramp_s, 0)
    gone_m = acceleration_m_s2 * (rising_s**2 - falling_s**2) / 2 + speed_m_s * (times_s - rising_s)
    for x, y, z in (start + np.outer(gone_m / distance_m, end - start)).tolist():
        world.step((x, y, z))


def from_rest_to_rest(
    case: Case, engine: Any = World, hides: bool = False, model: str | None = None
) -> Timed:
    """The fewest pushes, each a lift, a transit, a descent, a push and a retreat, and then a look."""
    scene = case.scene
    low_m, high_m = scene.tip_height_m, transit_height_m(scene, scene.obstacles)
    with engine(scene, case.physics, case.start) as world:
        planner = PushPlanner(scene, case.goal, seed=case.seed, model=model)
        sensor, truth = LateSensor(world, case.seed, hides), Truth(world, case, planner)

        def look() -> Estimate:
            ended_s = world.time_s
            while not ((seen := sensor.read()) and seen.stamp_s >= ended_s):
                servo(world, world.tip())
            return seen

        try:
            while push := planner.next_push((seen := look()).pose, seen.covariance):
                over_m = max(high_m, world.tip()[2])
                back = push.end + 0.01 * np.subtract(push.start, push.end) / push.length_m
                ends = [(*world.tip()[:2], over_m), (*push.start, over_m), (*push.start, low_m)]
                for move, end in enumerate([*ends, (*push.end, low_m), (*back, low_m)]):
                    limits = _OLD_FREE if move < len(ends) else _OLD_CONTACT
                    _ramp(world, np.array(end), *limits)
                truth.errors.append(planner.errors(world.object_pose()))
        except PushError as error:
            return Timed(truth.outcome(error.code, error.message))
        return Timed(truth.outcome(ErrorCode.NONE, ""))


def _without_lifts(seed: int, count: int) -> list[Case]:
    return [case.with_pusher(lifts=False) for case in drawn.far_cases(seed, count)]


def _traps(seed: int, count: int) -> list[Case]:
    return task_cases.cul_de_sac_cases(seed, -(-count // 2)) + task_cases.gap_cases(seed, count // 2)


ROWS: dict[str, tuple[Callable[[int, int], list[Case]], int, bool]] = {
    "paper's categories": (drawn.paper_cases, 150, False),
    "20-30 cm, any turn": (drawn.far_cases, 60, False),
    "20-30 cm, no lifts": (_without_lifts, 60, False),
    "shapes": (drawn.shape_cases, 64, False),
    "odd physics": (drawn.physics_cases, 60, False),
    "categories, half hidden": (drawn.paper_cases, 60, True),
    "obstacles": (task_cases.cluttered_cases, 30, False),
    "traps": (_traps, 16, False),
    "paths": (lambda seed, count: task_cases.path_cases(seed, -(-count // 6)), 6, False),
}
"""Each row's cases, how many of them by default, and whether the object is hidden half of the time."""


def row_of(timed: Sequence[Timed], before: Sequence[Timed]) -> dict[str, Any]:
    outcomes = [each.outcome for each in timed]
    seconds, before_s = (np.mean([each.outcome.seconds for each in runs]) for runs in (timed, before))
    is_path = isinstance(outcomes[0].case.goal, PathGoal)
    least_m = min(each.least_gap_m for each in outcomes)
    return {
        "episodes": len(outcomes),
        "successes": sum(each.succeeded for each in outcomes),
        "false successes": sum(each.falsely_succeeded for each in outcomes),
        "seconds": seconds,
        "rest to rest (s)": before_s,
        "ratio": seconds / before_s,
        "strokes": np.mean([each.pushes for each in outcomes]),
        "highest share of a limit": np.max([each.peaks for each in timed]),
        "least clearance (mm)": 1000 * least_m if outcomes[0].case.scene.obstacles else None,
        "mean off (mm)": 1000 * np.mean(list(map(distance_from_path_m, outcomes))) if is_path else None,
        "step, 99th percentile (CPU ms)": 1000
        * np.quantile([s for each in timed for s in each.steps_s], 0.99),
    }


def seconds(options: Options) -> Report:
    sections = []
    for title, engine in (("PyBullet", World), ("MuJoCo", MujocoWorld)):
        rows = []
        for name, (draw, count, hides) in ROWS.items():
            cases = draw(options.seed, options.count or count)
            lifted = [case.with_pusher(lifts=True) for case in cases]
            timed, before = (
                run_jobs(
                    partial(run, engine=engine, hides=hides, model=options.model),
                    each,
                    name,
                    options.scheduler,
                )
                for run, each in ((fluently, cases), (from_rest_to_rest, lifted))
            )
            rows.append({"suite": name, **row_of(timed, before)})
        sections.append(Section(f"Seconds to a goal in {title}", rows))
    return Report(sections)
