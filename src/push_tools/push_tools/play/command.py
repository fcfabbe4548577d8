"""`push play`."""

import os
import threading
import webbrowser
from importlib.util import find_spec
from typing import Annotated

import typer

from push_controller.planning.presets import preset_named
from push_core import InputError
from push_tools import options
from push_tools.output import results


def play(
    scene_file: options.SceneFile = None,
    goals: options.GoalsFile = None,
    preset: options.Preset = "default",
    seed: options.Seed = 0,
    port: Annotated[int, typer.Option(min=0, max=64000, help="The first port to try; 0 for any.")] = 8080,
    browser: Annotated[bool, typer.Option(help="Open the page, if there is a desktop.")] = True,
) -> None:
    """Serve the simulated cell to a browser on this machine, until Ctrl-C."""
    if not find_spec("viser"):
        raise InputError('push play needs viser; in the clone, run pip install ".[play]"')
    from push_tools.play.game import Game
    from push_tools.play.levels import own_level, shipped_levels
    from push_tools.play.overlay import Overlay
    from push_tools.play.panel import Panel
    from push_tools.play.server import LocalServer
    from push_tools.play.view import View

    preset_named(preset)
    levels = shipped_levels()
    if scene_file:
        levels = {scene_file.name: own_level(scene_file, goals)} | levels
    elif goals:
        raise InputError("--goals needs the --scene that has its objects")
    with Game(next(iter(levels.values())), preset, seed) as game:
        server = LocalServer(port)
        try:
            view, overlay, panel = View(server, game), Overlay(server.scene), Panel(server.gui, game, levels)

            def show() -> None:
                with server.atomic():
                    view.show()
                    overlay.show(game.plan, game.world.scene.prisms[game.moving])
                    panel.show()

            game.on_frame = show
            show()
            is_watched = threading.Event()
            server.on_client_connect(lambda _: is_watched.set())
            results.print(f"Open {server.url} in a browser. Ctrl-C ends it.")
            if browser and {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
                webbrowser.open(server.url)
            is_watched.wait()
            while True:
                game.advance()
        finally:
            server.stop()
