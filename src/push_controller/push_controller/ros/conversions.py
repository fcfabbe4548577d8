"""The loop's events as feedback, results and `PushEvent`. `action` is `PushToPose` or `FollowPath`."""

from typing import Any

from builtin_interfaces.msg import Time
from push_msgs.msg import PlanarPose, Push, PushEvent

from push_controller.execution.event_fields import event_fields
from push_controller.execution.loop import Event
from push_core.ros.conversions import floats_message, stamped_message

_PARTS = {kind.__name__: kind for kind in (Time, PlanarPose, Push)}


def _build(msgtype: str, **fields: Any) -> Any:
    return _PARTS[msgtype.rpartition("/")[2]](**fields)


def _progress(event: Event) -> dict[str, Any]:
    return {
        "position_error": float(event.position_error),
        "yaw_error": float(event.yaw_error),
        "pushes": event.pushes,
    }


def event_message(event: Event, **context: Any) -> PushEvent:
    """`context` gives the fields that the loop does not know: header, goal and set-up."""
    return PushEvent(**event_fields(event, _build), **context)


def feedback_message(action: Any, event: Event) -> Any:
    costs = event.plan.costs if event.plan else {}
    return action.Feedback(
        pose=stamped_message(event.estimate),
        phase=event.phase.value,
        cost_names=list(costs),
        cost_shares=floats_message(list(costs.values())),
        **_progress(event),
    )


def result_message(action: Any, event: Event) -> Any:
    return action.Result(
        error_code=int(event.error_code),
        error_msg=event.error_msg,
        seconds=event.seconds,
        final_pose=stamped_message(event.estimate),
        **_progress(event),
    )
