"""The force limit of an arm whose driver the user starts, from a wrench topic."""

import numpy as np
from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from rclpy.node import Node
from std_msgs.msg import Empty

from push_arm.jointed.force import SpikeFilter, excess_force, tare_n
from push_arm.jointed.ros.parameters import ArmParameters
from push_arm.jointed.ros.watchdog import NEWEST, SHORTEST_PERIOD_S
from push_arm.jointed.stalls import OwnStalls
from push_arm.topics import CONTACT_FORCE, EXTERNAL_FORCE, TARE_FORCE
from push_core.waiting import Silence


class ForceWatch:
    """Filters and tares the force as the node `franka` does, and publishes it on the same topics."""

    def __init__(self, node: Node, settings: ArmParameters, stalls: OwnStalls) -> None:
        self._settings, self._stalls = settings, stalls
        self._filter, self._silence = SpikeFilter(), Silence()
        self._force_n, self._tare_n = np.zeros(3), np.zeros(3)
        self._external_forces = node.create_publisher(WrenchStamped, EXTERNAL_FORCE, 10)
        self._contact_forces = node.create_publisher(WrenchStamped, CONTACT_FORCE, 10)
        self._wrenches = node.create_subscription(WrenchStamped, settings.wrench, self._keep, NEWEST)
        node.create_subscription(Empty, TARE_FORCE, self._tare, 1)

    def objection(self) -> str:
        """Why the arm may not move, or an empty text."""
        if self._silence.age_s > self._stalls.limit_s:
            complaint = f"no wrench comes on {self._wrenches.topic_name}, so no force limit is watched"
            return self._stalls.blame(self._silence, f"{complaint}; publish it")
        return excess_force(self._force_n - self._tare_n, self._settings.max_force_n)

    def _tare(self, _: Empty) -> None:
        self._tare_n = tare_n(self._force_n, self._settings.max_tare_n)

    def _keep(self, message: WrenchStamped) -> None:
        if self._silence.age_s < SHORTEST_PERIOD_S:
            return
        force = message.wrench.force
        self._force_n = self._filter.update((force.x, force.y, force.z))
        self._silence.hear()
        x, y, z = (self._force_n - self._tare_n).tolist()
        self._external_forces.publish(message)
        self._contact_forces.publish(
            WrenchStamped(header=message.header, wrench=Wrench(force=Vector3(x=x, y=y, z=z)))
        )
