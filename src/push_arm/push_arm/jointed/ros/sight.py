"""Whether the tracker sees the object past the arm, which then need not step aside."""

from collections import deque

from push_msgs.msg import TrackerStatus
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from push_core.ros.conversions import time_from
from push_core.ros.node import now_s
from push_core.waiting import wait_until

_FRAMES = 3
_LONGEST_S = 0.8


class TrackerSight:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._frames = deque[TrackerStatus](maxlen=_FRAMES)
        self._statuses = node.create_subscription(
            TrackerStatus, "tracker_status", lambda frame: self._frames.append(frame), qos_profile_sensor_data
        )

    def is_in_view(self) -> bool:
        """Whether each of the next few frames shows the object. If they do not come in time, it is not."""
        asked_s = now_s(self._node)

        def found() -> list[bool]:
            frames = self._frames.copy()
            return [not each.error_code for each in frames if time_from(each.header.stamp) > asked_s]

        if self._node.count_publishers(self._statuses.topic_name):
            wait_until(lambda: len(found()) == _FRAMES or not all(found()), _LONGEST_S)
        return sum(found()) == _FRAMES
