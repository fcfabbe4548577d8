"""`push tune`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from push_core import InputError
from push_core.tables import read_push_table
from push_tools import options
from push_tools.output import print_json, results


def tune(
    recordings: Annotated[
        list[Path], typer.Argument(help="Bags, or push tables (.csv) that go with --scene.")
    ],
    out: Annotated[Path, typer.Option(help="The weights file to write.")] = Path("tuned.safetensors"),
    scene_file: options.SceneFile = None,
    model: Annotated[str, typer.Option(help="The model to start from.")] = "default",
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Adapt the model to recorded pushes of one object, and keep it if it predicts held-out ones better."""
    from push_dynamics import load_model
    from push_dynamics.storage import save_weights
    from push_dynamics.support import check_trained_on
    from push_dynamics.training.tuning import tune_and_score
    from push_tools.bags.episodes import read_episodes

    if out.exists():
        raise InputError(f"{out} exists; remove it or choose another --out")
    tables = [path for path in recordings if path.suffix.lower() in (".csv", ".tsv", ".txt")]
    bags = [path for path in recordings if path not in tables]
    scene, episodes = read_episodes(bags) if bags else (options.load_scene(scene_file), [])
    if bags and scene_file and options.load_scene(scene_file).object != scene.object:
        raise InputError(f"the bags hold another object than {scene_file}")
    episodes += [episode for table in tables for episode in read_push_table(table, scene)]
    base = load_model(model)
    check_trained_on(base.describe().ranges, scene)

    tuning = tune_and_score(base, episodes, seed)
    if tuning.is_better:
        out.parent.mkdir(parents=True, exist_ok=True)
        save_weights(out, tuning.model.card, tuning.model.network)
    scores = {"before": tuning.before, "after": tuning.after}
    if as_json:
        errors = {name: {"position_error": m, "yaw_error": rad} for name, (m, rad) in scores.items()}
        print_json({"model": out if tuning.is_better else None, "held_out": tuning.held_out, **errors})
    else:
        for name, (position_m, yaw_rad) in scores.items():
            error = f"{position_m * 1000:.2f} mm, {math.degrees(yaw_rad):.2f}°"
            results.print(f"Error on {tuning.held_out} held-out pushes {name} tuning: {error}")
        results.print(f"Wrote {out}; use it with --model." if tuning.is_better else "No better, so not kept.")
    if not tuning.is_better:
        raise typer.Exit(1)
