"""The robot's guide, followed unattended on the robot of `push rehearse`: calibration, goals and faults."""

import math
import os
import shutil
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from push_arm.jointed.description import scene_robot
from push_arm.models import arm_model
from push_arm.region import WorkingRegion
from push_bench.calibration.suite import displaced, misplacements_m
from push_bench.report import Options, Report, Section
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_core import ErrorCode, InputError, Pose2D, Scene
from push_core.pose import pose_errors
from push_perception.calibration.corners import PLACEMENT_ERROR_M, plan_touches
from push_perception.camera import scene_camera
from push_sim.physics import Physics
from push_tools import ros_setup
from push_tools.output import notes, progress

if TYPE_CHECKING:
    from push_bench.arm.ros.rehearsal import Operator

Row = dict[str, Any]

_BOXES = (Physics(mass_kg=0.5), Physics(mass_kg=1.5, table_friction=0.5))
_TAPE_MEASURE = (0.02, math.radians(2))
"""How far the uncalibrated scene has the base and the camera from their true places."""
_GOALS = 10
_DISTANCES_M = (0.05, 0.20)
_MOST_YAW_RAD = math.pi / 2
_EDGE_ROOM_M = 0.01
_ABOVE_THE_MIDDLE = (0.0, 0.0, 0.2)
_NEEDLESS_CHECK = "real-time kernel"


def follow_guide(options: Options) -> Report:
    """Each goal starts where the last one left the box, and is scored by the simulator's truth."""
    if not (path := os.environ.get("REHEARSAL_SCENE")):
        raise InputError("this suite needs the simulated robot: push rehearse -- push bench rehearsal")
    truth, cell, rng = (
        Scene.load(path),
        Path(path).with_name("cell.yaml"),
        np.random.default_rng(options.seed),
    )
    (folder := Path("out/rehearsal", f"{datetime.now():%Y-%m-%d-%H%M%S}")).mkdir(parents=True)
    notes.print(f"Logs, the calibrated scene, the bag and its report go to {folder}")
    with ros_setup.connected("") as node:
        from push_bench.arm.ros.rehearsal import FAULTS, Operator

        operator = Operator(node, cell, folder)
        targets = _targets(truth, operator, np.random.default_rng([options.seed, 6]))
        calibration = _calibrate(operator, truth, cell, rng)
        shutil.copy(cell, folder)
        goals = []
        with operator.launched("goals", "confirm:=false"):
            _prepare(operator)
            for box in _BOXES:
                operator.set_physics(box)
                for _ in progress(range(options.count or _GOALS), f"goals with {box.mass_kg:g} kg"):
                    goals.append({"mass (kg)": box.mass_kg, **_attempt(operator, next(targets))})
                    notes.print(goals[-1])  # A later failure must not take the score with it.
                    if goals[-1]["outcome"].startswith(ErrorCode.ARM_FAULT.name):
                        operator.run("recover")
            operator.run("home")
        operator.remove_object()
        operator.set_physics(_BOXES[0])
        with operator.launched("faults", "confirm:=false", f"record:={folder / 'bag'}"):
            _prepare(operator)
            faults = [_survive(operator, fault, targets) for fault in progress(list(FAULTS), "faults")]
        recorded = operator.ask("analyze", str(folder / "bag"), "--out", str(folder))["goals"]
    keys = ("goal", "error_msg", "fault_mode", "fault_force")
    reported = [{key: goal[key] for key in keys} for goal in recorded if goal["error_code"]]
    return Report(
        [
            Section("Calibration: the worst errors in the working region", [calibration]),
            Section("Goals", goals),
            Section("Goals, by box", [_totals(box, goals) for box in _BOXES]),
            Section("Faults in mid-push", faults),
            Section("What the report of the faults' bag says", reported),
        ]
    )


