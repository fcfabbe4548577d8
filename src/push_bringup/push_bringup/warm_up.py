"""`python -m push_bringup.warm_up`: compile and cache the kernels, so that no node has to while it works."""

from push_controller import PoseGoal, PushPlanner
from push_controller.execution.loop import run_goal
from push_core import Pose2D, Scene
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import Kinect
from push_sim.world import World


def main() -> None:
    scene = Scene.example().replace(obstacles=[{"disc": 0.02, "height": 0.05, "pose": (-0.2, 0.2, 0.0)}])
    planner = PushPlanner(scene, PoseGoal(Pose2D(0.15, 0.05, 0.5)), max_pushes=3)
    with World(scene) as world:
        cell = SimulatedCell(world, Kinect(scene))
        run_goal(planner, cell.observer, cell.executor)


if __name__ == "__main__":
    main()
