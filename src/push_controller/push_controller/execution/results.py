"""A goal's result as text and as plain data."""

import math
from typing import Any

from push_controller.execution.loop import Event
from push_core import Pose2D


def errors_text(distance_m: float, angle_rad: float) -> str:
    return f"{distance_m * 1000:.1f} mm and {math.degrees(angle_rad):.1f}°"


def _keyed(pose: Pose2D | None) -> dict[str, float] | None:
    return pose._asdict() if pose else None


def result_fields(done: Event) -> dict[str, Any]:
    """The keys of the action's result."""
    where: dict[str, Any] = {
        "final_pose": _keyed(done.pose),
        "position_error": done.position_error,
        "yaw_error": done.yaw_error,
    }
    if done.objects:
        where = {
            "objects": [
                vars(each) | {"pose": _keyed(each.pose), "target": _keyed(each.target)}
                for each in done.objects
            ]
        }
    return {
        "error_code": done.error_code,
        "error_msg": done.error_msg,
        **where,
        "pushes": done.pushes,
        "seconds": done.seconds,
    }
