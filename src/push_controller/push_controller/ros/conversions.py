"""The loop's events as feedback, results and `PushEvent`. `action` is one of the server's three."""

from typing import Any

from builtin_interfaces.msg import Time
from push_msgs.action import Arrange
from push_msgs.msg import ObjectState, PlanarPose, Push, PushEvent
from unique_identifier_msgs.msg import UUID

from push_controller.execution.event_fields import build_object, event_fields
from push_controller.execution.loop import Event
from push_core.ros.conversions import floats_message, stamped_message

_PARTS = {kind.__name__: kind for kind in (Time, ObjectState, PlanarPose, Push, UUID)}


def _build(msgtype: str, **fields: Any) -> Any:
    return _PARTS[msgtype.rpartition("/")[2]](**fields)


def _progress(event: Event) -> dict[str, Any]:
    return {
        "position_error": float(event.position_error),
        "yaw_error": float(event.yaw_error),
        "pushes": event.pushes,
    }


def _objects(event: Event) -> dict[str, Any]:
    objects = [build_object(_build, each) for each in event.objects]
    return {"objects": objects, "pushes": sum(each.pushes for each in event.objects)}


def event_message(event: Event, **context: Any) -> PushEvent:
    return PushEvent(**event_fields(event, _build, **context))


def feedback_message(action: Any, event: Event) -> Any:
    if action is Arrange:
        return Arrange.Feedback(moving=event.moving, phase=event.phase.value, **_objects(event))
    costs = event.plan.costs if event.plan else {}
    return action.Feedback(
        pose=stamped_message(event.estimate),
        phase=event.phase.value,
        cost_names=list(costs),
        cost_shares=floats_message(list(costs.values())),
        **_progress(event),
    )


def result_message(action: Any, event: Event) -> Any:
    outcome = {"error_code": int(event.error_code), "error_msg": event.error_msg, "seconds": event.seconds}
    if action is Arrange:
        return Arrange.Result(**outcome, **_objects(event))
    return action.Result(final_pose=stamped_message(event.estimate), **outcome, **_progress(event))
