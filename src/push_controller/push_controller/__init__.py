"""Planning pushes and closing the loop."""

from push_controller.goal import Aim, Goal
from push_controller.loop import Event, Observer, Phase, run_goal
from push_controller.path_goal import PathGoal
from push_controller.plan import Plan
from push_controller.planner import PushPlanner
from push_controller.pose_goal import PoseGoal
from push_controller.rollout import Cost, Rollout

__all__ = [
    "Aim",
    "Cost",
    "Event",
    "Goal",
    "Observer",
    "PathGoal",
    "Phase",
    "Plan",
    "PoseGoal",
    "PushPlanner",
    "Rollout",
    "run_goal",
]
