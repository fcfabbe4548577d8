"""`push run`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from push_controller import Arranger, Event, Phase, PushPlanner, run_arrangement, run_goal
from push_controller.arranging.progress import Arrangement
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_controller.planning.limits import check_starts
from push_controller.planning.own import load_cost
from push_controller.planning.presets import preset_named
from push_core import InputError, Pose2D, PushError
from push_tools import options
from push_tools.goals import goal_of, report_result, show_progress


def run(
    x: options.X = None,
    y: options.Y = None,
    yaw: options.Yaw = None,
    path: options.PathFile = None,
    goals: options.GoalsFile = None,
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
    record: Annotated[Path | None, typer.Option(metavar="BAG", help="Record to this new folder.")] = None,
    all_frames: Annotated[
        bool, typer.Option("--all-frames", help="Record every depth frame, not only those decided on.")
    ] = False,
    video: options.Video = None,
    as_json: options.Json = False,
) -> None:
    """Push to a pose, along a path or into an arrangement, in PyBullet.

    The seed also draws the mass and the frictions.
    """
    from push_sim.cell import SimulatedCell
    from push_sim.kinect.camera import Kinect
    from push_sim.live import LiveWorld
    from push_sim.physics import Physics
    from push_sim.starts import launched_poses
    from push_sim.world import World

    scene = options.load_scene(scene_file)
    if not (camera or scene_file):  # The example's camera would keep the object out of the table's corners.
        scene = scene.replace(camera=None)
    if camera and scene.camera is None:
        raise InputError("--camera needs a scene with a camera section")
    starts = launched_poses(scene, Pose2D(*start))
    check_starts(scene, starts)
    model = model or preset_named(preset).model
    goal = None
    planner: PushPlanner | Arranger | PushError
    try:
        goal = goal_of(
            (x, y, yaw), path, position_tolerance, yaw_tolerance, ignore_yaw, any_symmetric_yaw, goals
        )
        how = preset, seed, model, [load_cost(name) for name in costs or ()], max_pushes
        if isinstance(goal, Arrangement):
            planner = Arranger(scene, goal.goals, *how, goal.interchangeable)
        else:
            planner = PushPlanner(scene, goal, *how)
    except PushError as refusal:
        planner = refusal

    with ExitStack() as stack:
        recorder = None
        if record or video:
            from push_recording.bags.simulated import RecordedTracker, RunRecorder
            from push_tools.videos import recording

            bag = stack.enter_context(recording(record, video, all_frames))
            setup = {"preset": preset, "seed": seed, "model": model, "costs": costs, "max_pushes": max_pushes}
            recorder = RunRecorder(bag, scene, None if isinstance(goal, Arrangement) else goal, **setup)

        def on_event(event: Event) -> None:
            if recorder:
                recorder.write_event(event)
            show_progress(event)

        if isinstance(planner, PushError):
            on_event(done := Event(Phase.DONE, error_code=planner.code, error_msg=planner.message))
            return report_result(done, as_json)
        assert goal

        physics = Physics.of_paper(np.random.default_rng(seed))
        world = stack.enter_context(World(scene, physics, starts, gui))
        for name, each in (
            goal.goals if isinstance(goal, Arrangement) else dict.fromkeys(starts, goal)
        ).items():
            world.show_target(each.target, name)
        paced = LiveWorld(world, speed=1.0 if gui else 0.0)
        kinect, tracker = Kinect(scene, seed) if camera else None, None
        if recorder:
            recorder.follow(planner, world)
            tracker = (
                RecordedTracker(recorder, scene, kinect.intrinsics, world.object_pose().yaw)
                if kinect
                else None
            )
        cell = SimulatedCell(paced, kinect, tracker=tracker)
        if isinstance(planner, Arranger):
            done = run_arrangement(
                planner,
                cell.observers,
                cell.executor,
                on_event,
                clock=lambda: world.time_s,
                clear_view=cell.clear_view,
            )
            truth: dict[str, Any] = {
                "true_poses": {name: pose._asdict() for name, pose in world.object_poses().items()}
            }
        else:
            done = run_goal(
                planner,
                cell.observer,
                cell.executor,
                on_event,
                clock=lambda: world.time_s,
                clear_view=cell.clear_view,
            )
            true_m, true_rad = planner.errors(world.object_pose())
            truth = {"true_position_error": true_m, "true_yaw_error": true_rad}
    return report_result(done, as_json, **truth)
