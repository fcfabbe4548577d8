"""`python -m push_bringup.warm_up`: compile and cache the kernels, so that no node has to while it works."""

from push_controller import PoseGoal, PushPlanner
from push_controller.execution.loop import run_goal
from push_core import Pose2D, Scene
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import Kinect
from push_sim.world import World


def main() -> None:
    in_the_way = {"disc": 0.02, "height": 0.05, "pose": (0.13, 0.02, 0.0)}  # So a route is planned too.
    scene = Scene.example().replace(obstacles=[in_the_way])
    planner = PushPlanner(scene, PoseGoal(Pose2D(0.28, 0.05, 0.5)), max_pushes=3)
    with World(scene) as world:
        cell = SimulatedCell(world, Kinect(scene))
        run_goal(planner, cell.observer, cell.executor)


if __name__ == "__main__":
    main()
