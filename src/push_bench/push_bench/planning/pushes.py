"""How many pushes the default controller needs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from push_bench.cases import Case, far_cases, paper_cases, physics_cases, shape_cases
from push_bench.episodes import run_trials, summary
from push_bench.report import Options, Report, Section
from push_controller import PoseGoal

_TITLE = "The default preset, to 3 mm and 2° unless stated"


def _row(name: str, cases: Sequence[Case], options: Options, **settings: Any) -> Report:
    return Report(
        [Section(_TITLE, [{"suite": name, **summary(run_trials(cases, name, options, **settings))}])]
    )


def categories_5cm(options: Options) -> Report:
    cases = [case.with_max_push(0.05) for case in paper_cases(options.seed, options.count)]
    return _row("paper's categories, 5 cm pushes", cases, options)


def categories(options: Options) -> Report:
    return _row("paper's categories", paper_cases(options.seed, options.count), options)


def fine(options: Options) -> Report:
    cases = [
        replace(case.with_max_push(0.05), goal=PoseGoal(case.goal.target, 0.001, math.radians(0.5)))
        for case in paper_cases(options.seed, options.count)
    ]
    return _row("to 1 mm and 0.5°, 5 cm pushes", cases, options)


def far(options: Options) -> Report:
    return _row("20-30 cm, any rotation", far_cases(options.seed, options.count), options)


def physics(options: Options) -> Report:
    return _row("wide physics", physics_cases(options.seed, options.count), options)


def shapes(options: Options) -> Report:
    trials = run_trials(shape_cases(options.seed, options.count), "shapes", options)
    by_shape = groupby(sorted(trials, key=lambda trial: trial.case.label), lambda trial: trial.case.label)
    return Report(
        [
            Section(_TITLE, [{"suite": "shapes, any rotation", **summary(trials)}]),
            Section("By shape", [{"shape": name, **summary(list(group))} for name, group in by_shape]),
        ]
    )


def mujoco(options: Options) -> Report:
    from push_sim.mujoco.world import MujocoWorld

    return _row(
        "paper's categories in MuJoCo", paper_cases(options.seed, options.count), options, engine=MujocoWorld
    )


def all_rows(options: Options) -> Report:
    suites = (categories_5cm, categories, fine, far, physics, shapes, mujoco)
    sections = [section for suite in suites for section in suite(options).sections]
    rows = [row for section in sections if section.title == _TITLE for row in section.rows]
    return Report([Section(_TITLE, rows), *(section for section in sections if section.title != _TITLE)])
