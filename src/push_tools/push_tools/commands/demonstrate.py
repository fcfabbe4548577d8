"""`push demonstrate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from push_core import InputError, Scene
from push_tools import options
from push_tools.output import print_json, results


def demonstrate(
    folder: Annotated[
        Path, typer.Argument(help="Where the data set goes. Run again to resume or extend it.")
    ],
    environment: Annotated[
        Literal["push-t", "planar-push"] | None,
        typer.Option("--env", help="By default push-t, unless there is a --scene."),
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, max=100_000)] = 200,
    scene_file: options.SceneFile = None,
    max_step_px: Annotated[float, typer.Option(min=5, help="The agent's longest step in push-t.")] = 25,
    image_px: Annotated[int, typer.Option(min=32, max=512, help="The side of each image.")] = 96,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Record an expert's successful episodes as a LeRobot data set, on every core."""
    from push_gym.episodes import Settings, expert_episode
    from push_gym.lerobot import Folder
    from push_tools.parallel import iterate_jobs

    environment = environment or ("planar-push" if scene_file else "push-t")
    if scene_file and environment == "push-t":
        raise InputError("push-t has a scene of its own; leave out --scene or --env")
    scene = Scene.load(scene_file).to_yaml() if scene_file else None
    settings = Settings(
        environment=environment, seed=seed, image_px=image_px, max_step_px=max_step_px, scene=scene
    )
    settings.check()
    dataset = Folder(folder, settings)
    missing = range(dataset.episodes, episodes)
    try:
        for episode in iterate_jobs(partial(expert_episode, settings), missing, "Demonstrating", scheduler):
            dataset.add(episode)
    finally:
        dataset.describe()
    held, frames, made = dataset.episodes, dataset.frames, len(missing)
    if as_json:
        print_json({"folder": folder, "episodes": held, "frames": frames, "new_episodes": made})
    else:
        results.print(f"{folder} holds {held} episodes with {frames} frames; {made} are new.")
