"""`push up`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from push_core import Pose2D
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
    param: ros_setup.NodeParameters = None,
) -> None:
    """Run the simulated ROS graph until Ctrl-C."""
    ros_setup.prepare_ros()
    from push_bringup.graphs.simulated import SimulatedGraph
    from push_bringup.supervisor import Supervisor
    from push_core.ros.domains import claim_namespace
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.client import GoalClient

    overrides = ros_setup.by_node(param)
    nodes = SimulatedGraph(
        scene=scene,
        preset=preset,
        model=model,
        seed=seed,
        speed=speed,
        start=Pose2D(*start),
        use_camera=camera,
        gui=gui,
        overrides=overrides,
        costs=cost or (),
        use_moveit=moveit,
        record=record,
    ).nodes()
    with claim_namespace(namespace), suppress(KeyboardInterrupt), Supervisor(nodes, namespace) as graph:
        with spinning_node(namespace) as node:
            GoalClient(node, graph.check).await_graph()
        send = "push send 0.15 0.05 0.5" + (f" --namespace {namespace}" if namespace else "")
        notes.print(f"Ready: {', '.join(graph.processes)}. In another shell, try `{send}`.")
        while True:
            graph.check()
            time.sleep(_CHECK_S)
