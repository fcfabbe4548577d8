"""A simulated graph whose nodes run one by one, so that each can be stopped, frozen or replaced."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from action_msgs.srv import CancelGoal
from diagnostic_msgs.msg import DiagnosticArray
from push_msgs.msg import ObstacleArray, TrackerStatus
from push_msgs.srv import PlaceObject, ReplaceObject
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import SetBool, Trigger

from push_bench.faults.processes import Processes
from push_bench.faults.ros.stand_ins import RELAYED, Relay, broken_model
from push_bench.faults.sent_goal import SentGoal
from push_bringup.graphs.nodes import Overrides, with_overrides
from push_bringup.graphs.simulated import SimulatedGraph
from push_controller import PoseGoal
from push_core import ErrorCode, Obstacle, Pose2D
from push_core.ros.actions import defer
from push_core.ros.conversions import obstacle_message, planar_message, time_from
from push_core.ros.domains import private_graph
from push_core.ros.spinning import spinning_node
from push_core.waiting import wait_until
from push_recording.bags.messages import FRAMES
from push_sim.ros.truth import TruthListener
from push_tools.ros.client import GoalClient

_FRAME_RATE_HZ = 10.0
_HANG_S = 90.0
_SERVER_S = 15.0
_ASK_AGAIN_S = 2.0
_SERVICES = {
    "sim_bridge/place_object": PlaceObject,
    "sim_bridge/remove_object": Trigger,
    "sim_bridge/replace_object": ReplaceObject,
    "sim_bridge/stick_object": Trigger,
    "sim_bridge/cover_camera": SetBool,
    "sim_bridge/fast_forward": SetBool,
    "push_to_pose/_action/cancel_goal": CancelGoal,
}


@dataclass
class RecorderReport:
    """The recorder's latest diagnostic, and the most goals that it has said are in its bag."""

    message: str = ""
    goals: int = 0


class FaultGraph:
    """Every wait raises `TimeoutError` after a time far longer than any of the graph's own."""

    def __init__(self, node: Node, processes: Processes, table: SimulatedGraph, bags: Path) -> None:
        self.processes = processes
        self.bags = bags
        self.speed = table.speed
        self.scene = table.load_scene()
        self.truth = TruthListener(node, offset_s=lambda: processes.clock_offset.value)
        self.relay = Relay(node)
        self.recorder = RecorderReport()
        self.broken_model = partial(broken_model, node)
        self._node = node
        self._specs = {spec.name: spec for spec in replace(table, record=bags).nodes()}
        self._clients = GoalClient(node), GoalClient(node)
        self._services = {name: node.create_client(kind, name) for name, kind in _SERVICES.items()}
        self._obstacles = node.create_publisher(ObstacleArray, "obstacles", 1)
        self._seen_s = 0.0
        node.create_subscription(TrackerStatus, "tracker_status", self._hear_tracker, qos_profile_sensor_data)
        for name in self._specs.keys() - {"recorder"}:
            self.start(name)
        for client in self._clients:
            client.await_graph()

    def start(self, name: str) -> None:
        """A new simulator has the object where the last one left it, and a new recorder a new folder."""
        start = {f"start_{axis}": value for axis, value in self.truth.pose._asdict().items()}
        parameters: Overrides = {
            "sim_bridge": {**start, "frame_rate_hz": _FRAME_RATE_HZ},
            "recorder": {"bag": str(self.bags / uuid.uuid4().hex)},
        }
        if name == "sim_bridge":
            self.truth.forget_tip()
        (spec,) = with_overrides([self._specs[name]], {name: parameters.get(name, {})})
        self.processes.start(spec, [f"{FRAMES}:={RELAYED}"] if name == "tracker" else [])

    def until(self, condition: Callable[[], object], what: str) -> None:
        if not wait_until(lambda: bool(condition()), _HANG_S):
            raise TimeoutError(f"{what} has not come within {_HANG_S:g} s")

    def await_sight(self) -> None:
        """Wait until the tracker has seen the object in a frame newer than this call."""
        asked_s = time.time()
        self.until(lambda: asked_s < self._seen_s < time.time(), "a sighting")
        self.truth.await_frames(1)

    def send(self, goal: PoseGoal, rival: bool = False) -> SentGoal:
        """Send a goal as `push send` does. A rival's goal comes from a second client."""
        return SentGoal(partial(self._clients[rival].send, goal, None, wait_s=_SERVER_S))

    def await_end(self, goal: SentGoal) -> SentGoal:
        self.until(lambda: goal.ending, "the goal's end")
        return goal

    def place(self, pose: Pose2D) -> None:
        self.call("sim_bridge/place_object", pose=planar_message(pose))
        self.truth.pose_now()

    def replace_object(self, stand_in: Obstacle) -> None:
        self.call("sim_bridge/replace_object", stand_in=obstacle_message(stand_in))

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        self._obstacles.publish(ObstacleArray(obstacles=list(map(obstacle_message, obstacles))))

    @contextmanager
    def recording(self) -> Iterator[RecorderReport]:
        """Run a recorder, with `bags` emptied first."""
        node, self.recorder = self._node, RecorderReport()
        for bag in self.bags.iterdir():
            shutil.rmtree(bag)
        reports = node.create_subscription(DiagnosticArray, "/diagnostics", self._hear_recorder, 10)
        self.start("recorder")
        self.until(lambda: self.recorder.message, "the recorder's first report")
        yield self.recorder
        self.processes.stop("recorder")
        defer(node, node.destroy_subscription, reports)

    def call(self, name: str, **fields: Any) -> None:
        """Call a service until it answers, since a server that is starting can lose a request."""
        client = self._services[name]

        def is_answered() -> bool:
            answer = client.call_async(_SERVICES[name].Request(**fields))
            return wait_until(answer.done, _ASK_AGAIN_S)

        self.until(lambda: client.service_is_ready() and is_answered(), f"an answer from {name}")

    def _hear_tracker(self, status: TrackerStatus) -> None:
        if status.error_code == ErrorCode.NONE:
            self._seen_s = time_from(status.header.stamp) - self.processes.clock_offset.value

    def _hear_recorder(self, reports: DiagnosticArray) -> None:
        for status in reports.status:
            if status.name.endswith("recorder: bag"):
                self.recorder.message = status.message
                self.recorder.goals = max(self.recorder.goals, int(status.values[0].value))


@contextmanager
def running_graph(log: Path, table: SimulatedGraph) -> Iterator[FaultGraph]:
    """Start a graph in a domain of its own. The nodes' output is added to `log`."""
    namespace, environment = private_graph()
    os.environ.update(environment)
    with (
        tempfile.TemporaryDirectory() as bags,
        closing(Processes(namespace, log.resolve())) as processes,
        spinning_node(namespace) as node,
    ):
        yield FaultGraph(node, processes, table, Path(bags))
