"""A simulated graph whose nodes run one by one, so that each can be stopped, frozen or replaced."""

import os
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatusArray
from action_msgs.srv import CancelGoal
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.msg import ObstacleArray, TrackerStatus
from push_msgs.srv import PlaceObject, ReplaceObject
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default, qos_profile_sensor_data
from std_srvs.srv import SetBool, Trigger

from push_arm.arm import Position
from push_bench.faults.cell import HANG_S, NO_RESULT, Cell, SentGoal
from push_bench.faults.processes import Processes
from push_bench.faults.ros.stand_ins import RELAYED, broken_model, marker_source, relay_images
from push_bench.faults.tampering import Feed
from push_bringup.graphs.nodes import with_overrides
from push_bringup.graphs.simulated import SimulatedGraph
from push_controller import PoseGoal
from push_controller.arranging.progress import Arrangement
from push_core import Obstacle, Pose2D, Scene
from push_core.ros.actions import defer
from push_core.ros.conversions import obstacle_message, planar_message, time_from
from push_core.ros.domains import claim_namespace, private_graph
from push_core.ros.spinning import spinning_node
from push_core.scene.topics import of_object
from push_core.waiting import wait_until
from push_recording.bags.messages import FRAMES
from push_sim.ros.truth import TRUE_POSES, TruthListener
from push_tools.ros.client import GoalClient

_CAMERA_HZ, _MARKER_HZ = 10.0, 20.0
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
    "arrange/_action/cancel_goal": CancelGoal,
}


@dataclass
class RecorderReport:
    """The recorder's latest diagnostic, and the most goals that it has said are in its bag."""

    message: str = ""
    goals: int = 0


