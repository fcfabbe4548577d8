"""What takes the place of MoveIt and the robot's description where there is no full ROS."""

from pathlib import Path

import numpy as np
import pybullet_data

from push_arm.jointed.trajectory import Trajectory
from push_core import Scene


def panda_scene():
    """The paper's cell, with a Panda across the table from the camera."""
    base = {"position": (0.0, 0.55, 0.0), "orientation": (0.0, 0.0, -0.707, 0.707)}
    stand = {"size": (0.1, 0.1, 0.9), "position": (0.0, -0.55, 0.45)}
    return Scene.example().replace(robot={"model": "panda", "base": base, "keep_out": [stand]})


def panda_urdf():
    folder = Path(pybullet_data.getDataPath(), "franka_panda")
    return (folder / "panda.urdf").read_text().replace("package://", f"{folder}/")


class BlindPlanner:
    """Goes straight in joint space, and sees no solid. `spoil` changes each plan; `judged` has postures."""

    def __init__(self):
        self.spoil, self.judged = lambda trajectory: trajectory, []

    def check(self, postures, in_contact, solids):
        self.judged.append((postures, in_contact))

    def free(self, start, goal, solids):
        times = np.linspace(0, 1, 11)
        return self.spoil(Trajectory(times, start + np.outer(3 * times**2 - 2 * times**3, goal - start)))
