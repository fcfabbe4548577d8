"""Goals and the loop's events to and from `PushToPose` and `PushEvent`."""

from typing import Any

from push_msgs.action import PushToPose
from push_msgs.msg import PushEvent

from push_controller.loop import Event
from push_controller.planner import MAX_PUSHES
from push_controller.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD, PoseGoal
from push_core import ErrorCode, PushError
from push_core.ros import conversions
from push_core.ros.conversions import planar_message, push_message, stamped_message, time_message


def goal_from(request: PushToPose.Goal) -> PoseGoal:
    """Raises `PushError` for a bad goal. A tolerance of zero leaves the default."""
    try:
        target = conversions.table_pose_from(request.target.header, request.target.pose)
    except ValueError as error:
        raise PushError(ErrorCode.INVALID_GOAL, f"target: {error}") from None
    return PoseGoal(
        target,
        position_tolerance_m=request.position_tolerance or POSITION_TOLERANCE_M,
        yaw_tolerance_rad=request.yaw_tolerance or YAW_TOLERANCE_RAD,
        ignore_yaw=request.ignore_yaw,
        any_symmetric_yaw=request.any_symmetric_yaw,
    )


def goal_fields(request: PushToPose.Goal) -> dict[str, Any]:
    """The part of a `PushEvent` that records the goal, be it good or bad."""
    return {
        "target": planar_message(conversions.pose_from(request.target.pose)),
        "position_tolerance": request.position_tolerance or POSITION_TOLERANCE_M,
        "yaw_tolerance": request.yaw_tolerance or YAW_TOLERANCE_RAD,
        "max_pushes": request.max_pushes or MAX_PUSHES,
        "ignore_yaw": request.ignore_yaw,
        "any_symmetric_yaw": request.any_symmetric_yaw,
    }


def _progress(event: Event) -> dict[str, Any]:
    return {
        "position_error": float(event.position_error),
        "yaw_error": float(event.yaw_error),
        "pushes": event.pushes,
    }


def _outcome(event: Event) -> dict[str, Any]:
    return {"error_code": int(event.error_code), "error_msg": event.error_msg, **_progress(event)}


def feedback_message(event: Event) -> PushToPose.Feedback:
    return PushToPose.Feedback(
        pose=stamped_message(event.estimate), phase=event.phase.value, **_progress(event)
    )


def result_message(event: Event) -> PushToPose.Result:
    return PushToPose.Result(final_pose=stamped_message(event.estimate), **_outcome(event))


def event_message(event: Event, **context: Any) -> PushEvent:
    """`context` gives the fields that the loop does not know: header, goal and set-up."""
    message = PushEvent(version=PushEvent.VERSION, phase=event.phase.value, **_outcome(event), **context)
    if estimate := event.estimate:
        message.has_estimate = True
        message.pose = planar_message(estimate.pose)
        message.covariance[:] = estimate.covariance.ravel()
        message.pose_stamp = time_message(estimate.stamp_s)
    if plan := event.plan:
        message.has_plan = True
        message.planned_from = planar_message(plan.pose)
        message.planned = push_message(plan.push)
        message.later = [push_message(push) for push in plan.later]
        message.predicted = planar_message(plan.predicted)
        message.predicted_std[:] = plan.predicted_std
        message.cost_names = list(plan.costs)
        message.cost_shares = conversions.floats_message(list(plan.costs.values()))
        message.planning_time = event.planning_s
    if execution := event.execution:
        message.has_execution = True
        message.measured = push_message(execution.push)
        message.ended = time_message(execution.ended_s)
        message.travel = execution.travel_m
    return message
