"""The paper's episodes with MoveIt, the PyBullet Franka and the camera in the loop, in one process."""

import itertools
import math
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from push_arm.jointed.arm import JointArm, MotionPlanner
from push_arm.jointed.drive import Drive
from push_arm.region import WorkingRegion
from push_bench.arm.film import film
from push_bench.cases import Case, paper_cases
from push_bench.episodes import Outcome, run_in, summary
from push_bench.report import Options, Report, Section
from push_bringup.graphs.simulated import SimulatedGraph
from push_controller import PoseGoal
from push_core import Pose2D, Scene
from push_core.pose import Array
from push_sim.arm.body import ArmBody
from push_sim.arm.local_controller import LocalController
from push_sim.arm.view import ArmKinect
from push_sim.cell import SimulatedCell
from push_sim.world import World
from push_tools.output import progress

Result = TypeVar("Result")

_EPISODES = 30
_TIMEOUT_S = 600.0  # The simulation cannot be late, only slow.
_EDGE_ROOM_M = 0.01
_GRAPH = SimulatedGraph(use_moveit=True)


@dataclass(frozen=True)
class ArmRun:
    """What the arm did in one case. `steps` holds the joints and the object at every step, if filmed."""

    outcome: Outcome
    motion_s: float
    planning_s: float
    touches: list[str]
    steps: list[tuple[Array, Pose2D]]

    @property
    def refused(self) -> int:
        return len(self.outcome.planning_s) - self.outcome.pushes


def episodes(options: Options) -> Report:
    _GRAPH.nodes()  # Says what is missing, if MoveIt is.
    cases = franka_cases(options.seed, options.count or _EPISODES)
    work = partial(_run_with_arm, model=options.model, filmed=cases[-1].seed if options.film else None)
    runs = list(progress(apart(work, cases), "episodes", len(cases)))
    if options.film:
        film(options.film, cases[-1], franka_urdf(cases[-1].scene), runs[-1].steps)
    motions_s, plannings_s = [run.motion_s for run in runs], [run.planning_s for run in runs]
    shared = summary([run.outcome for run in runs])
    totals = {
        **{column: shared[column] for column in ("episodes", "successes", "false successes")},
        "other touches": sum(len(run.touches) for run in runs),
        "mean pushes": shared["mean pushes"],
        "refused pushes": sum(run.refused for run in runs),
        "mean motion (s)": float(np.mean(motions_s)),
        "most motion (s)": max(motions_s),
        "mean MoveIt (s)": float(np.mean(plannings_s)),
        "most MoveIt (s)": max(plannings_s),
    }
    each = Section("Each episode, by the simulator's truth", list(map(_row, runs)))
    return Report([each, Section("Per goal, to 3 mm and 2°", [totals])])


def franka_cases(seed: int, count: int) -> list[Case]:
    """The paper's episodes that lie within the arm's reach: each category in turn, new tasks first."""
    cell, tasks = _GRAPH.load_scene(), dict[tuple[str, Pose2D], list[Case]]()
    for case in paper_cases(seed, 10 * max(count, _EPISODES)):
        assert isinstance(case.goal, PoseGoal)
        scene = cell.replace(object=case.scene.object)
        margins = WorkingRegion(scene).margins(np.array([case.start, case.goal.target]))
        if np.min(list(margins.values())) > _EDGE_ROOM_M:
            tasks.setdefault((case.label, case.start), []).append(replace(case, scene=scene))
    cases = _in_turn(tasks.values())
    labels = sorted({case.label for case in cases})
    return _in_turn([case for case in cases if case.label == label] for label in labels)[:count]


def _in_turn(groups: Iterable[list[Case]]) -> list[Case]:
    return [case for turn in itertools.zip_longest(*groups) for case in turn if case]


def apart(work: Callable[[Case], Result], cases: list[Case]) -> Iterator[Result]:
    """Do the work in a process that ends without a teardown, which moveit_py would not survive."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        yield from pool.map(work, cases)


def franka_urdf(scene: Scene) -> str:
    from push_arm.jointed.ros.parameters import robot_description, with_paths

    return with_paths(robot_description(scene))


def _run_with_arm(case: Case, model: str | None, filmed: int | None) -> ArmRun:
    """`filmed` is the seed of the case whose steps are kept."""
    steps: list[tuple[Array, Pose2D]] = []
    with World(case.scene, case.physics, case.start) as world:
        franka = ArmBody(world, franka_urdf(case.scene))
        drive = Drive(franka.chain, LocalController(franka), _TIMEOUT_S)
        arm = JointArm(case.scene, franka.chain, _moveit(), drive)
        if case.seed == filmed:
            world.on_step.append(lambda: steps.append((franka.angles_rad, world.object_pose())))
        outcome = run_in(world, SimulatedCell(world, ArmKinect(franka, case.seed), arm), case, model=model)
    return ArmRun(outcome, drive.motion_s, arm.planning_s, franka.touches, steps)


@cache
def _moveit() -> MotionPlanner:
    from push_arm.jointed.ros.parameters import ArmParameters
    from push_arm.moveit.planner import MoveItPlanner

    return MoveItPlanner(ArmParameters.model_validate({}), _GRAPH.load_scene())


def _row(run: ArmRun) -> dict[str, Any]:
    outcome, (distance_m, angle_rad) = run.outcome, run.outcome.errors[-1]
    return {
        "category": outcome.case.label,
        "outcome": f"{outcome.code.name}: {outcome.message}" if outcome.code else "reached",
        "error (mm)": 1000 * distance_m,
        "error (°)": math.degrees(angle_rad),
        "pushes": outcome.pushes,
        "refused": run.refused,
        "motion (s)": run.motion_s,
        "MoveIt (s)": run.planning_s,
        "other touches": ", ".join(run.touches),
    }
