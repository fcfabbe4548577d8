"""Planning pushes and closing the loop."""

from push_controller.arranging.arranger import Arranger
from push_controller.arranging.loop import run_arrangement
from push_controller.arranging.progress import ObjectState
from push_controller.execution.loop import Event, Observer, Phase, run_goal
from push_controller.execution.policy import PushPolicy
from push_controller.execution.reset import reset_object
from push_controller.goals.goal import Aim, Goal
from push_controller.goals.path_goal import PathGoal
from push_controller.goals.pose_goal import PoseGoal
from push_controller.goals.random_pose import random_pose
from push_controller.planning.experience import Experience
from push_controller.planning.plan import Plan
from push_controller.planning.planner import PushPlanner
from push_controller.planning.problem import Problem, Strategy, plan_of
from push_controller.planning.rollout import Cost, Rollout

__all__ = [
    "Aim",
    "Arranger",
    "Cost",
    "Event",
    "Experience",
    "Goal",
    "ObjectState",
    "Observer",
    "PathGoal",
    "Phase",
    "Plan",
    "PoseGoal",
    "Problem",
    "PushPlanner",
    "PushPolicy",
    "Rollout",
    "Strategy",
    "plan_of",
    "random_pose",
    "reset_object",
    "run_arrangement",
    "run_goal",
]
