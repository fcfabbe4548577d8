"""`push bench soak`: goal after goal on the graph of `push up`, with each node's memory."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from push_bench.faults.case import miss_of
from push_bench.faults.poses import NEAR_OR_FAR_M, pose_near
from push_bench.report import Options, Report, Section
from push_bringup.graphs.simulated import SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_controller import PoseGoal
from push_core.ros.domains import private_graph
from push_tools import ros_setup
from push_tools.output import notes, progress

_GOALS = 2000
_WAIT_S = 15.0
_TENTHS = 10
_MOST_FAILURES = 20  # One that lasts, such as a toppled box, would fail every later goal.


@dataclass(frozen=True)
class Served:
    """`failure` is empty if the goal was truly reached. `memory_mb` is each node's own memory after it."""

    pushes: int
    failure: str
    memory_mb: dict[str, float]


def soak(options: Options) -> Report:
    """Ctrl-C reports the goals that are done."""
    ros_setup.prepare_ros()
    from push_core.ros.spinning import spinning_node
    from push_sim.ros.truth import TruthListener
    from push_tools.ros.client import GoalClient

    namespace, environment = private_graph()
    os.environ.update(environment)
    table = SimulatedGraph(model=options.model, seed=options.seed, speed=0)
    rng, scene = np.random.default_rng(options.seed), table.load_scene()
    count, served = options.count or _GOALS, list[Served]()
    with (
        suppress(KeyboardInterrupt),
        Supervisor(table.nodes(), namespace) as graph,
        spinning_node(namespace) as node,
    ):
        client, truth = GoalClient(node, graph.check), TruthListener(node, graph.check)
        try:
            client.await_graph()
            for _ in progress(range(count), "goals"):
                goal = PoseGoal(pose_near(scene, "object", truth.pose, NEAR_OR_FAR_M, math.pi, rng))
                done = client.send(goal, None, lambda _: None, _WAIT_S)
                if client.was_interrupted:
                    break
                if not done.reached:
                    failure = f"{done.error_code.name}: {done.error_msg}"
                elif failure := miss_of(truth.pose_now, scene, goal):
                    failure = f"a false success: {failure}"
                memory_mb = {name: _own_mb(process.pid) for name, process in graph.processes.items()}
                served.append(Served(done.pushes, failure, memory_mb))
                if failure:
                    notes.print(f"Goal {len(served)}: {failure}")
                    if sum(bool(each.failure) for each in served) >= _MOST_FAILURES:
                        break
        except OSError as error:  # A dead or silent node ends the run, and must not take the report along.
            served.append(Served(0, str(error), served[-1].memory_mb if served else {}))
    if len(served) < count:
        notes.print(f"Stopped after {len(served)} of {count} goals.")
    return report_of(served)


def report_of(served: Sequence[Served]) -> Report:
    failures = [{"goal": n, "failure": each.failure} for n, each in enumerate(served, 1) if each.failure]
    totals = {"goals": len(served), "failed": len(failures), "pushes": sum(each.pushes for each in served)}
    marks = sorted({len(served) * tenth // _TENTHS for tenth in range(1, _TENTHS + 1)} - {0})
    tables: dict[str, list[dict[str, Any]]] = {
        f"Goals in a row, at a load average of {os.getloadavg()[2]:.1f}": [totals],
        "Resident memory without mapped files (MB)": [
            {"after goal": mark, **served[mark - 1].memory_mb} for mark in marks
        ],
        "Each failure": failures,
    }
    return Report([Section(title, rows) for title, rows in tables.items() if rows])


def _own_mb(pid: int) -> float:
    """The pages of files are left out: the kernel takes them back at will, which could hide a leak."""
    status = Path(f"/proc/{pid}/status").read_text(encoding="ascii")
    return sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s*(\d+) kB", status))) * 1024 / 1e6
