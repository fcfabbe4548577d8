"""What `push tune` gains: in a world outside the training range, and on real pushes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from push_bench.planning.models import real_sets
from push_bench.report import Options, Report, Section
from push_core import Scene
from push_core.data.dataset import Manifest
from push_core.data.episodes import Episode
from push_core.pose import Array
from push_dynamics import Dynamics, load_model
from push_dynamics.adaptive.tuning import as_goals, tune, tune_and_score
from push_dynamics.evaluation import one_step_errors
from push_sim.data.collection import collect_episode
from push_sim.data.recipes import WideRecipe
from push_sim.physics import Physics
from push_tools.output import progress

_FOLDS = 4
_WORLDS = {
    "slippery tip, heavy, mass 3.5 cm off": Physics(3.0, 0.08, 0.05, centre_of_mass_m=(0.03, 0.018)),
    "rubber tip, feet at one end": Physics(
        0.03,
        0.1,
        1.5,
        centre_of_mass_m=(0.035, 0.0),
        feet=((0.055, 0.02), (0.055, -0.02), (0.015, 0.02), (0.015, -0.02)),
    ),
}


@dataclass(frozen=True)
class OneWorld(WideRecipe):
    physics: Physics

    def world(self, rng: np.random.Generator) -> tuple[Scene, Physics]:
        return Scene.example(), self.physics


def _row(name: str, history: str, before: Array, after: Array) -> dict[str, Any]:
    (old_m, old_rad), (new_m, new_rad) = before.mean(axis=1), after.mean(axis=1)
    return {
        "pushes": name,
        "history": history,
        "before (mm)": old_m * 1000,
        "after (mm)": new_m * 1000,
        "before (°)": math.degrees(old_rad),
        "after (°)": math.degrees(new_rad),
        "cut (%)": 100 - 50 * (new_m / old_m + new_rad / old_rad),
    }


def gains(options: Options) -> Report:
    """Errors are given with the short history that a goal has, and with a whole table's."""
    base, rows = load_model(options.model or "default"), []
    for name, physics in progress(list(_WORLDS.items()), "Tuning"):
        seen, fresh = (
            collect_episode(
                Manifest(recipe=name, seed=options.seed, pushes=pushes), number, OneWorld(physics)
            )
            for number, pushes in enumerate((100, options.count or 200))
        )
        tuned = tune_and_score(base, [seen], options.seed).model
        for history, episodes in [("a goal's", as_goals(fresh)), ("whole", [fresh])]:
            rows.append(_row(name, history, *_errors((base, tuned), episodes)))
    sections = [Section("Fresh pushes, after tuning on 100", rows)]
    if options.data:
        rows = [
            row for name, episodes in real_sets(options).items() for row in _folds(name, episodes, options)
        ]
        sections.append(Section(f"Real pushes, in {_FOLDS} folds", rows))
    return Report(sections)


def _folds(name: str, episodes: Sequence[Episode], options: Options) -> list[dict[str, Any]]:
    base = load_model(options.model or "default")
    whole = replace(episodes[0], rows=np.vstack([episode.rows for episode in episodes]))
    short, long = [], []
    for fold in np.array_split(np.arange(len(whole.rows)), _FOLDS):
        models = base, tune(base, replace(whole, rows=np.delete(whole.rows, fold, axis=0)), options.seed)
        short.append(_errors(models, as_goals(replace(whole, rows=whole.rows[fold]))))
        long.append(_errors(models, [whole])[..., fold])
    return [_row(name, "a goal's", *np.dstack(short)), _row(name, "whole", *np.dstack(long))]


def _errors(models: Sequence[Dynamics], episodes: Sequence[Episode]) -> Array:
    """(models, 2, pushes) one-step errors of position and yaw."""
    return np.array([one_step_errors(model, episodes) for model in models])
