"""`python -m push_bringup.warm_up`: compile and cache the kernels, so that no node has to while it works."""

from push_arm import ArmExecutor
from push_controller import PoseGoal, PushPlanner
from push_controller.execution.loop import run_goal
from push_core import Pose2D, Scene
from push_sim.arm.free_tip import FreeTip
from push_sim.kinect.observer import CameraObserver
from push_sim.world import World


def main() -> None:
    scene = Scene.example().replace(obstacles=[{"disc": 0.02, "height": 0.05, "pose": (-0.2, 0.2, 0.0)}])
    planner = PushPlanner(scene, PoseGoal(Pose2D(0.15, 0.05, 0.5)), max_pushes=3)
    with World(scene) as world:
        run_goal(planner, CameraObserver(world), ArmExecutor(scene, FreeTip(world), lambda: world.time_s))


if __name__ == "__main__":
    main()
