"""The topics by which `push_server` hears of obstacles, and tells the graph of the live scene."""

from typing import Any

from push_msgs.msg import ObstacleArray
from std_msgs.msg import String

from push_arm.ros.obstacle_copy import ObstacleCopy
from push_controller.execution.live_scene import LiveScene
from push_controller.ros import requests
from push_controller.ros.displays import Displays
from push_core import Obstacle, Scene
from push_core.ros.node import LATCHED, PushNode

_COPY_WAIT_S = 2.0


class SceneTopics:
    """`yaml` is the live scene as text.

    It is first latched once the arm's node has had time to return its copy of the obstacles, so that after a
    restart no node hears the scene file's in their place.
    """

    def __init__(self, node: PushNode[Any], scene: Scene, displays: Displays) -> None:
        self.live = LiveScene(scene, self._latch)
        self.yaml = scene.to_yaml()
        self._node = node
        self._displays = displays
        self._has_heard_obstacles = False
        displays.show_scene(scene)
        self._scenes = node.create_publisher(String, "scene", LATCHED)
        self._first_latch = node.create_timer(_COPY_WAIT_S, lambda: self._latch(self.live.scene))
        self.copy = ObstacleCopy(node, self._restore)
        node.create_subscription(ObstacleArray, "obstacles", self._hear, 1)

    def _latch(self, scene: Scene) -> None:
        self._first_latch.cancel()
        self.yaml = scene.to_yaml()
        if self._has_heard_obstacles:
            self.copy.keep(self.yaml)
        self._scenes.publish(String(data=self.yaml))
        self._displays.show_scene(scene)

    def _restore(self, obstacles: tuple[Obstacle, ...] | None) -> None:
        if obstacles is not None and not self._has_heard_obstacles:
            self._node.get_logger().info(f"keeping the {len(obstacles)} obstacles from before the restart")
            self._has_heard_obstacles = True
            self.live.scene = self.live.scene.replace(obstacles=obstacles)
            self._latch(self.live.scene)
        elif not self._first_latch.is_canceled():
            self._latch(self.live.scene)

    def _hear(self, message: ObstacleArray) -> None:
        try:
            obstacles = requests.obstacles_from(message)
        except ValueError as error:
            self._displays.obstacle_problem = f"the obstacles stay as they were: {error}"
            self._node.get_logger().error(self._displays.obstacle_problem)
            return
        self._displays.obstacle_problem = ""
        is_first, self._has_heard_obstacles = not self._has_heard_obstacles, True
        self.live.set_obstacles(obstacles)
        if is_first:  # Even if they are the file's, they replace a copy from before a restart.
            self.copy.keep(self.yaml)
