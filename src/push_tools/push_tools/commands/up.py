"""`push up`."""

import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from push_core import InputError, Pose2D
from push_tools import options, ros_setup
from push_tools.output import notes

_CHECK_S = 0.2


def up(
    scene: options.SceneFile = None,
    start: options.Start = (0.0, 0.0, 0.0),
    preset: options.Preset = "default",
    model: options.Model = None,
    cost: options.Costs = None,
    seed: options.Seed = 0,
    speed: ros_setup.Speed = 1.0,
    camera: ros_setup.Camera = True,
    gui: Annotated[bool, typer.Option("--gui", help="Open PyBullet's window.")] = False,
    moveit: Annotated[bool, typer.Option("--moveit", help="Push with a Franka that MoveIt moves.")] = False,
    record: Annotated[Path | None, typer.Option(metavar="BAG", help="Record to this new folder.")] = None,
    namespace: ros_setup.Namespace = "",
    param: Annotated[
        list[str] | None, typer.Option(metavar="NODE.NAME=VALUE", help="Set a node's parameter; repeatable.")
    ] = None,
) -> None:
    """Run the simulated ROS graph until Ctrl-C."""
    ros_setup.prepare_ros()
    from push_bringup.nodes import SimulatedGraph
    from push_bringup.supervisor import Supervisor
    from push_tools.ros.client import GoalClient, spinning_node

    overrides = _by_node(param or [])
    nodes = SimulatedGraph(
        scene, preset, model, seed, speed, Pose2D(*start), camera, gui, overrides, cost or (), moveit, record
    ).nodes()
    with suppress(KeyboardInterrupt), Supervisor(nodes, namespace) as graph:
        with spinning_node(namespace) as node:
            GoalClient(node, graph.check).await_graph()
        send = "push send 0.15 0.05 0.5" + (f" --namespace {namespace}" if namespace else "")
        notes.print(f"Ready: {', '.join(graph.processes)}. In another shell, try `{send}`.")
        while True:
            graph.check()
            time.sleep(_CHECK_S)


def _by_node(settings: list[str]) -> dict[str, dict[str, Any]]:
    overrides: dict[str, dict[str, Any]] = defaultdict(dict)
    for setting in settings:
        if not (parts := re.fullmatch(r"(\w+)\.(\w+)=(.+)", setting)):
            raise InputError(f"--param {setting}: expected NODE.NAME=VALUE, as in sim_bridge.mass_kg=0.3")
        try:
            overrides[parts[1]][parts[2]] = yaml.safe_load(parts[3])
        except yaml.YAMLError:
            raise InputError(f"--param {setting}: the value is not valid YAML") from None
    return overrides