class FaultGraph(Cell):
    """`truth` follows the first object. `statuses` and `newest_goal` are the latest that were heard."""

    def __init__(self, node: Node, processes: Processes, table: SimulatedGraph, folder: Path) -> None:
        self.scene, self.feed, self.speed = table.load_scene(), Feed(), table.speed
        self.namespace, self.processes, self.bags = node.get_namespace(), processes, folder / "bags"
        self.recorder = RecorderReport()
        self.newest_goal = GoalInfo()
        self.broken_model = partial(broken_model, node)
        self._node, self._folder = node, folder
        self._action = "arrange" if self.scene.objects else "push_to_pose"
        self._specs = {spec.name: spec for spec in replace(table, record=self.bags).nodes()}
        self._clients = GoalClient(node), GoalClient(node)
        self._services = {name: node.create_client(kind, name) for name, kind in _SERVICES.items()}
        self._obstacles = {
            topic: node.create_publisher(ObstacleArray, topic, 1)
            for topic in ("obstacles", "sim_bridge/clutter")
        }
        self._seen_s = dict.fromkeys(self.scene.prisms, 0.0)
        self.statuses = {name: TrackerStatus() for name in self.scene.prisms}
        self._truths = {name: self._follow(name) for name in self.scene.prisms}
        self.truth = truth = next(iter(self._truths.values()))
        statuses = f"{self._action}/_action/status"
        node.create_subscription(
            GoalStatusArray, statuses, self._hear_goals, qos_profile_action_status_default
        )
        if self.scene.marker:
            measure = marker_source(node, self.feed, self.scene.marker.position[2])
            truth.on_pose = lambda time_s: measure(truth.pose, time_s + processes.clock_offset.value)
        else:
            relay_images(node, self.feed)
        self.bags.mkdir()
        for name in self._specs.keys() - {"recorder"}:
            self.start(name)
        for client in self._clients:
            client.await_graph()
        self.await_sight()

    @property
    def poses(self) -> dict[str, Pose2D]:
        return {name: truth.pose for name, truth in self._truths.items()}

    @property
    def tip(self) -> Position:
        return self.truth.tip

    @property
    def moved_s(self) -> float:
        return self.truth.moved_s

    def now_s(self) -> float:
        return time.time()

    def pose_now(self, name: str) -> Pose2D:
        return self._truths[name].pose_now()

    def until(self, condition: Callable[[], object], what: str) -> None:
        if not wait_until(lambda: bool(condition()), HANG_S):
            raise TimeoutError(f"{what} has not come within {HANG_S:g} s")

    def await_frames(self, count: int) -> None:
        self.truth.await_frames(count)

    def await_sight(self) -> None:
        asked_s = time.time()
        if not wait_until(
            lambda: all(asked_s < each < time.time() for each in self._seen_s.values()), HANG_S
        ):
            problems = "; ".join(filter(None, (each.error_msg for each in self.statuses.values())))
            raise TimeoutError(f"not every object was seen within {HANG_S:g} s: {problems}")

    def place(self, name: str, pose: Pose2D) -> None:
        self.call("sim_bridge/place_object", pose=planar_message(pose), name=name)
        self.pose_now(name)

    def send(self, goals: Mapping[str, PoseGoal], rival: bool = False) -> SentGoal:
        """Send a goal as `push send` does. A rival's goal comes from a second client."""
        asked, sent = Arrangement(goals) if self.scene.objects else next(iter(goals.values())), SentGoal()

        def follow() -> None:
            try:
                done = self._clients[rival].send(asked, None, sent.hear, _SERVER_S)
                sent.end(done.error_code.name, done.error_msg, time.time())
            except (TimeoutError, ConnectionError) as error:
                sent.end(NO_RESULT, str(error), time.time())

        threading.Thread(target=follow, daemon=True).start()
        return sent

    def cancel(self, goal: GoalInfo | None = None) -> None:
        """Cancel one goal, or all."""
        only = GoalInfo(goal_id=goal.goal_id) if goal else GoalInfo()
        self.call(f"{self._action}/_action/cancel_goal", goal_info=only)

    def fast_forward(self, is_on: bool) -> None:
        self.call("sim_bridge/fast_forward", data=is_on)

    def dead(self) -> list[str]:
        return self.processes.dead()

    def start(self, name: str, scene: Scene | None = None) -> None:
        """A new simulator has the objects where the last one left them, and a new recorder a new folder.

        `scene` is for this node alone to believe.
        """
        parameters: dict[str, object] = (
            {"bag": str(self.bags / uuid.uuid4().hex)} if name == "recorder" else {}
        )
        if name == "sim_bridge":
            self.truth.forget_tip()
            parameters["frame_rate_hz"] = _MARKER_HZ if self.scene.marker else _CAMERA_HZ
            if objects := self.scene.objects:
                moved = {key: {**dict(objects[key]), "pose": pose} for key, pose in self.poses.items()}
                scene = self.scene.replace(objects=moved)
            else:
                parameters |= {f"start_{axis}": value for axis, value in self.truth.pose._asdict().items()}
        if scene:
            parameters["scene"] = str(_saved(scene, self._folder / f"{name}.yaml"))
        (spec,) = with_overrides([self._specs[name]], {name: parameters})
        self.processes.start(spec, [f"{FRAMES}:={RELAYED}"] if name == "tracker" else [])

    def replace_object(self, stand_in: Obstacle) -> None:
        self.call("sim_bridge/replace_object", stand_in=obstacle_message(stand_in))

    def set_obstacles(self, obstacles: Sequence[Obstacle], is_listed: bool = True) -> None:
        """Those that are not listed only stand on the simulator's table."""
        publisher = self._obstacles["obstacles" if is_listed else "sim_bridge/clutter"]
        self.until(publisher.get_subscription_count, "a listener to the obstacles")
        publisher.publish(ObstacleArray(obstacles=list(map(obstacle_message, obstacles))))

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

    def call(self, service: str, **fields: Any) -> None:
        """Call a service until it answers, since a server that is starting can lose a request."""
        client = self._services[service]

        def is_answered() -> bool:
            answer = client.call_async(_SERVICES[service].Request(**fields))
            return wait_until(answer.done, _ASK_AGAIN_S)

        self.until(lambda: client.service_is_ready() and is_answered(), f"an answer from {service}")

    def _follow(self, name: str) -> TruthListener:
        """Listen to where an object is seen, and to where it truly is."""
        topic, offset = partial(of_object, self.scene, name), self.processes.clock_offset

        def see(pose: PoseWithCovarianceStamped) -> None:
            self._seen_s[name] = time_from(pose.header.stamp) - offset.value

        node = self._node
        node.create_subscription(
            PoseWithCovarianceStamped, topic("object_pose"), see, qos_profile_sensor_data
        )
        note = partial(self.statuses.__setitem__, name)
        node.create_subscription(TrackerStatus, topic("tracker_status"), note, qos_profile_sensor_data)
        truth = TruthListener(node, offset_s=lambda: offset.value, poses=topic(TRUE_POSES))
        truth.pose = self.scene.stated_poses.get(name, truth.pose)
        return truth

    def _hear_goals(self, goals: GoalStatusArray) -> None:
        known = [self.newest_goal, *(each.goal_info for each in goals.status_list)]
        self.newest_goal = max(known, key=lambda each: time_from(each.stamp))

    def _hear_recorder(self, reports: DiagnosticArray) -> None:
        for status in reports.status:
            if status.name.endswith("recorder: bag"):
                self.recorder.message = status.message
                self.recorder.goals = max(self.recorder.goals, int(status.values[0].value))


def _saved(scene: Scene, path: Path) -> Path:
    path.write_text(scene.to_yaml(), encoding="utf-8")
    return path


@contextmanager
def running_graph(log: Path, scene: Scene, table: SimulatedGraph) -> Iterator[FaultGraph]:
    """Start a graph in a domain of its own. The nodes' output is added to `log`."""
    namespace, environment = private_graph()
    os.environ.update(environment)
    with (
        claim_namespace(namespace),
        tempfile.TemporaryDirectory() as folder,
        closing(Processes(namespace, log.resolve())) as processes,
        spinning_node(namespace) as node,
    ):
        table = replace(table, scene=_saved(scene, Path(folder, "scene.yaml")))
        yield FaultGraph(node, processes, table, Path(folder))
