"""`push tune`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from push_core import InputError, Scene
from push_core.data.episodes import Episode
from push_core.data.tables import read_push_table
from push_tools import options
from push_tools.output import notes, print_json, results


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
    from push_dynamics.adaptive.tuning import tune_and_score
    from push_dynamics.storage import save_weights
    from push_dynamics.support import check_trained_on

    if out.exists():
        raise InputError(f"{out} exists; remove it or choose another --out")
    scene, pushes = _read_pushes(recordings, scene_file)
    base = load_model(model)
    check_trained_on(base.describe().ranges, scene)

    tuning = tune_and_score(base, [pushes], seed)
    if tuning.is_better:
        out.parent.mkdir(parents=True, exist_ok=True)
        save_weights(out, tuning.model.card, tuning.model.weights)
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


def _read_pushes(paths: list[Path], scene_file: Path | None) -> tuple[Scene, Episode]:
    """Each push once: one that was both tuned on and held out would flatter the result."""
    from push_recording.bags.episodes import are_pushed_alike, episodes_of
    from push_recording.bags.reader import read_recording

    tables = [path for path in paths if path.suffix.lower() in (".csv", ".tsv", ".txt")]
    bags = [read_recording(path) for path in paths if path not in tables]
    for bag in bags:
        if bag.warning:
            notes.print(bag.warning, style="yellow")
    scene, episodes, left_out = episodes_of(bags) if bags else (options.load_scene(scene_file), [], 0)
    if left_out:
        notes.print(f"Pushes left out, as the object was not seen afterwards or was disturbed: {left_out}")
    if bags and scene_file and not are_pushed_alike(options.load_scene(scene_file), scene):
        raise InputError(f"the bags hold another object or pusher than {scene_file}")
    episodes += [episode for table in tables for episode in read_push_table(table, scene)]
    rows = np.vstack([episode.rows for episode in episodes])
    firsts = np.sort(np.unique(rows, axis=0, return_index=True)[1])
    if len(firsts) < len(rows):
        notes.print(f"Pushes left out as repeats: {len(rows) - len(firsts)}")
    return scene, replace(episodes[0], rows=rows[firsts])
