"""`push run`."""

from typing import Annotated

import numpy as np
import typer

from push_arm import ArmExecutor
from push_controller import Event, Observer, Phase, PushPlanner, run_goal
from push_controller.limits import check_start
from push_controller.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_controller.user_costs import load_cost
from push_core import InputError, Pose2D, PushError
from push_tools import options
from push_tools.goal_report import report_result, show_progress
from push_tools.goals import goal_of


def run(
    x: options.X = None,
    y: options.Y = None,
    yaw: options.Yaw = None,
    path: options.PathFile = None,
    start: options.Start = (0.0, 0.0, 0.0),
    scene_file: options.SceneFile = None,
    preset: options.Preset = "default",
    model: options.Model = None,
    costs: options.Costs = None,
    seed: options.Seed = 0,
    position_tolerance: options.PositionTolerance = POSITION_TOLERANCE_M,
    yaw_tolerance: options.YawTolerance = YAW_TOLERANCE_RAD,
    max_pushes: options.MaxPushes = None,
    ignore_yaw: options.IgnoreYaw = False,
    any_symmetric_yaw: options.AnySymmetricYaw = False,
    camera: Annotated[
        bool, typer.Option("--camera", help="See through the simulated Kinect, not the truth.")
    ] = False,
    gui: Annotated[bool, typer.Option("--gui", help="Watch in PyBullet's window, in real time.")] = False,
    as_json: options.Json = False,
) -> None:
    """Push the object to a pose or along a path in PyBullet. The seed also draws the mass and frictions."""
    from push_sim.camera_observer import CameraObserver
    from push_sim.live import LiveWorld
    from push_sim.physics import Physics
    from push_sim.tip import FreeTip
    from push_sim.truth import TruthObserver
    from push_sim.world import World

    scene = options.load_scene(scene_file)
    if camera and scene.camera is None:
        raise InputError("--camera needs a scene with a camera section")
    check_start(scene, Pose2D(*start))
    try:
        goal = goal_of((x, y, yaw), path, position_tolerance, yaw_tolerance, ignore_yaw, any_symmetric_yaw)
        planner = PushPlanner(
            scene, goal, preset, seed, model, [load_cost(name) for name in costs or ()], max_pushes
        )
    except PushError as error:
        return report_result(Event(Phase.DONE, error_code=error.code, error_msg=error.message), as_json)

    with World(scene, Physics.of_paper(np.random.default_rng(seed)), Pose2D(*start), gui) as world:
        world.show_target(goal.target)
        paced = LiveWorld(world, speed=1.0 if gui else 0.0)
        observer: Observer = (
            CameraObserver(paced, seed, start_yaw=start[2]) if camera else TruthObserver(paced)
        )
        done = run_goal(
            planner, observer, ArmExecutor(scene, FreeTip(paced), lambda: paced.time_s), show_progress
        )
        true_m, true_rad = planner.errors(world.object_pose())
    return report_result(done, as_json, true_position_error=true_m, true_yaw_error=true_rad)
