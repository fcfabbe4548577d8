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

from push_arm import ArmExecutor
from push_arm.jointed.arm import JointArm, MotionPlanner
from push_arm.jointed.drive import Drive
from push_arm.region import WorkingRegion
from push_bench.cases import Case, paper_cases
from push_bench.report import Options, Report, Section
from push_bringup.graphs.simulated import SimulatedGraph
from push_controller import Event, Phase, PoseGoal, PushPlanner, run_goal
from push_core import Pose2D, Scene
from push_core.pose import Array
from push_sim.arm.franka import Franka
from push_sim.arm.franka_view import FrankaKinect
from push_sim.arm.local_controller import LocalController
from push_sim.kinect.observer import CameraObserver
from push_sim.world import World
from push_tools.output import progress

Outcome = TypeVar("Outcome")

_EPISODES = 30
_PATIENCE_S = 600.0  # The simulation cannot be late, only slow.
_EDGE_ROOM_M = 0.01
_GRAPH = SimulatedGraph(use_moveit=True)


@dataclass(frozen=True)
class Episode:
    """Errors are by the truth. `moments` holds the joints and the object at every step, if filmed."""

    done: Event
    position_error_m: float
    yaw_error_rad: float
    within_tolerance: bool
    refused: int
    motion_s: float
    planning_s: float
    planning_cpu_s: float
    touches: list[str]
    moments: list[tuple[Array, Pose2D]]


def episodes(options: Options) -> Report:
    _GRAPH.nodes()  # Says what is missing, if MoveIt is.
    cases = franka_cases(options.seed, options.count or _EPISODES)
    runs = list(progress(apart(partial(run_episode, model=options.model), cases), "episodes", len(cases)))
    motions_s, plannings_s = [run.motion_s for run in runs], [run.planning_s for run in runs]
    totals = {
        "episodes": len(runs),
        "successes": sum(run.done.reached and run.within_tolerance for run in runs),
        "false successes": sum(run.done.reached and not run.within_tolerance for run in runs),
        "other touches": sum(len(run.touches) for run in runs),
        "mean pushes": float(np.mean([run.done.pushes for run in runs])),
        "refused pushes": sum(run.refused for run in runs),
        "mean motion (s)": float(np.mean(motions_s)),
        "most motion (s)": max(motions_s),
        "mean MoveIt (s)": float(np.mean(plannings_s)),
        "most MoveIt (s)": max(plannings_s),
        "mean MoveIt CPU (s)": float(np.mean([run.planning_cpu_s for run in runs])),
    }
    each = Section("Each episode, by the simulator's truth", list(map(_row, cases, runs)))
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


def apart(work: Callable[[Case], Outcome], cases: list[Case]) -> Iterator[Outcome]:
    """In a process that ends without a teardown, which moveit_py would not survive."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        yield from pool.map(work, cases)


def franka_urdf(scene: Scene) -> str:
    from push_arm.jointed.ros.parameters import robot_description, with_paths

    return with_paths(robot_description(scene))


def run_episode(case: Case, model: str | None = None, filmed: bool = False) -> Episode:
    scene, planner = case.scene, PushPlanner(case.scene, case.goal, "default", case.seed, model)
    events, moments = list[Event](), list[tuple[Array, Pose2D]]()
    with World(scene, case.physics, case.start) as world:
        franka = Franka(world, franka_urdf(scene))
        drive = Drive(franka.chain, LocalController(franka), _PATIENCE_S)
        arm = JointArm(scene, franka.chain, _moveit(), drive)
        observer = CameraObserver(world, case.seed, start_yaw=case.start.yaw)
        observer.kinect = FrankaKinect(franka, case.seed)
        if filmed:
            world.on_step.append(lambda: moments.append((franka.angles_rad, world.object_pose())))
        done = run_goal(planner, observer, ArmExecutor(scene, arm, lambda: world.time_s), events.append)
        distance_m, angle_rad = planner.errors(world.object_pose())
        within = planner.is_within_tolerance(world.object_pose())
    refused = sum(event.phase is Phase.PUSHING for event in events) - done.pushes
    costs = (refused, drive.motion_s, arm.planning_s, arm.planning_cpu_s)
    return Episode(done, distance_m, angle_rad, within, *costs, franka.touches, moments)


@cache
def _moveit() -> MotionPlanner:
    from push_arm.jointed.ros.parameters import ArmParameters
    from push_arm.moveit.planner import MoveItPlanner

    return MoveItPlanner(ArmParameters.model_validate({}), _GRAPH.load_scene())


def _row(case: Case, run: Episode) -> dict[str, Any]:
    return {
        "category": case.label,
        "outcome": "reached" if run.done.reached else f"{run.done.error_code.name}: {run.done.error_msg}",
        "error (mm)": 1000 * run.position_error_m,
        "error (°)": math.degrees(run.yaw_error_rad),
        "pushes": run.done.pushes,
        "refused": run.refused,
        "motion (s)": run.motion_s,
        "MoveIt (s)": run.planning_s,
        "other touches": ", ".join(run.touches),
    }
