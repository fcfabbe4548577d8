"""`push send`."""

from typing import Annotated

import typer

from push_controller import Event, Phase
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_core import PushError
from push_tools import options, ros_setup
from push_tools.goals import goal_of, report_result, show_progress
from push_tools.prompter import Prompter


def send(
    x: options.X = None,
    y: options.Y = None,
    yaw: options.Yaw = None,
    path: options.PathFile = None,
    goals: options.GoalsFile = None,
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
    from push_tools.ros.arm import confirmer
    from push_tools.ros.client import GoalClient

    try:
        goal = goal_of(
            (x, y, yaw), path, position_tolerance, yaw_tolerance, ignore_yaw, any_symmetric_yaw, goals
        )
    except PushError as error:
        done = Event(Phase.DONE, error_code=error.code, error_msg=error.message)
    else:
        with spinning_node(namespace) as node:
            prompter = Prompter(confirmer(node))

            def follow(event: Event) -> None:
                show_progress(event)
                prompter.follow(event)

            done = GoalClient(node).send(goal, max_pushes, follow, wait)
    report_result(done, as_json)
