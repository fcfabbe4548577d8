"""The robot's guide, followed unattended on the robot of `push rehearse`: calibration, goals and faults."""

import math
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from push_arm.jointed.description import scene_robot
from push_arm.models import arm_model
from push_bench.arm.goals import Row, new_folder, series, shown, targets, totals
from push_bench.calibration.suite import displaced, misplacements_m
from push_bench.report import Options, Report, Section
from push_core import ErrorCode, InputError, Pose2D, Scene
from push_perception.calibration.corners import PLACEMENT_ERROR_M, plan_touches
from push_perception.camera import scene_camera
from push_sim.physics import Physics
from push_tools import ros_setup
from push_tools.output import progress

if TYPE_CHECKING:
    from push_bench.arm.ros.faults import Saboteur
    from push_bench.arm.ros.rehearsal import RehearsalOperator

_BOXES = (Physics(mass_kg=0.5), Physics(mass_kg=1.5, table_friction=0.5))
_TAPE_MEASURE = (0.02, math.radians(2))
"""How far the uncalibrated scene has the base and the camera from their true places."""
_GOALS = 30
"""With the light box. The heavy one gets a third as many."""
_ABOVE_THE_MIDDLE = (0.0, 0.0, 0.2)


def follow_guide(options: Options) -> Report:
    """Each goal starts where the last one left the box, and is scored by the simulator's truth."""
    if not (path := os.environ.get("REHEARSAL_SCENE")):
        raise InputError("this suite needs the simulated robot: push rehearse -- push bench rehearsal")
    truth, cell, rng = (
        Scene.load(path),
        Path(path).with_name("cell.yaml"),
        np.random.default_rng(options.seed),
    )
    folder, count, by_box = new_folder("rehearsal"), options.count or _GOALS, []
    with ros_setup.connected("") as node:
        from push_bench.arm.ros.faults import FAULTS, Saboteur
        from push_bench.arm.ros.rehearsal import RehearsalOperator

        operator = RehearsalOperator(node, cell, folder)
        goals = targets(truth, operator, options.seed)
        calibration = shown(_calibrate(operator, truth, cell, rng))
        shutil.copy(cell, folder)
        with operator.launched("goals", "confirm:=false"):
            _prepare(operator)
            for box, box_count in zip(_BOXES, (count, math.ceil(count / 3)), strict=True):
                operator.set_physics(box)
                name = f"{box.mass_kg:g} kg at friction {box.table_friction:g}"
                by_box.append(series(operator, goals, name, box_count))
            operator.run("home")
        operator.remove_object()
        operator.set_physics(_BOXES[0])
        with operator.launched("faults", "confirm:=false", f"record:={folder / 'bag'}"):
            _prepare(operator)
            saboteur = Saboteur(node, operator, truth)
            faults = [shown(_survive(operator, saboteur, each, goals)) for each in progress(FAULTS, "faults")]
        recorded = operator.ask("analyze", str(folder / "bag"), "--out", str(folder))["goals"]
    keys = ("goal", "error_msg", "fault_mode", "fault_force")
    reported = [{key: goal[key] for key in keys} for goal in recorded if goal["error_code"]]
    return Report(
        [
            Section("Calibration: the worst errors in the working region", [calibration]),
            Section("Goals", [row for rows in by_box for row in rows]),
            Section("Goals by box, with mean seconds and where they go", list(map(totals, by_box))),
            Section("Faults in mid-motion", faults),
            Section("What the report of the faults' bag says", reported),
        ]
    )


def _calibrate(operator: "RehearsalOperator", truth: Scene, cell: Path, rng: np.random.Generator) -> Row:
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


def _prepare(operator: "RehearsalOperator") -> None:
    operator.place_object(Pose2D(0.0, 0.0, 0.0))
    operator.check_and_park()


def _survive(operator: "RehearsalOperator", saboteur: "Saboteur", fault: str, goals: Iterator[Pose2D]) -> Row:
    with saboteur.injected(fault):
        struck = operator.attempt(next(goals))
        is_fault = struck["outcome"].startswith(ErrorCode.ARM_FAULT.name)
        refused = operator.attempt(next(goals))["outcome"].split()[0] if is_fault else ""
    operator.run("recover")
    operator.run("home")
    after = operator.attempt(next(goals))
    return {
        "fault": fault,
        "outcome": struck["outcome"],
        **saboteur.stop,
        "before recovery": refused,
        **{f"next goal's {key}": after[key] for key in ("outcome", "true error (mm)", "true error (deg)")},
    }
