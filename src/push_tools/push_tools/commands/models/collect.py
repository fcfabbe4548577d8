"""`push collect`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from push_core import InputError
from push_core.data.dataset import Dataset, Manifest
from push_core.data.episodes import Episode
from push_tools import options
from push_tools.output import print_json, results


def collect(
    folder: Annotated[
        Path, typer.Argument(help="Where the data set goes. Run again to resume or extend it.")
    ],
    recipe: Annotated[
        str, typer.Option(help="wide, paper-basic (2-30 mm) or paper-improved (3-50 mm).")
    ] = "wide",
    episodes: Annotated[int, typer.Option(min=1, max=1_000_000)] = 3000,
    pushes: Annotated[int, typer.Option(min=1, max=10_000, help="In each episode.")] = 20,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Make training data from random pushes in PyBullet, on every core."""
    from push_sim.data.recipes import RECIPES
    from push_tools.parallel import iterate_jobs

    if recipe not in RECIPES:
        raise InputError(f"no recipe is named {recipe!r}; choose from {', '.join(RECIPES)}")
    dataset = Dataset.begin(folder, Manifest(recipe=recipe, seed=seed, pushes=pushes))
    missing = dataset.missing(episodes)
    shards = iterate_jobs(partial(_collect_shard, dataset.manifest), missing, "Collecting", scheduler)
    for shard, numbers in zip(shards, missing, strict=True):
        dataset.write(numbers, shard)
    made, held = sum(map(len, missing)), dataset.count()
    if as_json:
        print_json({"folder": folder, "episodes": held, "pushes": pushes, "new_episodes": made})
    else:
        results.print(f"{folder} holds {held} episodes of {pushes} pushes; {made} are new.")


def _collect_shard(manifest: Manifest, numbers: range) -> list[Episode]:
    from push_sim.data.collection import collect_episode

    return [collect_episode(manifest, number) for number in numbers]
