"""A goal's result as text and as plain data."""

import math
from typing import Any

from push_controller.execution.loop import Event


def errors_text(distance_m: float, angle_rad: float) -> str:
    return f"{distance_m * 1000:.1f} mm and {math.degrees(angle_rad):.1f}°"


def result_fields(done: Event) -> dict[str, Any]:
    """The keys of the action's result."""
    return {
        "error_code": done.error_code,
        "error_msg": done.error_msg,
        "final_pose": done.pose._asdict() if done.pose else None,
        "position_error": done.position_error,
        "yaw_error": done.yaw_error,
        "pushes": done.pushes,
        "seconds": done.seconds,
    }
