"""The simulated arm, moved by somebody else's joint states, such as those of ros2_control's mock hardware."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from sensor_msgs.msg import JointState

from push_arm.jointed.ros.conversions import angles_from
from push_arm.jointed.ros.parameters import RobotParameters
from push_core.ros.conversions import header_message, time_from
from push_core.ros.node import PushNode
from push_sim.arm.body import ArmBody
from push_sim.arm.ros.touches import TouchPublisher
from push_sim.world import STEP_S

_LONGEST_GAP_S = 1.0
_STEPS_PER_WRENCH = 5


class JointFollower:
    """Steps the world by the joint states' stamps, and publishes the tip's force on `wrench`."""

    def __init__(self, node: PushNode[Any], robot: RobotParameters, arm: ArmBody) -> None:
        self._arm = arm
        self._time_s = -math.inf
        self._forces_n: list[Any] = []
        self._touches = TouchPublisher(node, arm)
        self._wrenches = node.create_publisher(WrenchStamped, "wrench", 10)
        node.create_subscription(JointState, robot.joint_states, self._follow, 200)

    def wind_down(self) -> bool:
        return True

    def _follow(self, message: JointState) -> None:
        arm, stamp_s = self._arm, time_from(message.header.stamp)
        if (angles_rad := angles_from(message, arm.chain.names)) is None:
            return
        if abs(stamp_s - self._time_s) > _LONGEST_GAP_S:
            self._time_s = stamp_s
            arm.place(angles_rad)
        while (left_s := stamp_s - self._time_s) >= STEP_S:
            arm.step_to(arm.angles_rad + (angles_rad - arm.angles_rad) * STEP_S / left_s)
            self._forces_n.append(arm.world.tip_force_n())
            self._time_s += STEP_S
        if len(self._forces_n) >= _STEPS_PER_WRENCH:
            (x, y, z), self._forces_n = np.mean(self._forces_n, axis=0).tolist(), []
            wrench = Wrench(force=Vector3(x=x, y=y, z=z))
            self._wrenches.publish(WrenchStamped(header=header_message(stamp_s), wrench=wrench))
        self._touches.publish_news()
