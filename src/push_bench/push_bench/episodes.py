"""Running one case through the real loop, and scoring it by the simulator's truth."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from push_arm.motion.room import Block, Blocks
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

    `seconds` are the simulator's, and `travel_m` is the tip's straight way from push to push.
    `planning_s` has an entry for each push that
    was sent to the arm. `trail` holds (N, 3) true poses on the way, and `least_gap_m` how near object or
    tip came to an obstacle; both are kept only for paths and scenes with obstacles. `misses` holds each
    push's largest error on any axis, in the standard deviations that the model stated.
    """

    case: Case
    code: ErrorCode
    message: str
    errors: list[tuple[float, float]]
    is_within_tolerance: bool = False
    seconds: float = 0.0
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
    truth = Truth(world, case, planner)
    done = run_goal(planner, cell.observer, cell.executor, truth.note, clear_view=cell.clear_view)
    return truth.outcome(done.error_code, done.error_msg)


class Truth:
    """Follows one episode in a world, and scores it."""

    def __init__(self, world: Any, case: Case, planner: PushPlanner) -> None:
        self._world, self._case, self._planner, self._began_s = world, case, planner, world.time_s
        self.errors, self._trail, self._tips = [planner.errors(case.start)], [case.start], [world.tip()]
        self._ends, self._planning_s, self._misses = list[Point](), list[float](), list[float]()
        if case.scene.obstacles or isinstance(case.goal, PathGoal):
            world.on_step.append(self._follow)

    def note(self, event: Event) -> None:
        if event.phase is Phase.PUSHING:
            self._planning_s.append(event.planning_s)
        if event.pushes >= len(self.errors):
            self.errors.append(self._planner.errors(pose := self._world.object_pose()))
            if event.execution and event.plan:
                self._ends += [event.execution.push.start, event.execution.push.end]
                seen, predicted = motion_between(event.plan.pose, [pose, event.plan.predicted])
                self._misses.append(
                    float(np.abs(wrap(seen - predicted) / (event.plan.predicted_std + 1e-12)).max())
                )

    def outcome(self, code: ErrorCode, message: str) -> Outcome:
        scene, final, trail = self._case.scene, self._world.object_pose(), np.array(self._trail)
        gaps_m = (
            static_obstacles(scene).gaps_to_footprint(scene.object.footprint, trail, 1.0).min(),
            Blocks(list(map(Block.of, scene.obstacles)), scene.pusher).gaps(np.array(self._tips)).min(),
        )
        return Outcome(
            self._case,
            code,
            message,
            [*self.errors[:-1], self._planner.errors(final)],
            self._planner.is_within_tolerance(final),
            seconds=self._world.time_s - self._began_s,
            travel_m=sum(map(math.dist, self._ends, self._ends[1:])),
            planning_s=self._planning_s,
            trail=trail,
            least_gap_m=float(min(gaps_m)),
            misses=self._misses,
        )

    def _follow(self) -> None:
        self._tips.append(tip := self._world.tip())
        if tip[2] < self._case.scene.tip_height_m + 0.001:
            self._trail.append(self._world.object_pose())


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
        "seconds": float(np.mean([outcome.seconds for outcome in outcomes])),
        "mean pushes": float(np.mean(pushes)),
        "most pushes": max(pushes),
        "travel (m)": float(np.mean([outcome.travel_m for outcome in outcomes])),
    }
