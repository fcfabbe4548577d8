"""What takes the place of MoveIt and the robot's description where there is no full ROS."""

import math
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
    """Samples as Pilz does, and looks at no solid. `spoil` changes each plan; `asked` keeps the solids."""

    def __init__(self, chain):
        self.chain, self.spoil, self.asked = chain, lambda trajectory: trajectory, []

    def line(self, start, goal, speed_m_s, acceleration_m_s2, solids):
        self.asked.append(solids)
        origin = self.chain.tips(start)
        distance = math.dist(origin, goal[:3, 3])
        speed = min(speed_m_s, math.sqrt(distance * acceleration_m_s2))
        ramp = speed / acceleration_m_s2
        total = distance / speed + ramp
        times = np.append(np.arange(0, total - 1e-5, 0.1), total)
        up, down = np.minimum(times, ramp), np.maximum(times - total + ramp, 0)
        shares = (acceleration_m_s2 * (up**2 - down**2) / 2 + speed * (times - up)) / distance
        angles = [start]
        for share in shares[1:]:
            frame = goal.copy()
            frame[:3, 3] = origin + share * (goal[:3, 3] - origin)
            angles.append(self.solve(angles[-1], frame))
        return self.spoil(Trajectory(times, np.array(angles)))

    def free(self, start, goal, solids):
        times = np.linspace(0, 1, 11)
        return self.spoil(Trajectory(times, start + np.outer(3 * times**2 - 2 * times**3, goal - start)))

    def solve(self, angles, frame):
        for _ in range(3):
            here, *nudged = self.chain.tip_frames(angles + 1e-6 * np.eye(8, 7, -1)).reshape(8, 16)
            angles = angles + np.linalg.lstsq((nudged - here).T / 1e-6, frame.ravel() - here, rcond=1e-4)[0]
        return angles
