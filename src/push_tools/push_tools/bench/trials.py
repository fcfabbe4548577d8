"""Running one case through the real loop, and scoring it by the simulator's truth."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from push_arm import ArmExecutor
from push_controller import Event, Observer, Phase, PushPlanner, run_goal
from push_controller.presets import Preset
from push_core import ErrorCode, Pose2D, PushError
from push_core.pose import pose_errors
from push_sim.tip import FreeTip
from push_sim.truth import TruthObserver
from push_sim.world import World
from push_tools.bench.cases import Case
from push_tools.bench.report import Options
from push_tools.parallel import run_jobs


@dataclass(frozen=True)
class Trial:
    """`errors` holds the true distance and angle to the goal at the start and after each push.

    `travel_m` is the tip's way over the table, without lifts. `surprises` are the one-step model errors.
    """

    case: Case
    code: ErrorCode
    message: str
    errors: list[tuple[float, float]]
    travel_m: float
    planning_s: list[float]
    surprises: list[tuple[float, float]]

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
        return Trial(case, error.code, error.message, [(math.inf, math.inf)], 0.0, [], [])
    truths: list[Pose2D] = [case.start]
    track: list[tuple[float, float]] = []
    planning_s, surprises = [], []
    with engine(case.scene, case.physics, case.start) as world:

        def record(event: Event) -> None:
            if event.phase is Phase.PUSHING:
                planning_s.append(event.planning_s)
            if event.phase is Phase.OBSERVING and event.execution and event.plan:
                truths.append(world.object_pose())
                track.extend([event.execution.push.start, event.execution.push.end])
                distance_m, angle_rad = pose_errors(truths[-1], event.plan.predicted)
                surprises.append((float(distance_m), float(angle_rad)))

        executor = ArmExecutor(case.scene, FreeTip(world), lambda: world.time_s)
        result = run_goal(planner, observer(world), executor, record)
        truths[-1] = world.object_pose()
    errors = [planner.errors(pose) for pose in truths]
    travel_m = sum(map(math.dist, track, track[1:]))
    return Trial(case, result.error_code, result.error_msg, errors, travel_m, planning_s, surprises)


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
