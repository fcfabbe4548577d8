"""`real.launch.py` with Franka's own driver, on the robot of `push rehearse`: goals, and then faults."""

import math
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from push_arm.region import WorkingRegion
from push_bench.report import Options, Report, Section
from push_controller import PoseGoal
from push_core import InputError, Pose2D, Scene
from push_core.pose import pose_errors
from push_tools import ros_setup
from push_tools.output import progress

if TYPE_CHECKING:
    from push_bench.arm.ros.rehearsal import Rehearsal

_GOALS = 10
_DISTANCES_M = (0.05, 0.20)
_MOST_YAW_RAD = math.pi / 2
_EDGE_ROOM_M = 0.01


def goals_and_faults(options: Options) -> Report:
    """Each goal starts where the last one left the box, and is scored by the simulator's truth."""
    ros_setup.prepare_ros()
    from push_bench.arm.ros.rehearsal import FAULTS, launched

    if not (path := os.environ.get("REHEARSAL_SCENE")):
        raise InputError("this suite needs the simulated robot: push rehearse -- push bench rehearsal")
    with launched(path) as cell:
        targets = _targets(Scene.load(path), cell, np.random.default_rng([options.seed, 6]))
        goals = [_attempt(cell, next(targets)) for _ in progress(range(options.count or _GOALS), "goals")]
        faults = [_survive(cell, fault, targets) for fault in progress(list(FAULTS), "faults")]
    return Report([Section("Goals", goals), Section("Faults in mid-push", faults)])


def _targets(scene: Scene, cell: "Rehearsal", rng: np.random.Generator) -> Iterator[Pose2D]:
    region, most = WorkingRegion(scene), np.array([*np.divide(scene.table.size, 2), _MOST_YAW_RAD])
    while True:
        target = rng.uniform(-most, most)
        if min(map(float, region.margins(target).values())) > _EDGE_ROOM_M:
            distance_m, angle_rad = pose_errors(cell.true_pose(), target)
            if _DISTANCES_M[0] <= distance_m <= _DISTANCES_M[1] and angle_rad <= _MOST_YAW_RAD:
                yield Pose2D.of(target)


def _attempt(cell: "Rehearsal", target: Pose2D) -> dict[str, Any]:
    started_s, done = time.monotonic(), cell.send(PoseGoal(target))
    distance_m, angle_rad = pose_errors(cell.true_pose(), target)
    return {
        "outcome": f"{done.error_code.name} {done.error_msg}".strip(),
        "pushes": done.pushes,
        "true error (mm)": 1000 * float(distance_m),
        "true error (deg)": math.degrees(angle_rad),
        "seconds": time.monotonic() - started_s,
    }


def _survive(cell: "Rehearsal", fault: str, targets: Iterator[Pose2D]) -> dict[str, Any]:
    with cell.suffering(fault):
        struck = _attempt(cell, next(targets))
        refused = cell.send(PoseGoal(next(targets)))
    cell.recover()
    after = _attempt(cell, next(targets))
    return {
        "fault": fault,
        "outcome": struck["outcome"],
        "before recovery": refused.error_code.name,
        **{f"next goal's {key}": value for key, value in after.items()},
    }
