"""`push send`."""

from typing import Annotated

import typer

from push_controller import Event, Phase, PoseGoal
from push_controller.planner import MAX_PUSHES
from push_controller.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_core import Pose2D, PushError
from push_tools import options, ros_setup
from push_tools.goal_report import report_result, show_progress


def send(
    x: options.X,
    y: options.Y,
    yaw: options.Yaw,
    position_tolerance: options.PositionTolerance = POSITION_TOLERANCE_M,
    yaw_tolerance: options.YawTolerance = YAW_TOLERANCE_RAD,
    max_pushes: options.MaxPushes = MAX_PUSHES,
    ignore_yaw: options.IgnoreYaw = False,
    any_symmetric_yaw: options.AnySymmetricYaw = False,
    namespace: ros_setup.Namespace = "",
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the server to appear.")] = 15.0,
    as_json: options.Json = False,
) -> None:
    """Send a goal to a running graph and show its progress. Ctrl-C cancels it."""
    ros_setup.prepare_ros()
    from push_tools.ros.client import GoalClient, spinning_node

    try:
        goal = PoseGoal(
            Pose2D.of([x, y, yaw]), position_tolerance, yaw_tolerance, ignore_yaw, any_symmetric_yaw
        )
    except PushError as error:
        done = Event(Phase.DONE, error_code=error.code, error_msg=error.message)
    else:
        with spinning_node(namespace) as node:
            done = GoalClient(node).send(goal, max_pushes, show_progress, wait)
    report_result(done, as_json)
