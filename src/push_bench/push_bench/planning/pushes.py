"""How many pushes the default controller needs."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from push_bench.cases import Case, far_cases, paper_cases, physics_cases, shape_cases
from push_bench.episodes import run_cases, summary
from push_bench.report import Options, Report, Section, Suite
from push_controller import PoseGoal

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
    suites: list[Suite] = [categories_5cm, categories, fine, far, physics, shapes, mujoco]
    sections = [section for suite in suites for section in suite(options).sections]
    rows = [row for section in sections if section.title == _TITLE for row in section.rows]
    return Report([Section(_TITLE, rows), *(section for section in sections if section.title != _TITLE)])
