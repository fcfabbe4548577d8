"""Telling the graph what the simulated arm has touched that it should not have."""

from rclpy.node import Node
from std_msgs.msg import String

from push_core.ros.node import LATCHED
from push_sim.arm.body import ArmBody

TOUCHES = "ground_truth/touches"


class TouchPublisher:
    def __init__(self, node: Node, arm: ArmBody) -> None:
        self._node = node
        self._arm = arm
        self._told = 0
        self._publisher = node.create_publisher(String, TOUCHES, LATCHED)
        self._publisher.publish(String())

    def publish_news(self) -> None:
        if len(self._arm.touches) > self._told:
            self._told, touches = len(self._arm.touches), ", ".join(self._arm.touches)
            self._publisher.publish(String(data=touches))
            self._node.get_logger().warning(f"the arm has touched: {touches}")
