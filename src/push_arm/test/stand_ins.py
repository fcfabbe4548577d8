"""What takes the place of MoveIt, the robot's description and control_msgs where there is no full ROS.

As a script, `stand_ins.py NODE ROS_ARGUMENTS` runs one of our nodes on them.
"""

import math
import sys
import types
from pathlib import Path

import numpy as np
import pybullet_data

from push_arm.kinematics import Chain
from push_arm.trajectory import Trajectory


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


def install_control_msgs():
    """`FollowJointTrajectory` on the wire of `PushToPose`, whose frame's name carries the trajectory."""
    from push_msgs.action import PushToPose
    from rclpy.serialization import deserialize_message, serialize_message
    from trajectory_msgs.msg import JointTrajectory

    new_goal, new_result = PushToPose.Goal.__init__, PushToPose.Result.__init__

    def goal(self, trajectory=None):
        new_goal(self)
        self.target.header.frame_id = serialize_message(trajectory).hex() if trajectory else ""

    def result(self, error_code=0, error_string=""):
        new_result(self, error_code=abs(error_code), error_msg=error_string)

    PushToPose.Goal.__init__, PushToPose.Result.__init__ = goal, result
    PushToPose.Goal.trajectory = property(
        lambda self: deserialize_message(bytes.fromhex(self.target.header.frame_id), JointTrajectory)
    )
    PushToPose.Result.error_string = PushToPose.Result.error_msg
    sys.modules["control_msgs.action"] = types.SimpleNamespace(FollowJointTrajectory=PushToPose)
    return PushToPose


def main(name):
    from push_core.ros.node import run_node

    action = install_control_msgs()
    if name == "sim_bridge":
        from push_sim.ros.node import SimBridge

        run_node(SimBridge)
    else:
        from push_arm.ros.arm_node import ArmNode

        run_node(lambda: ArmNode(action, lambda robot, scene: BlindPlanner(Chain(robot.description(scene)))))


if __name__ == "__main__":
    main(sys.argv[1])
