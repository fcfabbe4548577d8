"""The loop's `Event` as the fields of a `PushEvent`, for `push_server` and for recording without ROS."""

from collections.abc import Callable
from functools import lru_cache
from math import nan
from typing import Any

from push_controller.arranging.progress import ObjectState
from push_controller.execution.loop import Event
from push_controller.goals.pose_goal import PoseGoal
from push_core import Pose2D, Push, Scene

EVENT_VERSION = 1
NOWHERE = Pose2D(nan, nan, nan)
_MAX_SAMPLED = 64
_yaml_of = lru_cache(maxsize=1)(Scene.to_yaml)

Build = Callable[..., Any]
"""Makes a message from its type, as in `push_msgs/msg/Push`, and its fields."""


def build_time(build: Build, time_s: float) -> Any:
    sec, nanosec = divmod(round(time_s * 1e9), 10**9)
    return build("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)


def build_pose(build: Build, pose: Pose2D) -> Any:
    return build("push_msgs/msg/PlanarPose", **Pose2D.of(pose)._asdict())


def _build_push(build: Build, push: Push) -> Any:
    (start_x, start_y), (end_x, end_y) = push.start, push.end
    return build("push_msgs/msg/Push", start_x=start_x, start_y=start_y, end_x=end_x, end_y=end_y)


def build_object(build: Build, state: ObjectState) -> Any:
    poses = {key: build_pose(build, getattr(state, key) or NOWHERE) for key in ("pose", "target")}
    return build("push_msgs/msg/ObjectState", **vars(state) | poses)


def pose_goal_fields(goal: PoseGoal, build: Build) -> dict[str, Any]:
    return {
        "target": build_pose(build, goal.target),
        "position_tolerance": float(goal.position_tolerance_m),
        "yaw_tolerance": float(goal.yaw_tolerance_rad),
        "ignore_yaw": goal.ignore_yaw,
        "any_symmetric_yaw": goal.any_symmetric_yaw,
    }


def event_fields(event: Event, build: Build, epoch_s: float = 0.0, **context: Any) -> dict[str, Any]:
    """`context` has what the loop does not know: header, goal and set-up. `epoch_s` is added to stamps."""
    fields: dict[str, Any] = {
        **context,
        "version": EVENT_VERSION,
        "phase": event.phase.value,
        "pushes": event.pushes,
        "position_error": float(event.position_error),
        "yaw_error": float(event.yaw_error),
        "error_code": int(event.error_code),
        "error_msg": event.error_msg,
        "reason": event.reason.value,
    }
    if event.objects:
        fields["arrangement_id"] = context["goal_id"]
        fields["objects"] = [build_object(build, each) for each in event.objects]
    if move := event.move:
        fields |= pose_goal_fields(move.goal, build) | {
            "goal_id": build("unique_identifier_msgs/msg/UUID", uuid=list(move.id.bytes)),
            "moving": event.moving,
            "scene": _yaml_of(move.scene),
        }
    if estimate := event.estimate:
        fields |= {
            "has_estimate": True,
            "pose": build_pose(build, estimate.pose),
            "covariance": estimate.covariance.astype(float).ravel().tolist(),
            "pose_stamp": build_time(build, epoch_s + estimate.stamp_s),
            "frame_stamps": [build_time(build, epoch_s + stamp_s) for stamp_s in estimate.frame_stamps_s],
        }
    if plan := event.plan:
        fields |= {
            "has_plan": True,
            "planned_from": build_pose(build, plan.pose),
            "planned": _build_push(build, plan.push),
            "later": [_build_push(build, push) for push in plan.later],
            "predicted": build_pose(build, plan.predicted),
            "predicted_std": plan.predicted_std.tolist(),
            "cost_names": list(plan.costs),
            "cost_shares": [float(share) for share in plan.costs.values()],
            "planning_time": event.planning_s,
            "sampled": plan.sampled[:: len(plan.sampled) // _MAX_SAMPLED + 1].ravel().tolist(),
            "route": plan.route.ravel().tolist(),
        }
    if execution := event.execution:
        fields |= {
            "has_execution": True,
            "measured": _build_push(build, execution.push),
            "ended": build_time(build, epoch_s + execution.ended_s),
            "stretches": [
                float(x) for each in event.stretches for x in (*each.pose, *each.push.array, each.is_straight)
            ],
            "travel": float(execution.travel_m),
        }
    return fields
