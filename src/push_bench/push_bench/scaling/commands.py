"""The seconds that the commands, the Python API and the actions take, from a cold start and warm."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from push_bench.report import Options, Report, Section
from push_bench.scaling.jobs import push_table
from push_bench.scaling.twice import WARM, tree_cpu_s
from push_bringup.graphs.simulated import PATIENT_SERVER, SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_controller import Event, PathGoal, Phase, PoseGoal
from push_controller.arranging.progress import Arrangement
from push_core import Pose2D, Scene
from push_core.ros.domains import private_graph
from push_sim.kinect.camera import Kinect
from push_tools.output import progress
from push_tools.ros_setup import connected, prepare_ros

Row = dict[str, Any]
AnyGoal = PoseGoal | PathGoal | Arrangement

_IDLE_S = 5.0
_WAIT_S = 15.0
_PUSH = "from push_tools.cli import main; main()"
_FIRST_PLAN = """
from push_controller import PoseGoal, PushPlanner
from push_core import Pose2D, Scene
PushPlanner(Scene.example(), PoseGoal(Pose2D(0.15, 0.05, 0.5))).next_push(Pose2D(0, 0, 0))
"""
_RUN = "run 0.15 0.05 0.5"
_WITHOUT_ROS = [
    "--help",
    _RUN,
    f"{_RUN} --camera",
    "analyze ../bag",
    "detect ../depth.png",
    "evaluate ../table.csv",
]
_ON_A_GRAPH = ["check", "send 0 0 0"]  # The object is there already.
_THERE, _BACK = Pose2D(0.04, 0.0, 0.0), Pose2D(0.0, 0.0, 0.0)
_ACTIONS: dict[str, Callable[[Pose2D, Pose2D], AnyGoal]] = {
    "push_to_pose": lambda _, end: PoseGoal(end),
    "follow_path": lambda start, end: PathGoal(np.array([start[:2], end[:2]])),
    "arrange": lambda _, end: Arrangement({"object": PoseGoal(end)}),
}


def cold_and_warm(options: Options) -> Report:
    """Cold is a whole new process, with its exit. Warm is the same call again within one process."""
    prepare_ros()
    with tempfile.TemporaryDirectory() as name:
        _make_inputs(folder := Path(name), options.seed)
        calls = [timed_twice("Python: a first plan", _FIRST_PLAN, [], folder)]
        calls += [_command(words, folder) for words in progress(_WITHOUT_ROS, "Timing")]
        more, actions, nodes = _on_a_graph(folder, options.seed)
    return Report(
        [
            Section("Seconds by the clock, and of CPU time", calls + more),
            Section("Seconds from a goal to its first push, with the simulated camera", actions),
            Section("The simulated graph", nodes),
        ]
    )


def _make_inputs(folder: Path, seed: int) -> None:
    Image.fromarray(Kinect(Scene.example(), seed).render(Pose2D(0, 0, 0), None)).save(folder / "depth.png")
    push_table(100, folder, np.random.default_rng(seed))
    _python(["-c", _PUSH, *_RUN.split(), "--camera", "--record", "bag"], folder)


def _python(words: list[str], folder: Path) -> None:
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(f"python {' '.join(words)} failed:\n{done.stdout}{done.stderr}")


def timed_twice(name: str, code: str, words: list[str], folder: Path) -> Row:
    started_s, before = time.monotonic(), os.times()
    _python(["-m", "push_bench.scaling.twice", code, *words], folder)
    wall_s, after = time.monotonic() - started_s, os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    warm_s, warm_cpu_s = json.loads((folder / WARM).read_bytes())
    cold = {"cold": wall_s - warm_s, "cold CPU": cpu_s - warm_cpu_s}
    return {"call": name, **cold, "warm": warm_s, "warm CPU": warm_cpu_s}


def _command(words: str, folder: Path, *more: str) -> Row:
    return timed_twice(f"push {words.replace('../', '')}", _PUSH, [*words.split(), *more], folder)


def _on_a_graph(folder: Path, seed: int) -> tuple[list[Row], list[Row], list[Row]]:
    """The rows of the commands, of the actions and of the nodes."""
    from push_tools.ros.client import GoalClient

    namespace, environment = private_graph()
    os.environ.update(environment)
    specs = SimulatedGraph(seed=seed, overrides={"push_server": PATIENT_SERVER}).nodes()
    started_s = time.monotonic()
    with Supervisor(specs, namespace) as graph, connected(namespace) as node:
        client = GoalClient(node, graph.check)
        client.await_graph()
        ready_s = time.monotonic() - started_s
        starts_s = {name: tree_cpu_s(each.pid) for name, each in graph.processes.items()}
        commands = [_command(words, folder, "--namespace", namespace) for words in _ON_A_GRAPH]

        def first_push_s(goal: AnyGoal) -> float:
            sent_s, phases = time.monotonic(), dict[Phase, float]()

            def note(event: Event) -> None:
                phases.setdefault(event.phase, time.monotonic())

            if not (done := client.send(goal, None, note, _WAIT_S)).reached:
                raise RuntimeError(f"the time means nothing, as the goal failed: {done.error_msg}")
            return phases[Phase.PUSHING] - sent_s

        actions = [
            {
                "action": name,
                "cold": first_push_s(goal(_BACK, _THERE)),
                "warm": first_push_s(goal(_THERE, _BACK)),
            }
            for name, goal in _ACTIONS.items()
        ]
        before_s = {name: tree_cpu_s(each.pid) for name, each in graph.processes.items()}
        time.sleep(_IDLE_S)
        idle = {
            name: (tree_cpu_s(each.pid) - before_s[name]) / _IDLE_S for name, each in graph.processes.items()
        }
    starts_s["all"], idle["all"] = sum(starts_s.values()), sum(idle.values())
    nodes = [
        {
            "node": name,
            "seconds to ready": ready_s if name == "all" else None,
            "CPU seconds to ready": starts_s[name],
            "cores when idle": idle[name],
        }
        for name in idle
    ]
    return commands, actions, nodes
