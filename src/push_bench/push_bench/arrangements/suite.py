"""Arranging several objects, scored by the simulator's truth."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from push_arm import Unplannable
from push_bench.arrangements import tasks
from push_bench.arrangements.tasks import Task, draw_tasks
from push_bench.report import Options, Report, Section
from push_controller import Arranger, Event, Phase, PoseGoal, run_arrangement
from push_core import ErrorCode, PushError, Scene, TableState
from push_sim.cell import SimulatedCell
from push_sim.mujoco.world import MujocoWorld
from push_sim.world import World
from push_tools.parallel import run_jobs

_LARGE_TABLE = {"size": (1.2, 0.9)}


@dataclass(frozen=True)
class Outcome:
    """`is_in_place` is by the simulator's truth."""

    task: Task
    done: Event
    is_in_place: bool
    tilt_rad: float
    cpu_s: float


def by_truth(world: Any, task: Task) -> SimulatedCell:
    return SimulatedCell(world)


def run_task(
    task: Task,
    engine: Any = World,
    assemble: Callable[[Any, Task], SimulatedCell] = by_truth,
    model: str | None = None,
    straight: bool = False,
) -> Outcome:
    """With `straight` the pushes come from `next_push`, and are made one at a time."""
    began_s, tilts_rad = time.process_time(), list[float]()
    with engine(task.scene, task.physics, None) as world:
        cell, arranger = assemble(world, task), Arranger(task.scene, task.goals, seed=task.seed, model=model)

        def note(event: Event) -> None:
            tilts_rad.append(world.object_tilt_rad())

        if straight:
            note(done := _push_by_push(arranger, world, cell))
        else:
            done = run_arrangement(
                arranger,
                cell.observers,
                cell.executor,
                note,
                clock=lambda: world.time_s,
                clear_view=cell.clear_view,
            )
        is_true = is_in_place(task.scene, task.goals, world.object_poses())
    return Outcome(task, done, is_true, max(tilts_rad), time.process_time() - began_s)


def _push_by_push(arranger: Arranger, world: Any, cell: SimulatedCell) -> Event:
    pushes = 0
    try:
        while push := arranger.next_push(poses := world.object_poses()):
            table = TableState.of(arranger.scene.focus(arranger.moving, poses), poses[arranger.moving])
            try:
                cell.executor.execute(push, table)
                pushes += 1
            except Unplannable as refusal:
                arranger.reject(push, str(refusal))
    except PushError as error:
        return Event(Phase.DONE, pushes, error_code=error.code, error_msg=error.message, seconds=world.time_s)
    return Event(Phase.DONE, pushes, seconds=world.time_s)


def is_in_place(scene: Scene, goals: dict[str, PoseGoal], poses: tasks.Poses) -> bool:
    """An object with no goal must be at its pose in the scene, unless a goal takes that place."""
    goals = dict(goals)
    taken = [scene.prisms[name].footprint.placed(goal.target) for name, goal in goals.items()]
    for name, home in scene.stated_poses.items():
        if min(map(scene.prisms[name].footprint.placed(home).distance, taken)) >= scene.clearance:
            goals.setdefault(name, PoseGoal(home))
    return all(
        goal.aim(scene.focus(name, {}), poses[name], None).is_within_tolerance(poses[name])
        for name, goal in goals.items()
    )


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    claimed = [each for each in outcomes if each.done.error_code is ErrorCode.NONE]
    return {
        "tasks": len(outcomes),
        "reached": sum(each.is_in_place for each in claimed),
        "false successes": sum(not each.is_in_place for each in claimed),
        "seconds": float(np.mean([each.done.seconds for each in outcomes])),
        "pushes an object": float(
            np.mean([each.done.pushes / len(each.task.scene.prisms) for each in outcomes])
        ),
        "most tilt (rad)": max(each.tilt_rad for each in outcomes),
        "CPU seconds": float(np.mean([each.cpu_s for each in outcomes])),
    }


def _in_both_engines(numbered: tuple[int, Task], **settings: Any) -> Outcome:
    return run_task(numbered[1], MujocoWorld if numbered[0] % 2 else World, **settings)


def _row(label: str, drawn: list[Task], options: Options, straight: bool = False) -> dict[str, Any]:
    work = partial(_in_both_engines, model=options.model, straight=straight)
    return {"task": label, **summary(run_jobs(work, list(enumerate(drawn)), label, options.scheduler))}


def arrange(options: Options) -> Report:
    """The tasks of each row take turns in PyBullet and MuJoCo."""
    seed, many, few, rows = options.seed, options.count or 200, options.count or 50, []
    for count in (2, 3, 4):
        drawn = draw_tasks([seed, 20, count], many, partial(tasks.at_random, count))
        rows.append(_row(f"{count} objects", drawn, options))
    rows.append(_row("4 objects, by straight pushes", drawn, options, straight=True))
    for number, draw in enumerate((tasks.cycle, tasks.row, tasks.occupied)):
        rows.append(_row(draw.__name__, draw_tasks([seed, 21, number], few, draw), options))
    return Report([Section("Arranging, to 3 mm and 2°", rows)])


def growth(options: Options) -> Report:
    """From two objects to eight on a larger table. Memory is the peak of choosing the first push."""
    empty, rows = Scene.example().replace(camera=None, table=_LARGE_TABLE), []
    for count in (2, 4, 6, 8):
        drawn = draw_tasks(
            [options.seed, 22, count], options.count or 10, partial(tasks.at_random, count), empty
        )
        row, times_s = _row(f"{count} objects", drawn, options), list[float]()
        for task in (drawn[0], *drawn, drawn[0]):  # The first warms up, and the last is traced.
            if len(times_s) > len(drawn):
                tracemalloc.start()
            began_s = time.process_time()
            Arranger(task.scene, task.goals, model=options.model).next_push(task.scene.stated_poses)
            times_s.append(time.process_time() - began_s)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        rows.append({**row, "first push (s)": float(np.mean(times_s[1:-1])), "memory (MB)": peak_mb})
    return Report([Section("Arranging on a table of 1.2 by 0.9 m", rows)])
