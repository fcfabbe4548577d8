"""Calibration from a scene that is 3 cm and 3° off, and the goal after it, by the simulator's truth."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from push_arm import ArmExecutor
from push_arm.jointed.arm import JointArm, MotionPlanner
from push_arm.jointed.description import scene_robot
from push_arm.jointed.drive import Drive
from push_arm.jointed.kinematics import Chain
from push_arm.models import arm_model
from push_bench.arm.episodes import apart, franka_cases, franka_urdf
from push_bench.calibration.simulated import SimulatedCell
from push_bench.cases import Case
from push_bench.report import Options, Report, Section
from push_bringup.graphs.nodes import SimulatedGraph
from push_controller import PushPlanner, run_goal
from push_core import InputError, PushError, Scene
from push_core.pose import Array
from push_core.scene.editing import changed_scene
from push_perception.calibration.corners import PLACEMENT_ERROR_M
from push_perception.calibration.transforms import nudged, transformed
from push_perception.camera import scene_camera
from push_sim.arm.franka import Franka
from push_sim.arm.franka_view import FrankaKinect
from push_sim.arm.local_controller import LocalController
from push_sim.kinect.camera import Flaws, Kinect
from push_sim.kinect.observer import CameraObserver
from push_sim.world import World
from push_tools.calibration.places import region_points
from push_tools.calibration.procedure import Procedure, placement
from push_tools.output import progress

_CELLS = 12
_PATIENCE_S = 600.0
_WRONG = (0.03, math.radians(3))
_BASE_SPREAD = (0.005, math.radians(0.5))
_CAMERA_SPREAD = (0.03, math.radians(2))


@dataclass(frozen=True)
class Rig:
    """`slip_m` is as for `SimulatedCell`, and `warp_m` as for `Flaws`."""

    slip_m: tuple[float, float] = (PLACEMENT_ERROR_M, 0.0001)
    warp_m: float = 0.0


RIGS = {
    "against stops": Rig(),
    "depth warped by 3 mm": Rig(warp_m=0.003),
    "by eye, to 1 mm": Rig((0.001, 0.0001)),
}


def cells(options: Options) -> Report:
    """All cells with the first rig, and the first quarter with each other."""
    SimulatedGraph(use_moveit=True).nodes()  # Says what is missing, if MoveIt is.
    cases, each, totals = franka_cases(options.seed, options.count or _CELLS), [], []
    for name, rig in RIGS.items():
        chosen = cases if rig == Rig() else cases[: math.ceil(len(cases) / 4)]
        work = partial(run_cell, rig=rig, urdf_of=franka_urdf, planner_of=_moveit, model=options.model)
        rows = [row for case in progress(chosen, name) for row in apart(work, [case])]
        each += [{"rig": name, **row} for row in rows]
        worst = {f"worst {key}": float(np.nanmax([row[key] for row in rows])) for key in _FIGURES}
        counts = {"cells": len(rows), "successes": sum(row["outcome"] == "reached" for row in rows)}
        totals.append({"rig": name, **counts, **worst})
    return Report(
        [Section("Each cell", each), Section("Over the working region, and to 3 mm and 2°", totals)]
    )


_FIGURES = (
    *("camera (mm)", "arm (mm)", "camera to arm (mm)", "camera.error (mm)"),
    *("goal (mm)", "goal (°)", "other touches"),
)


def run_cell(
    case: Case,
    rig: Rig,
    urdf_of: Callable[[Scene], str],
    planner_of: Callable[[Scene], MotionPlanner],
    model: str | None = None,
) -> dict[str, Any]:
    """The world is the true one throughout. Arm, tracker and planner know only the calibrated scene."""
    rng = np.random.default_rng(case.seed)
    truth = displaced(case.scene, rng, _BASE_SPREAD, _CAMERA_SPREAD)
    wrong = displaced(truth, rng, _WRONG, _WRONG)
    with World(truth, case.physics, case.start) as world:
        franka = Franka(world, urdf_of(truth))
        warped = partial(Kinect, truth, case.seed, flaws=Flaws(warp_m=rig.warp_m))
        kinect = warped() if rig.warp_m else FrankaKinect(franka, case.seed)

        @cache
        def make_arm(scene: Scene) -> JointArm:
            chain = Chain(urdf_of(scene))
            return JointArm(
                scene, chain, planner_of(scene), Drive(chain, LocalController(franka), _PATIENCE_S)
            )

        cell = SimulatedCell(franka, kinect, make_arm, rig.slip_m, rng)
        try:
            scene = Procedure(wrong, Chain(urdf_of(wrong)), cell, cell).run().scene
        except (InputError, PushError) as error:
            return {"outcome": f"rejected: {error}", **dict.fromkeys(_FIGURES, math.nan)}

        world.scene = scene  # The observer takes it from there; the bodies stay as they were built.
        observer = CameraObserver(world, start_yaw=case.start.yaw)
        observer.kinect = kinect
        planner = PushPlanner(scene, case.goal, "default", case.seed, model)
        arm = make_arm(scene.replace(camera=None))
        arm.park(np.array(arm_model(scene).home), scene.obstacles, lambda: None)  # It may hide the object.
        executor = ArmExecutor(scene, arm, lambda: world.time_s)
        done = run_goal(planner, observer, executor, lambda _: None)
        distance_m, angle_rad = planner.errors(world.object_pose())
    within = distance_m <= case.goal.position_tolerance_m and angle_rad <= case.goal.yaw_tolerance_rad
    claim = "reached" if within else "false success"
    lengths_mm = 1000 * np.array([*misplacements_m(truth, scene), scene_camera(scene).error, distance_m])
    return {
        "outcome": claim if done.reached else f"{done.error_code.name}: {done.error_msg}",
        **dict(zip(_FIGURES, [*lengths_mm, math.degrees(angle_rad), len(franka.touches)], strict=True)),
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
    seen = transformed(scene_camera(scene).matrix @ np.linalg.inv(scene_camera(truth).matrix), points)
    held = transformed(scene_robot(scene).base.matrix @ np.linalg.inv(scene_robot(truth).base.matrix), points)
    return np.linalg.norm([seen - points, held - points, seen - held], axis=-1).max(axis=1).tolist()


def _moveit(scene: Scene) -> MotionPlanner:
    from push_arm.jointed.ros.parameters import ArmParameters
    from push_arm.moveit.planner import MoveItPlanner

    return MoveItPlanner(ArmParameters.model_validate({}), scene)
