"""Running one case through the real loop, and scoring it by the simulator's truth."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from push_bench.cases import Case
from push_bench.report import Options
from push_controller import Event, PathGoal, Phase, PushPlanner, run_goal
from push_controller.planning.limits import static_obstacles
from push_controller.planning.presets import Preset
from push_core import ErrorCode, PushError
from push_core.pose import Array, Point, motion_between, wrap
from push_sim.arm.free_tip import Simulation
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import Kinect
from push_sim.world import World
from push_tools.parallel import run_jobs


@dataclass(frozen=True)
class Outcome:
    """`errors` holds the true distance and angle to the goal at the start and after each push.

    `travel_m` is the tip's way over the table, without lifts. `planning_s` has an entry for each push that
    was sent to the arm. `trail` holds (N, 3) true poses on the way, and `least_gap_m` how near object or
    tip came to an obstacle; both are kept only for paths and scenes with obstacles. `misses` holds each
    push's largest error on any axis, in the standard deviations that the model stated.
    """

    case: Case
    code: ErrorCode
    message: str
    errors: list[tuple[float, float]]
    is_within_tolerance: bool = False
    travel_m: float = 0.0
    planning_s: Sequence[float] = ()
    trail: Array = field(default_factory=lambda: np.zeros((0, 3)))
    least_gap_m: float = math.inf
    misses: Sequence[float] = ()

    @property
    def pushes(self) -> int:
        return len(self.errors) - 1

    @property
    def succeeded(self) -> bool:
        return self.code is ErrorCode.NONE and self.is_within_tolerance

    @property
    def falsely_succeeded(self) -> bool:
        return self.code is ErrorCode.NONE and not self.is_within_tolerance

    def pushes_to(self, distance_m: float, angle_rad: float = math.inf) -> int | None:
        """The number of pushes after which the object first came this close."""
        return next((i for i, (d, a) in enumerate(self.errors) if d <= distance_m and a <= angle_rad), None)


def by_truth(world: Simulation, case: Case) -> SimulatedCell:
    return SimulatedCell(world)


def by_camera(world: Simulation, case: Case, **settings: Any) -> SimulatedCell:
    """A cell that is seen through a `Kinect` with these settings."""
    return SimulatedCell(world, Kinect(case.scene, case.seed, **settings))


def run_case(
    case: Case,
    preset: str | Preset = "default",
    model: str | None = None,
    assemble: Callable[[Any, Case], SimulatedCell] = by_truth,
    engine: Callable[..., AbstractContextManager[Any]] = World,
) -> Outcome:
    """`engine` makes a world from the case's scene, physics and start, and `assemble` a cell round it."""
    with engine(case.scene, case.physics, case.start) as world:
        return run_in(world, assemble(world, case), case, preset, model)


def run_in(
    world: Any, cell: SimulatedCell, case: Case, preset: str | Preset = "default", model: str | None = None
) -> Outcome:
    """Run a case in a cell that has been assembled round `world`."""
    try:
        planner = PushPlanner(case.scene, case.goal, preset, case.seed, model)
    except PushError as error:
        return Outcome(case, error.code, error.message, [(math.inf, math.inf)])
    errors, trail = [planner.errors(case.start)], [case.start]
    track, planning_s, misses = list[Point](), list[float](), list[float]()

    def record(event: Event) -> None:
        if event.phase is Phase.PUSHING:
            planning_s.append(event.planning_s)
        if event.phase is Phase.OBSERVING and event.execution and event.plan:
            errors.append(planner.errors(world.object_pose()))
            track.extend([event.execution.push.start, event.execution.push.end])
            seen, predicted = motion_between(event.plan.pose, [world.object_pose(), event.plan.predicted])
            misses.append(float(np.abs(wrap(seen - predicted) / event.plan.predicted_std).max()))

    def follow() -> None:
        if world.tip()[2] < case.scene.tip_height_m + 1e-6:
            trail.append(world.object_pose())

    if case.scene.obstacles or isinstance(case.goal, PathGoal):
        world.on_step.append(follow)
    done = run_goal(planner, cell.observer, cell.executor, record)
    final = world.object_pose()
    errors[-1] = planner.errors(final)
    obstacles, strokes = static_obstacles(case.scene), np.reshape(track, (-1, 4))
    gaps_m = (
        obstacles.gaps_to_footprint(case.scene.object.footprint, np.array(trail), 1.0).min(),
        obstacles.gaps_to_strokes(strokes, case.scene.pusher.radius, 1.0).min(initial=1.0),
    )
    return Outcome(
        case,
        done.error_code,
        done.error_msg,
        errors,
        planner.is_within_tolerance(final),
        travel_m=sum(map(math.dist, track, track[1:])),
        planning_s=planning_s,
        trail=np.array(trail),
        least_gap_m=float(min(gaps_m)),
        misses=misses,
    )


def run_cases(cases: Sequence[Case], description: str, options: Options, **settings: Any) -> list[Outcome]:
    """`run_case` of every case, in parallel. The model is by default that of the options."""
    work = partial(run_case, **{"model": options.model, **settings})
    return run_jobs(work, cases, description, options.scheduler)


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The columns that most tables share."""
    pushes = [outcome.pushes for outcome in outcomes]
    return {
        "episodes": len(outcomes),
        "successes": sum(outcome.succeeded for outcome in outcomes),
        "false successes": sum(outcome.falsely_succeeded for outcome in outcomes),
        "mean pushes": float(np.mean(pushes)),
        "most pushes": max(pushes),
        "travel (m)": float(np.mean([outcome.travel_m for outcome in outcomes])),
    }
