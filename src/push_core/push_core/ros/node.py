"""What every node shares: checked parameters, one spinning thread, and an exit that stops motion first."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import rclpy
import yaml
from push_msgs.msg import ObstacleArray
from pydantic import BaseModel, ConfigDict, Field, model_validator
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.action import ActionServer
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer
from std_msgs.msg import String

from push_core import InputError, Obstacle, PushError, Scene
from push_core.files.documents import parse_yaml
from push_core.ros.conversions import obstacle_from

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
UNLISTED = "unlisted"
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_SIGNAL_CHECK_S = 0.1
_WIND_DOWN_S = 4.0


class Parameters(BaseModel):
    """A node's parameters. A subclass declares each with its default, range and description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_others(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`shared_parameters` names those that a launch gave to every node. This one may lack them."""
        shared = {*given.get("shared_parameters", "").split(","), "shared_parameters"}
        others = {key for key in given if {key, key.partition(".")[0]} & shared} - cls.model_fields.keys()
        return {key: value for key, value in given.items() if key not in others}


class SceneParameters(Parameters):
    scene: str = Field("", description="Scene file; empty for the packaged example.")

    def load_scene(self) -> Scene:
        return Scene.load(self.scene) if self.scene else Scene.example()


Settings = TypeVar("Settings", bound=Parameters)


def now_s(node: Node) -> float:
    """By the clock that stamps messages."""
    return node.get_clock().now().nanoseconds * 1e-9


def offered_reliability(node: Node, topic: str) -> ReliabilityPolicy | None:
    """The most that all of a topic's publishers allow, or None while it has none."""
    publishers = node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
    offered, lossy = {each.qos_profile.reliability for each in publishers}, ReliabilityPolicy.BEST_EFFORT
    return (lossy if lossy in offered else ReliabilityPolicy.RELIABLE) if offered else None


def offered_qos(node: Node, topic: str, depth: int) -> QoSProfile | None:
    """As reliable as a topic's publishers allow, and latched if they all are. None while it has none."""
    if (reliability := offered_reliability(node, topic)) is None:
        return None
    publishers = node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
    is_latched = all(each.qos_profile.durability == LATCHED.durability for each in publishers)
    durability = LATCHED.durability if is_latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, reliability=reliability, durability=durability)


class PushNode(Node, Generic[Settings]):
    """A node whose parameters are the fields of `settings`. All but the `writable` ones are read-only."""

    writable: tuple[str, ...] = ()

    def __init__(self, name: str, parameters: type[Settings]) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        # MoveIt's chatter is silenced through the root logger, which this one would otherwise follow.
        self.get_logger().set_level(self.get_logger().get_effective_level())
        given = {
            key: self.get_parameter(key).value
            for key in self.get_parameters_by_prefix("")
            if not key.startswith(_ROS_PARAMETERS)
        }
        self.settings = parse_yaml(parameters, yaml.safe_dump(given), f"parameters of {name}")
        for key, value in self.settings:
            if key in given:
                self.undeclare_parameter(key)
            description = parameters.model_fields[key].description
            about = ParameterDescriptor(description=description, read_only=key not in self.writable)
            self.declare_parameter(key, value, about, ignore_override=True)

    def create_timer(self, *arguments: Any, **options: Any) -> Timer:
        """On the steady clock: one on the node's would stand still for as long as that was set back."""
        options.setdefault("clock", Clock(clock_type=ClockType.STEADY_TIME))
        return super().create_timer(*arguments, **options)

    def now_s(self) -> float:
        return now_s(self)

    def follow_scene(self, on_scene: Callable[[Scene], None]) -> None:
        """Hear the live scene that `push_server` latches, now and whenever it changes."""

        def read(message: String) -> None:
            try:
                on_scene(Scene.parse(message.data))
            except InputError as error:
                self.get_logger().error(f"ignoring the live {error}")

        self.create_subscription(String, "scene", read, LATCHED)

    def follow_unlisted(self, on_change: Callable[[tuple[Obstacle, ...]], None]) -> None:
        """Hear what the tracker sees on the table beside the scene's things, now and whenever it changes."""

        def read(message: ObstacleArray) -> None:
            try:
                on_change(tuple(map(obstacle_from, message.obstacles)))
            except ValueError as error:
                self.get_logger().error(f"ignoring a message on {UNLISTED}: {error}")

        self.create_subscription(ObstacleArray, UNLISTED, read, LATCHED)

    def wind_down(self) -> bool:
        """Stop all work, and say whether it has ended. Called again and again before the node exits."""
        return True


def start_ros(arguments: list[str] | None = None) -> None:
    """With no signal handlers of rclpy's, which would cut a node off before it could cancel."""
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fastdds.xml")))
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def run_node(make_node: Callable[[], PushNode[Any]]) -> None:
    """Spin a node until SIGINT or SIGTERM."""
    gc.freeze()  # Searching the libraries for garbage would pause the node, and hold up its exit.
    start_ros()
    try:
        node = make_node()
    except (InputError, PushError) as error:
        rclpy.shutdown()
        sys.exit(str(error))
    gc.freeze()  # So would searching all that the node has loaded and compiled since.
    signals = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not signals:
            executor.spin_once(_SIGNAL_CHECK_S)
    finally:
        deadline_s = time.monotonic() + _WIND_DOWN_S
        while not node.wind_down() and time.monotonic() < deadline_s:
            executor.spin_once(_SIGNAL_CHECK_S)
        for server in [each for each in node.waitables if isinstance(each, ActionServer)]:
            server.destroy()  # The node would leave it listed, as a twin of the next to be started.
        node.destroy_node()
        rclpy.shutdown()
