"""Where a push starts for a tip that moves fluently: near the object, or at the tip that touches it."""

import math

import numpy as np

from push_arm.motion.track import Position
from push_arm.motion.ways import TOUCHING_M, is_level
from push_controller.goals.goal import outline_margin_m
from push_controller.planning.problem import Problem
from push_core import Pose2D, Push, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import from_frame, into_frame
from push_core.push import pushes_into_frame

_LEAST_GAP_M = 0.004
_SPARE_M = 0.003  # For errors of the arm and of the outline.
_JOINED_M = 0.0002


def joint_place(scene: Scene, contacts: Contacts, pose: Pose2D, tip: Position) -> float | None:
    """The place at which the tip touches the object, if it does."""
    local = into_frame(pose, tip[:2])
    gap_m = contacts.footprint.distances(local) - contacts.pusher_radius_m
    is_touching = abs(gap_m) < TOUCHING_M and is_level(scene, tip)
    return contacts.place_of(local) if is_touching else None


def shortened(problem: Problem, push: Push) -> Push:
    """The same push with no more run-up than the object's uncertainty needs."""
    contacts, pose = problem.contacts, problem.start.pose
    footprint, radius_m = contacts.footprint, contacts.pusher_radius_m
    free_m = float(footprint.free_travels(pushes_into_frame(pose, push.array), radius_m))
    heading = np.subtract(push.end, push.start) / push.length_m
    if problem.joint is not None and problem.tip is not None:
        joint = from_frame(pose, contacts.centres(np.array(problem.joint)))
        joined = Push.of([problem.tip, problem.tip + (push.length_m - free_m) * heading])
        if (
            math.dist(joint, push.start + free_m * heading) < _JOINED_M
            and problem.limits.tip_room(joined.array) >= 0
        ):
            return joined
    starts = push.start + np.outer(np.linspace(0, free_m, 24), heading)
    gaps_m = footprint.distances(into_frame(pose, starts)) - radius_m
    has_room = gaps_m >= max(outline_margin_m(footprint, problem.start) + _SPARE_M, _LEAST_GAP_M)
    return Push(starts[max(np.cumprod(has_room).sum() - 1, 0)], push.end)
