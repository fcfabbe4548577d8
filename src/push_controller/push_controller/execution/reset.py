"""Setting up the next episode without a person."""

from dataclasses import replace

from push_arm import ArmExecutor
from push_arm.motion.executor import unmonitored
from push_controller.execution.loop import Event, Observer, run_goal
from push_controller.goals.pose_goal import PoseGoal
from push_controller.goals.random_pose import Region, random_pose
from push_controller.planning.planner import PushPlanner
from push_core import PushError, Scene


def reset_object(
    scene: Scene, observer: Observer, executor: ArmExecutor, seed: int, region: Region | None = None
) -> Event:
    """Push the object to `random_pose(scene, seed, region)`, take the tip away, and give the `DONE` event.

    The tip rises and returns to above where it began. One that is never lifted backs straight off.
    """
    planner = PushPlanner(scene, PoseGoal(random_pose(scene, seed, region)), seed=seed)
    began, done = executor.tip(), run_goal(planner, observer, executor)
    try:
        if done.reached:
            executor.step_aside(began, unmonitored)
    except PushError as error:
        return replace(done, error_code=error.code, error_msg=error.message)
    return done
