"""`push train`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from push_core import InputError
from push_core.data.dataset import Dataset
from push_tools import options
from push_tools.output import print_json, progress, results

_EPOCHS = {"adaptive": 30, "gru": 20, "no-history": 20, "lstm": 20}


def train(
    folder: Annotated[Path, typer.Argument(help="A data set from `push collect`.")],
    out: Annotated[Path, typer.Option(help="The weights file to write.")] = Path("model.safetensors"),
    architecture: Annotated[
        Literal["adaptive", "gru", "no-history", "lstm"] | None,
        typer.Option(help="By default gru for data from a paper recipe, and otherwise adaptive."),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="By default 30 for adaptive and 20 for the rest.")
    ] = None,
    window: Annotated[int, typer.Option(min=2, max=32, help="Pushes that a paper model reads.")] = 4,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Train a model, on CUDA if there is one, and score it on episodes that it never saw."""
    from push_dynamics import load_model
    from push_dynamics.adaptive.training import train_adaptive
    from push_dynamics.evaluation import one_step_errors
    from push_dynamics.fitting import Settings, Splits, ranges_of
    from push_dynamics.layers import weights_of
    from push_dynamics.paper.training import train_paper
    from push_dynamics.storage import Card, save_weights

    if out.exists():
        raise InputError(f"{out} exists; remove it or choose another --out")
    dataset = Dataset(folder)
    made, episodes = dataset.manifest, dataset.episodes()
    splits = Splits.of(episodes)
    architecture = architecture or ("gru" if made.recipe.startswith("paper") else "adaptive")
    settings = Settings(epochs or _EPOCHS[architecture], seed, progress=progress)
    command = (
        f"push collect DATA --recipe {shlex.quote(made.recipe)} --episodes {len(episodes)}"
        f" --pushes {made.pushes} --seed {made.seed} && push train DATA --architecture {architecture}"
        f" --epochs {settings.epochs} --window {window} --seed {seed}"
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    card = Card(architecture=architecture, ranges=ranges_of(splits.train), command=command, window=window)
    if architecture == "adaptive":
        save_weights(out, card, weights_of(train_adaptive(splits, settings)))
    else:
        save_weights(out, card, weights_of(train_paper(splits, architecture, window, settings)))

    position_m, yaw_rad = (
        errors.mean() for errors in one_step_errors(load_model(out), progress(splits.test, "Test"))
    )
    if as_json:
        print_json(
            {"model": out, "device": settings.device, "position_error": position_m, "yaw_error": yaw_rad}
        )
    else:
        results.print(
            f"Wrote {out}. One-step error on test episodes: {position_m * 1000:.2f} mm, {yaw_rad:.4f} rad."
        )
