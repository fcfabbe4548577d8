"""How soon the simulated Franka stops after a cancel, and after its node is killed."""

import os

import numpy as np

from push_bench.report import Options, Report, Section
from push_bringup.graphs.simulated import SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_core.ros.domains import private_graph
from push_tools import ros_setup
from push_tools.output import progress

_CANCELS = 20
_CANCELS_PER_KILL = 4
_SPEED = 0.25  # Of the simulation, so that no trajectory ends by itself before it is stopped.


def stopping(options: Options) -> Report:
    """The true pose stands in for the camera's. Each kill needs a new arm node."""
    ros_setup.prepare_ros()
    from push_bench.arm.ros.stopwatch import Stopwatch
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.client import GoalClient

    overrides = {"sim_bridge": {"joint_rate_hz": 100.0, "frame_rate_hz": 10.0, "speed": _SPEED}}
    nodes = SimulatedGraph(
        model=options.model, use_camera=False, use_moveit=True, overrides=overrides
    ).nodes()
    (arm,) = [node for node in nodes if node.name == "moveit_arm"]
    namespace, environment = private_graph()
    os.environ.update(environment)
    cancels, kills = [], []
    with (
        Supervisor([node for node in nodes if node != arm], namespace) as graph,
        spinning_node(namespace) as node,
    ):
        stopwatch = Stopwatch(node, graph.check)
        for _ in progress(range(max((options.count or _CANCELS) // _CANCELS_PER_KILL, 1)), "kills"):
            with Supervisor([arm], namespace) as doomed:
                stopwatch.await_new_arm()
                GoalClient(node, graph.check).await_graph()
                cancels += [stopwatch.time_stop(None) for _ in range(_CANCELS_PER_KILL)]
                kills.append(stopwatch.time_stop(doomed.processes[arm.name].kill))
    rows = [
        {
            "cause": cause,
            "until": event,
            "trials": len(times_s),
            "median (ms)": 1000 * float(np.median(times_s)),
            "most (ms)": 1000 * float(np.max(times_s)),
        }
        for cause, trials in {"push_to_pose is cancelled": cancels, "moveit_arm is killed": kills}.items()
        for event, times_s in zip(
            ("the controller reports the cancel", "the joints last move"), np.transpose(trials), strict=True
        )
    ]
    return Report([Section(f"Stopping in mid-motion, at a load average of {os.getloadavg()[0]:.1f}", rows)])