def _calibrate(operator: "Operator", truth: Scene, cell: Path, rng: np.random.Generator) -> Row:
    """Start from a scene by tape measure, which knows nothing of the lens, and touch the corners by hand."""
    rough = displaced(truth, rng, _TAPE_MEASURE, _TAPE_MEASURE)
    camera = scene_camera(rough).model_dump(include={"position", "orientation"})
    rough = rough.replace(camera=camera, robot={**dict(scene_robot(rough)), "calibrated": False})
    cell.write_text(rough.to_yaml(), encoding="utf-8")
    model, started_s = arm_model(rough), time.monotonic()
    touches = plan_touches(rough, scene_robot(rough).base.matrix, model.reach_m[1], model.guided_reach_m)
    places = touches.places + rng.normal(0, PLACEMENT_ERROR_M, (3, 3)) * [1, 1, 0]
    operator.remove_object()
    with operator.launched("calibration", "calibrate:=true"):
        operator.calibrate([*map(tuple, places.tolist()), _ABOVE_THE_MIDDLE])
    scene = Scene.load(cell)
    errors_mm = 1000 * np.array([*misplacements_m(truth, scene), scene_camera(scene).error])
    names = ("camera (mm)", "arm (mm)", "camera to arm (mm)", "camera.error (mm)")
    return {**dict(zip(names, errors_mm.tolist(), strict=True)), "seconds": time.monotonic() - started_s}


def _prepare(operator: "Operator") -> None:
    """Lay the object on the table, check the cell and park the arm."""
    operator.place_object(Pose2D(0.0, 0.0, 0.0))
    for check in operator.ask("check")["checks"]:
        if check["status"] == "failed" and check["name"] != _NEEDLESS_CHECK:
            raise InputError(f"push check fails on {check['name']}: {check['message']}")
    operator.run("home")


def _targets(scene: Scene, operator: "Operator", rng: np.random.Generator) -> Iterator[Pose2D]:
    region, most = WorkingRegion(scene), np.array([*np.divide(scene.table.size, 2), _MOST_YAW_RAD])
    while True:
        target = rng.uniform(-most, most)
        if min(map(float, region.margins(target).values())) > _EDGE_ROOM_M:
            distance_m, angle_rad = pose_errors(operator.truth.pose_now(), target)
            if _DISTANCES_M[0] <= distance_m <= _DISTANCES_M[1] and angle_rad <= _MOST_YAW_RAD:
                yield Pose2D.of(target)


def _attempt(operator: "Operator", target: Pose2D) -> Row:
    started_s, result = time.monotonic(), operator.ask("send", "--", *map(str, target))
    distance_m, angle_rad = pose_errors(operator.truth.pose_now(), target)
    outcome = f"{ErrorCode(result['error_code']).name} {result['error_msg']}"
    if not result["error_code"]:
        is_within = distance_m <= POSITION_TOLERANCE_M and angle_rad <= YAW_TOLERANCE_RAD
        outcome = "reached" if is_within else "false success"
    return {
        "outcome": outcome,
        "pushes": result["pushes"],
        "true error (mm)": 1000 * float(distance_m),
        "true error (deg)": math.degrees(angle_rad),
        "seconds": time.monotonic() - started_s,
    }


def _totals(box: Physics, goals: list[Row]) -> Row:
    rows = [row for row in goals if row["mass (kg)"] == box.mass_kg]
    return {
        "mass (kg)": box.mass_kg,
        "friction": box.table_friction,
        "reached": f"{sum(row['outcome'] == 'reached' for row in rows)} of {len(rows)}",
        **{f"worst {key}": max(row[key] for row in rows) for key in ("true error (mm)", "true error (deg)")},
        **{f"mean {key}": float(np.mean([row[key] for row in rows])) for key in ("pushes", "seconds")},
    }


def _survive(operator: "Operator", fault: str, targets: Iterator[Pose2D]) -> Row:
    with operator.injected(fault):
        struck = _attempt(operator, next(targets))
        refused = _attempt(operator, next(targets))
    operator.run("recover")
    operator.run("home")
    after = _attempt(operator, next(targets))
    return {
        "fault": fault,
        "outcome": struck["outcome"],
        "before recovery": refused["outcome"].split()[0],
        **{f"next goal's {key}": value for key, value in after.items()},
    }
