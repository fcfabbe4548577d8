"""`push evaluate`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from push_core.data.tables import read_push_table
from push_tools import options
from push_tools.output import print_json, progress, results


def evaluate(
    pushes: Annotated[Path, typer.Argument(help="A push table (CSV).")],
    scene_file: options.SceneFile = None,
    model: Annotated[str, typer.Option(help="A name, a weights file or MODULE:CLASS.")] = "default",
    as_json: options.Json = False,
) -> None:
    """Measure a model's one-step error on recorded pushes, with each episode's earlier rows as history."""
    from push_dynamics import load_model
    from push_dynamics.evaluation import one_step_errors
    from push_dynamics.support import check_trained_on

    scene = options.load_scene(scene_file)
    dynamics = load_model(model)
    check_trained_on(dynamics.describe().ranges, scene)
    episodes = read_push_table(pushes, scene)
    positions_m, yaws_rad = one_step_errors(dynamics, progress(episodes, "Predicting"))
    position_m, yaw_rad = positions_m.mean(), yaws_rad.mean()
    if as_json:
        print_json(
            {"position_error": position_m, "yaw_error": yaw_rad, "pushes": len(positions_m), "model": model}
        )
    else:
        results.print(
            f"Mean one-step error over {len(positions_m)} pushes: "
            f"{position_m * 1000:.2f} mm, {math.degrees(yaw_rad):.2f}°"
        )
