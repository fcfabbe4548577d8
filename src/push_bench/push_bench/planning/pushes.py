"""How many pushes the default controller needs."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from push_bench.cases import Case, far_cases, paper_cases, physics_cases, shape_cases
from push_bench.episodes import Outcome, Truth, run_cases, summary
from push_bench.report import Options, Report, Section, Suite
from push_controller import Event, Phase, PoseGoal, PushPlanner
from push_core import ErrorCode, PushError, TableState
from push_sim.cell import SimulatedCell
from push_sim.world import World
from push_tools.parallel import run_jobs

_TITLE = "The default preset, to 3 mm and 2° unless stated"


def _row(
    name: str, draw: Callable[[int, int | None], list[Case]], options: Options, **settings: Any
) -> Report:
    outcomes = run_cases(draw(options.seed, options.count), name, options, **settings)
    return Report([Section(_TITLE, [{"suite": name, **summary(outcomes)}])])


def _short_pushes(seed: int, count: int | None) -> list[Case]:
    return [case.with_pusher(max_push=0.05) for case in paper_cases(seed, count)]


def _fine_goals(seed: int, count: int | None) -> list[Case]:
    cases = _short_pushes(seed, count)
    return [replace(case, goal=PoseGoal(case.goal.target, 0.001, math.radians(0.5))) for case in cases]


categories_5cm = partial(_row, "paper's categories, 5 cm pushes", _short_pushes)
categories = partial(_row, "paper's categories", paper_cases)
fine = partial(_row, "to 1 mm and 0.5°, 5 cm pushes", _fine_goals)
far = partial(_row, "20-30 cm, any rotation", far_cases)
physics = partial(_row, "wide physics", physics_cases)


def _push_by_push(case: Case, model: str | None) -> Outcome:
    with World(case.scene, case.physics, case.start) as world:
        planner = PushPlanner(case.scene, case.goal, seed=case.seed, model=model)
        executor, truth = SimulatedCell(world).executor, Truth(world, case, planner)
        try:
            while push := planner.next_push(pose := world.object_pose()):
                made = executor.execute(push, TableState.of(case.scene, pose))
                truth.note(Event(Phase.OBSERVING, planner.pushes + 1, plan=planner.plan, execution=made))
        except PushError as error:
            return truth.outcome(error.code, error.message)
        return truth.outcome(ErrorCode.NONE, "")


def straight(options: Options) -> Report:
    """The other rows count a steered stroke as one push. Here each is straight, as the paper's are."""
    name, cases = "paper's categories, straight pushes", paper_cases(options.seed, options.count)
    outcomes = run_jobs(partial(_push_by_push, model=options.model), cases, name, options.scheduler)
    return Report([Section(_TITLE, [{"suite": name, **summary(outcomes)}])])


def shapes(options: Options) -> Report:
    outcomes = run_cases(shape_cases(options.seed, options.count), "shapes", options)
    rows = [
        {"shape": name, **summary([each for each in outcomes if each.case.label == name])}
        for name in sorted({each.case.label for each in outcomes})
    ]
    total = {"suite": "shapes, any rotation", **summary(outcomes)}
    return Report([Section(_TITLE, [total]), Section("By shape", rows)])


def mujoco(options: Options) -> Report:
    from push_sim.mujoco.world import MujocoWorld

    return _row("paper's categories in MuJoCo", paper_cases, options, engine=MujocoWorld)


def all_rows(options: Options) -> Report:
    suites: list[Suite] = [straight, categories_5cm, categories, fine, far, physics, shapes, mujoco]
    sections = [section for suite in suites for section in suite(options).sections]
    rows = [row for section in sections if section.title == _TITLE for row in section.rows]
    return Report([Section(_TITLE, rows), *(section for section in sections if section.title != _TITLE)])
