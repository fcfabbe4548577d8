"""`push send`."""

import secrets
from typing import Annotated

import typer

from push_controller import Event, Phase, random_pose
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_core import InputError, PushError
from push_tools import options, ros_setup
from push_tools.goals import goal_of, report_result, show_progress
from push_tools.output import notes
from push_tools.prompter import Prompter


def send(
    x: options.X = None,
    y: options.Y = None,
    yaw: options.Yaw = None,
    path: options.PathFile = None,
    goals: options.GoalsFile = None,
    random: Annotated[
        bool, typer.Option("--random", help="Push to a random pose instead, and then park the arm.")
    ] = False,
    region: options.Region = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Of --random; by default a new one.")] = None,
    position_tolerance: options.PositionTolerance = POSITION_TOLERANCE_M,
    yaw_tolerance: options.YawTolerance = YAW_TOLERANCE_RAD,
    max_pushes: options.MaxPushes = None,
    ignore_yaw: options.IgnoreYaw = False,
    any_symmetric_yaw: options.AnySymmetricYaw = False,
    namespace: ros_setup.Namespace = "",
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the server to appear.")] = 15.0,
    as_json: options.Json = False,
) -> None:
    """Send a pose, a path or goals to a running graph and show its progress. Ctrl-C cancels it."""
    ros_setup.prepare_ros()
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.arm import can_go_home, confirmer, go_home
    from push_tools.ros.client import GoalClient

    if random and (path or goals or x is not None):
        raise InputError("--random chooses the pose, so give no X Y YAW, --path or --goals")
    if not random and (region or seed is not None):
        raise InputError("--region and --seed apply only with --random")
    manner = position_tolerance, yaw_tolerance, ignore_yaw, any_symmetric_yaw
    try:
        goal = goal_of((0.0, 0.0, 0.0) if random else (x, y, yaw), path, *manner, goals)
        with spinning_node(namespace) as node:
            client, prompter = GoalClient(node), Prompter(confirmer(node))
            if random:
                seed = secrets.randbits(32) if seed is None else seed
                target = random_pose(client.scene(wait), seed, region)
                notes.print("Seed {} gives the pose {:.4f} {:.4f} {:.4f}".format(seed, *target))
                goal = goal_of(target, None, *manner)

            def follow(event: Event) -> None:
                show_progress(event)
                prompter.follow(event)

            done = client.send(goal, max_pushes, follow, wait)
            if random and done.reached and not client.was_interrupted and can_go_home(node):
                go_home(node)
    except PushError as error:
        done = Event(Phase.DONE, error_code=error.code, error_msg=error.message)
    report_result(done, as_json)
