"""`push demo`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from push_controller import PoseGoal
from push_controller.execution.results import errors_text
from push_core import Pose2D
from push_tools import options, ros_setup
from push_tools.goals import report_result, show_progress
from push_tools.output import notes, results

_WAIT_S = 15.0
_TARGET = (0.18, 0.08, 0.9)


def demo(
    target: Annotated[
        tuple[float, float, float], options.pose_option("Where the object should end.")
    ] = _TARGET,
    scene: options.SceneFile = None,
    preset: options.Preset = "default",
    model: options.Model = None,
    seed: options.Seed = 0,
    speed: ros_setup.Speed = 1.0,
    camera: ros_setup.Camera = True,
    out: Annotated[Path, typer.Option(help="Folder for the animation and the nodes' log.")] = Path("out"),
    as_json: options.Json = False,
) -> None:
    """Start a private simulated graph, push to a pose through its action, and score the run by the truth."""
    ros_setup.prepare_ros()
    from push_bringup.graphs.simulated import PATIENT_SERVER, SimulatedGraph
    from push_bringup.supervisor import Supervisor
    from push_core.ros.domains import private_graph
    from push_core.ros.spinning import spinning_node
    from push_recording.films.animation import save_animation
    from push_sim.ros.truth import TruthListener
    from push_tools.ros.client import GoalClient
    from push_tools.ros.filming import start_film

    goal, cell = PoseGoal(Pose2D(*target)), options.load_scene(scene)
    goal.check(cell)
    patient = {"push_server": PATIENT_SERVER}
    nodes = SimulatedGraph(scene, preset, model, seed, speed, use_camera=camera, overrides=patient).nodes()
    namespace, environment = private_graph()
    os.environ.update(environment)
    out.mkdir(parents=True, exist_ok=True)
    notes.print(f"Starting {', '.join(node.name for node in nodes)}")
    with (
        (out / "demo.log").open("w") as log,
        Supervisor(nodes, namespace, log) as graph,
        spinning_node(namespace) as node,
    ):
        client = GoalClient(node, graph.check)
        client.await_graph()
        truth = TruthListener(node, graph.check)
        film = start_film(node, truth)
        notes.print("Pushing to x {:g} m, y {:g} m, yaw {:g} rad".format(*goal.target))
        done = client.send(goal, None, show_progress, _WAIT_S)
        final = truth.pose_now() if done.reached else truth.pose

    aim = goal.aim(cell, final, None)
    distance_m, angle_rad = aim.errors(final)
    if film.moments:
        save_animation(out / "demo.gif", [film])
        notes.print(f"Animation: {out / 'demo.gif'}")
    report_result(done, as_json, true_position_error=distance_m, true_yaw_error=angle_rad)
    if not as_json:
        results.print(f"True final error: {errors_text(distance_m, angle_rad)}")
    if not aim.is_within_tolerance(final):
        limits = errors_text(goal.position_tolerance_m, goal.yaw_tolerance_rad)
        notes.print(f"push: a false success: the object is not truly within {limits}", style="red")
        raise typer.Exit(1)
