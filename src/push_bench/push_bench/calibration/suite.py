"""Calibration from a scene that is 3 cm and 3° off, and the goal after it, by the simulator's truth."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from push_arm.jointed.description import scene_robot
from push_arm.jointed.kinematics import Chain
from push_bench.arm.episodes import franka_cases
from push_bench.calibration.simulated import HandGuidedCell, MisplacedTip, panda_urdf
from push_bench.cases import Case
from push_bench.report import Options, Report, Section
from push_controller import PushPlanner, run_goal
from push_core import InputError, PushError, Scene
from push_core.pose import Array
from push_core.scene.editing import Changes, changed_scene
from push_perception.calibration.camera_fit import CameraEstimate
from push_perception.calibration.corners import PLACEMENT_ERROR_M
from push_perception.calibration.transforms import nudged, transformed
from push_perception.camera import scene_camera
from push_sim.arm.body import ArmBody
from push_sim.arm.view import ArmKinect
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import LAB_LENS, Flaws, Kinect
from push_sim.world import World
from push_tools.calibration.places import region_points
from push_tools.calibration.procedure import Procedure, placement
from push_tools.parallel import run_jobs

_CELLS = 6
_WRONG = (0.03, math.radians(3))
_BASE_SPREAD = (0.005, math.radians(0.5))
_CAMERA_SPREAD = (0.03, math.radians(2))


@dataclass(frozen=True)
class Imperfections:
    """`slip_m` is as for `HandGuidedCell`, and `warp_m` as for `Flaws`. `lens` changes the true camera."""

    slip_m: tuple[float, float] = (PLACEMENT_ERROR_M, 0.0001)
    warp_m: float = 0.0
    lens: Changes = field(default_factory=dict)


CONDITIONS = {
    "against stops": Imperfections(),
    **{
        f"distorted, focal length {focal:+.0%}, depth {depth:+.0%}": Imperfections(
            lens={**LAB_LENS, "focal_scale": 1 / (1 + focal), "depth_scale": 1 / (1 + depth)}
        )
        for focal, depth in [(0.02, 0.02), (0.02, -0.02), (-0.02, 0.02), (-0.02, -0.02), (0.0, -0.04)]
    },
    "depth warped by 3 mm": Imperfections(warp_m=0.003),
    "by eye, to 1 mm": Imperfections((0.001, 0.0001)),
}
_FIGURES = ("camera (mm)", "arm (mm)", "camera to arm (mm)", "camera.error (mm)", "goal (mm)", "goal (°)")


def cells(options: Options) -> Report:
    cases, each, totals = franka_cases(options.seed, options.count or _CELLS), [], []
    for name, conditions in CONDITIONS.items():
        work = partial(run_cell, conditions=conditions, model=options.model)
        rows = run_jobs(work, cases, name, options.scheduler)
        each += [{"conditions": name, **row} for row in rows]
        worst = {f"worst {key}": float(np.nanmax([row[key] for row in rows])) for key in _FIGURES}
        counts = {"cells": len(rows), "successes": sum(row["outcome"] == "reached" for row in rows)}
        totals.append({"conditions": name, **counts, **worst})
    return Report(
        [Section("Each cell", each), Section("Over the working region, and to 3 mm and 2°", totals)]
    )


def run_cell(case: Case, conditions: Imperfections, model: str | None = None) -> dict[str, Any]:
    """The world is the true one throughout. Arm, tracker and planner know only the calibrated scene."""
    rng, flaws = np.random.default_rng(case.seed), Flaws(warp_m=conditions.warp_m)
    placed = displaced(case.scene, rng, _BASE_SPREAD, _CAMERA_SPREAD)
    truth, wrong = changed_scene(placed, {"camera": conditions.lens}), displaced(placed, rng, _WRONG, _WRONG)
    with World(truth, case.physics, case.start) as world:
        franka = ArmBody(world, panda_urdf(truth))
        cell = HandGuidedCell(franka, ArmKinect(franka, case.seed, flaws), conditions.slip_m, rng)
        try:
            scene = Procedure(wrong, Chain(panda_urdf(wrong)), cell, cell).run().scene
        except (InputError, PushError) as error:
            return {"outcome": f"rejected: {error}", **dict.fromkeys(_FIGURES, math.nan)}

    planner = PushPlanner(scene, case.goal, "default", case.seed, model)
    with World(truth, case.physics, case.start) as world:
        kinect = Kinect(truth, case.seed, flaws=flaws)
        calibrated = SimulatedCell(world, kinect, MisplacedTip(world, scene), scene=scene)
        done = run_goal(planner, calibrated.observer, calibrated.executor)
        pose = world.object_pose()
    distance_m, angle_rad = planner.errors(pose)
    claim = "reached" if planner.is_within_tolerance(pose) else "false success"
    lengths_mm = 1000 * np.array([*misplacements_m(truth, scene), scene_camera(scene).error, distance_m])
    return {
        "outcome": claim if done.reached else f"{done.error_code.name}: {done.error_msg}",
        **dict(zip(_FIGURES, [*lengths_mm, math.degrees(angle_rad)], strict=True)),
    }


def displaced(
    scene: Scene, rng: np.random.Generator, base: tuple[float, float], camera: tuple[float, float]
) -> Scene:
    """With the base and the camera each shifted and turned by just so much, in random directions."""

    def moved(matrix: Array, shift_m: float, turn_rad: float) -> dict[str, Any]:
        axis, way = (each / np.linalg.norm(each) for each in rng.standard_normal((2, 3)))
        return placement(nudged(matrix, np.append(turn_rad * axis, shift_m * way)))

    robot = {"base": moved(scene_robot(scene).base.matrix, *base)}
    return changed_scene(scene, {"robot": robot, "camera": moved(scene_camera(scene).matrix, *camera)})


def misplacements_m(truth: Scene, scene: Scene) -> list[float]:
    """How far at worst the camera misplaces a point, the arm does, and the two disagree.

    The points fill the working region, on the table and at the object's top.
    """
    points = np.vstack([np.insert(region_points(truth), 2, z, axis=1) for z in (0, truth.object.height)])
    true, fitted = (CameraEstimate(camera.matrix, camera) for camera in map(scene_camera, (truth, scene)))
    seen = fitted.in_table(true.reported(points))
    held = transformed(scene_robot(scene).base.matrix @ np.linalg.inv(scene_robot(truth).base.matrix), points)
    return np.linalg.norm([seen - points, held - points, seen - held], axis=-1).max(axis=1).tolist()
