"""What takes the place of MoveIt, the robot's description and control_msgs where there is no full ROS.

As a script, `stand_ins.py NODE ROS_ARGUMENTS` runs one of our nodes on them.
"""

import math
import runpy
import sys
import types
from pathlib import Path

import numpy as np
import pybullet_data

from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory import Trajectory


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


def bridge_with_a_driver():
    """`fake/halted` aborts its goal and silences its joints. After `fake/stall` a motion never ends."""
    from std_msgs.msg import Bool
    from std_srvs.srv import SetBool

    from push_core.ros.node import LATCHED
    from push_sim.ros.node import SimBridge

    bridge = SimBridge()
    server, states, advance = bridge._arm, bridge._arm._states, bridge._arm._advance

    def halt(message):
        server._states = types.SimpleNamespace(publish=id) if message.data else states
        if message.data:
            server._end("Current goal cancelled during deactivate transition.")

    def stall(request, response):
        steps = iter(range(20))

        def falter():
            if server._franka.moving and next(steps, None) is not None:
                server._franka.step()

        server._advance = falter if request.data else advance
        return response

    bridge.create_subscription(Bool, "fake/halted", halt, LATCHED)
    bridge.create_service(SetBool, "fake/stall", stall)
    return bridge


def fake_driver(node):
    """Each service `fake/NAME` does something to the robot. A `command` is the reason to refuse the load."""
    from std_msgs.msg import Bool
    from std_srvs.srv import Trigger

    from push_core.ros.node import LATCHED

    driver = runpy.run_path(str(Path(__file__).with_name("fake_driver.py")))["FakeDriver"]()
    halts = node.create_publisher(Bool, "fake/halted", LATCHED)
    driver.on_halt = lambda halted: halts.publish(Bool(data=halted and not driver.broadcasting))
    driver.load_refusal = node.settings.command
    events = {
        "reflex": driver.trip_reflex,
        "jam": lambda: setattr(driver, "force_n", 26.0),
        "unplug": driver.unplug,
        "plug_in": lambda: setattr(driver, "plugged_in", True),
    }
    for name, event in events.items():
        node.create_service(Trigger, f"fake/{name}", lambda _, response, event=event: event() or response)
    return driver


def main(name):
    from push_core.ros.node import run_node

    action = install_control_msgs()
    if name == "sim_bridge":
        run_node(bridge_with_a_driver)
    elif name == "franka":
        from push_arm.franka.ros.node import FrankaNode

        run_node(lambda: FrankaNode(fake_driver))
    else:
        from push_arm.jointed.ros.node import ArmNode

        run_node(lambda: ArmNode(action, lambda robot, scene: BlindPlanner(Chain(robot.description(scene)))))


if __name__ == "__main__":
    main(sys.argv[1])
