"""The colours and marks of every picture of the table."""

import numpy as np

from push_controller import PoseGoal
from push_core import Footprint
from push_core.pose import Array

INK, PAPER, TABLE, GRID = "#22303c", "#ffffff", "#f4f1ea", "#e2ddd0"
GOAL, TIP, OBSTACLE, ROUTE = "#1b9e6b", "#2563d9", "#77808a", "#9256d9"
GRID_M = 0.05
_OBJECTS = (
    ("#f6b545", "#a8690a"),
    ("#f2806b", "#ad3a25"),
    ("#5cc6c0", "#16766f"),
    ("#b79bea", "#6842b0"),
    ("#a5cf63", "#587f1b"),
    ("#f29ac6", "#ad3b73"),
    ("#86b6f2", "#2f64a8"),
    ("#cfa982", "#7d5630"),
)


def object_colours(index: int) -> tuple[str, str]:
    """The fill and the edge of a scene's `index`th object."""
    return _OBJECTS[index % len(_OBJECTS)]


def goal_colour(index: int, count: int) -> str:
    """Green for an only object. Among several, each goal has the colour of its object."""
    return GOAL if count == 1 else object_colours(index)[1]


def heading_of(footprint: Footprint, goal: PoseGoal | None) -> Array:
    """In the object's frame, a line that tells it from its twins. It is empty if nothing needs telling."""
    is_free = footprint.is_disc or bool(goal and (goal.ignore_yaw or goal.any_symmetric_yaw))
    is_needed = footprint.symmetry > 1 and not is_free
    return np.outer([0, 1] if is_needed else [], (footprint.sides_m[1] / 3, 0.0))
