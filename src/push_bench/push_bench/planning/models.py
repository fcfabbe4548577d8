"""One-step prediction errors: the paper's Table 2, and real pushes."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from push_bench.report import Options, Report, Section
from push_core import InputError, Scene
from push_core.data.dataset import Manifest
from push_core.data.episodes import Episode
from push_core.data.tables import read_push_table
from push_dynamics import load_model
from push_dynamics.evaluation import one_step_errors
from push_sim.data.collection import collect_episode
from push_sim.data.recipes import PAPER_RECIPES
from push_tools.parallel import run_jobs

_EPISODES = 30
_UNTRAINED_SEEDS = 1_000_000
_SETS_M = {"small": (0.002, 0.008), "big": (0.008, 0.03), "improved": (0.003, 0.05)}
_TABLE_2 = {
    ("no-history", "small"): (0.6, 0.004),
    ("lstm", "small"): (1.2, 0.016),
    ("paper-basic", "small"): (0.3, 0.003),
    ("no-history", "big"): (1.0, 0.01),
    ("lstm", "big"): (6.2, 0.077),
    ("paper-basic", "big"): (0.8, 0.007),
    ("paper-improved", "improved"): (1.5, 0.016),
}


def one_step_errors_table(options: Options, even_friction: bool) -> Section:
    """Table 2 on fresh episodes of 100 pushes. `--model` adds rows for a model of the user's."""
    episodes: dict[str, list[Episode]] = {}
    for name, recipe in PAPER_RECIPES.items():
        manifest = Manifest(recipe=name, seed=_UNTRAINED_SEEDS + options.seed, pushes=100)
        collect = partial(collect_episode, manifest, recipe=replace(recipe, even_friction=even_friction))
        numbers = np.linspace(0, 360, options.count or _EPISODES, endpoint=False).astype(int).tolist()
        episodes[name] = run_jobs(collect, numbers, f"Collecting {name}", options.scheduler)

    rows, errors = [], {}
    for model, subset in [*_TABLE_2, *((options.model, subset) for subset in _SETS_M if options.model)]:
        source = "paper-improved" if subset == "improved" else "paper-basic"
        if (model, source) not in errors:
            errors[model, source] = np.array(one_step_errors(load_model(model), episodes[source]))
        travels_m = np.concatenate([episode.travels_m for episode in episodes[source]])
        low_m, high_m = _SETS_M[subset]
        position_m, yaw_rad = errors[model, source][:, (low_m <= travels_m) & (travels_m <= high_m)]
        paper_mm, paper_rad = _TABLE_2.get((model, subset), (None, None))
        rows.append(
            {
                "model": model,
                "set": subset,
                "position (mm)": position_m.mean() * 1000,
                "sd (mm)": position_m.std() * 1000,
                "paper (mm)": paper_mm,
                "yaw (rad)": yaw_rad.mean(),
                "sd (rad)": yaw_rad.std(),
                "paper (rad)": paper_rad,
            }
        )
    world = "even friction, as trained" if even_friction else "Bullet's heading-dependent friction"
    return Section(f"Table 2: one-step error, with {world}", rows)


def table_2(options: Options) -> Report:
    return Report([one_step_errors_table(options, even_friction) for even_friction in (True, False)])


def real_sets(options: Options) -> dict[str, list[Episode]]:
    """Every folder under `--data` that holds a scene.yaml and a pushes.csv."""
    tables = sorted(options.data.glob("**/pushes.csv")) if options.data else []
    if not tables:
        raise InputError("give --data a folder of sets, each with a scene.yaml and a pushes.csv")
    return {
        table.parent.name: read_push_table(table, Scene.load(table.with_name("scene.yaml")))
        for table in tables
    }


def real_pushes(options: Options) -> Report:
    rows: list[dict[str, Any]] = []
    for name, episodes in real_sets(options).items():
        rows.append({"set": name})
        for model in (options.model or "default", "limit-surface"):
            position_m, yaw_rad = np.mean(one_step_errors(load_model(model), episodes), axis=1)
            rows[-1] |= {f"{model} (mm)": position_m * 1000, f"{model} (°)": math.degrees(yaw_rad)}
    rows.append({"set": "mean"} | {key: np.mean([row[key] for row in rows]) for key in list(rows[0])[1:]})
    return Report([Section("Mean one-step error on real pushes", rows)])
