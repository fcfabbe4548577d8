"""A copy of the published obstacles in the arm's node, so that they outlast a restart of `push_server`.

Both topics are latched and hold a scene as YAML. An empty text says that no obstacles were published.
"""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import String

from push_core import Obstacle, Scene
from push_core.ros.node import LATCHED

_TO_ARM, _FROM_ARM = "obstacles/to_keep", "obstacles/kept"


def keep_obstacle_copy(node: Node) -> None:
    """The arm's side. Call it before serving pushes, so that whoever finds the server finds this too."""
    publisher = node.create_publisher(String, _FROM_ARM, LATCHED)
    publisher.publish(String())
    node.create_subscription(String, _TO_ARM, publisher.publish, LATCHED)


class ObstacleCopy:
    """`push_server`'s side. `on_copy` hears the first copy: its obstacles, or None if it has none."""

    def __init__(self, node: Node, on_copy: Callable[[tuple[Obstacle, ...] | None], None]) -> None:
        self._node = node
        self._on_copy = on_copy
        self._is_heard = False
        self._publisher = node.create_publisher(String, _TO_ARM, LATCHED)
        node.create_subscription(String, _FROM_ARM, self._hear, LATCHED)

    def keep(self, scene_yaml: str) -> None:
        self._publisher.publish(String(data=scene_yaml))

    def is_settled(self) -> bool:
        """Whether the copy has been heard, or nobody keeps one."""
        return self._is_heard or not self._node.count_publishers(self._node.resolve_topic_name(_FROM_ARM))

    def _hear(self, message: String) -> None:
        if not self._is_heard:
            self._on_copy(Scene.parse(message.data).obstacles if message.data else None)
            self._is_heard = True
