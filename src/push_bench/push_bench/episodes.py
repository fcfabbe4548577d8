"""Running one case through the real loop, and scoring it by the simulator's truth."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from push_arm import ArmExecutor
from push_bench.cases import Case
from push_bench.report import Options
from push_controller import Event, Observer, PathGoal, Phase, PushPlanner, run_goal
from push_controller.planning.limits import static_obstacles
from push_controller.planning.presets import Preset
from push_core import ErrorCode, PushError
from push_core.pose import Array, pose_errors
from push_sim.arm.free_tip import FreeTip
from push_sim.truth import TruthObserver
from push_sim.world import World
from push_tools.parallel import run_jobs


@dataclass(frozen=True)
class Trial:
    """`errors` holds the true distance and angle to the goal at the start and after each push.

    `travel_m` is the tip's way over the table, without lifts. `surprises` are the one-step model errors.
    `trail` holds (N, 3) true poses on the way, and `least_gap_m` how near object or tip came to an
    obstacle; both are kept only for paths and scenes with obstacles.
    """

    case: Case
    code: ErrorCode
    message: str
    errors: list[tuple[float, float]]
    travel_m: float
    planning_s: list[float]
    surprises: list[tuple[float, float]]
    trail: Array
    least_gap_m: float = math.inf

    @property
    def pushes(self) -> int:
        return len(self.errors) - 1

    @property
    def is_within_tolerance(self) -> bool:
        distance_m, angle_rad = self.errors[-1]
        return (
            distance_m <= self.case.goal.position_tolerance_m
            and angle_rad <= self.case.goal.yaw_tolerance_rad
        )

    @property
    def succeeded(self) -> bool:
        return self.code is ErrorCode.NONE and self.is_within_tolerance

    @property
    def falsely_succeeded(self) -> bool:
        return self.code is ErrorCode.NONE and not self.is_within_tolerance

    def pushes_to(self, distance_m: float, angle_rad: float = math.inf) -> int | None:
        """After how many pushes the object first came this close."""
        return next((i for i, (d, a) in enumerate(self.errors) if d <= distance_m and a <= angle_rad), None)


def run_trial(
    case: Case,
    preset: str | Preset = "default",
    model: str | None = None,
    observer: Callable[[Any], Observer] = TruthObserver,
    engine: Callable[..., AbstractContextManager[Any]] = World,
) -> Trial:
    """`observer` is made from the world, and `engine` from the case's scene, physics and start."""
    try:
        planner = PushPlanner(case.scene, case.goal, preset, case.seed, model)
    except PushError as error:
        return Trial(case, error.code, error.message, [(math.inf, math.inf)], 0.0, [], [], np.zeros((0, 3)))
    errors, trail = [planner.errors(case.start)], [case.start]
    track: list[tuple[float, float]] = []
    planning_s, surprises = [], []
    with engine(case.scene, case.physics, case.start) as world:

        def record(event: Event) -> None:
            if event.phase is Phase.PUSHING:
                planning_s.append(event.planning_s)
            if event.phase is Phase.OBSERVING and event.execution and event.plan:
                errors.append(planner.errors(world.object_pose()))
                track.extend([event.execution.push.start, event.execution.push.end])
                distance_m, angle_rad = pose_errors(world.object_pose(), event.plan.predicted)
                surprises.append((float(distance_m), float(angle_rad)))

        def follow() -> None:
            if world.tip()[2] < case.scene.tip_height_m + 1e-6:
                trail.append(world.object_pose())

        if case.scene.obstacles or isinstance(case.goal, PathGoal):
            world.on_step.append(follow)
        executor = ArmExecutor(case.scene, FreeTip(world), lambda: world.time_s)
        result = run_goal(planner, observer(world), executor, record)
        errors[-1] = planner.errors(world.object_pose())
    travel_m = sum(map(math.dist, track, track[1:]))
    fixtures, strokes = static_obstacles(case.scene), np.reshape(track, (-1, 4))
    gaps_m = (
        fixtures.gaps_to_footprint(case.scene.object.footprint, np.array(trail), 1.0).min(),
        fixtures.gaps_to_strokes(strokes, case.scene.pusher.radius, 1.0).min(initial=1.0),
    )
    outcome = (result.error_code, result.error_msg, errors, travel_m, planning_s, surprises)
    return Trial(case, *outcome, np.array(trail), float(min(gaps_m)))


def run_trials(cases: Sequence[Case], description: str, options: Options, **settings: Any) -> list[Trial]:
    """`run_trial` of every case, in parallel."""
    return run_jobs(
        partial(run_trial, **{"model": options.model, **settings}), cases, description, options.scheduler
    )


def summary(trials: Sequence[Trial]) -> dict[str, Any]:
    """The columns that most tables share."""
    pushes = [trial.pushes for trial in trials]
    return {
        "episodes": len(trials),
        "successes": sum(trial.succeeded for trial in trials),
        "false successes": sum(trial.falsely_succeeded for trial in trials),
        "mean pushes": float(np.mean(pushes)),
        "most pushes": max(pushes),
        "travel (m)": float(np.mean([trial.travel_m for trial in trials])),
    }
