"""Publishing what a frame shows of each object, for `tracker` and for a simulator that has no camera."""

from collections.abc import Mapping
from functools import partial

from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.msg import TrackerStatus
from rclpy.node import Node
from std_msgs.msg import Header

from push_core import Estimate, PushError, Scene
from push_core.ros.conversions import estimate_message
from push_core.scene.topics import of_object


class SightingPublisher:
    """With several objects, plain `tracker_status` repeats the status of the one that is being pushed."""

    def __init__(self, node: Node, scene: Scene) -> None:
        topic, names = partial(of_object, scene), list(scene.prisms)
        self._poses = {
            name: node.create_publisher(PoseWithCovarianceStamped, topic(name, "object_pose"), 10)
            for name in names
        }
        self._statuses = {
            name: node.create_publisher(TrackerStatus, topic(name, "tracker_status"), 10) for name in names
        }
        self._plain = node.create_publisher(TrackerStatus, "tracker_status", 10) if len(names) > 1 else None

    def publish(
        self,
        header: Header,
        estimates: Mapping[str, Estimate],
        problems: Mapping[str, PushError],
        pushed: str | None = None,
        processing_s: float = 0.0,
    ) -> TrackerStatus:
        """Gives the status of the first object that has a problem, which also stands in for `pushed`."""

        def status(name: str | None) -> TrackerStatus:
            message = TrackerStatus(header=header, processing_time=processing_s)
            if name and (problem := problems.get(name)):
                message.error_code, message.error_msg = int(problem.code), problem.message
            return message

        for name, estimate in estimates.items():
            pose = estimate_message(estimate)
            pose.header.stamp = header.stamp
            self._poses[name].publish(pose)
        for name, publisher in self._statuses.items():
            publisher.publish(status(name))
        first = next(iter(problems), None)
        if self._plain:
            self._plain.publish(status(pushed or first))
        return status(first)
