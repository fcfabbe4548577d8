"""The recorder on a graph: what it keeps, and that it loses nothing unnoticed."""

import signal
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from push_arm.topics import COMMANDED_TRAJECTORY, CONTACT_FORCE, EXTERNAL_FORCE, ROBOT_MODE
from push_core.processes import Child
from push_core.waiting import wait_until
from push_recording.bags import messages as topics
from push_recording.bags.gaps import MAX_STALL_S, GapDetector
from push_recording.bags.messages import EVENTS, TOPICS, build, encode
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag

RELEASED = Path(__file__).with_name("released") / "0.2.0/bag"
DEADLINE_S = 120


def test_a_stall_is_a_gap_and_a_busy_moment_is_not():
    gaps, times_s = [], iter([0.0, 0.05, 1.9, 4.4, 4.45, 34.45])
    detector = GapDetector(gaps.append, lambda: next(times_s))
    for _ in range(5):
        detector.note_running()
    assert gaps == ["the recorder stood still for 2.5 s", "the recorder stood still for 30.0 s"]


@pytest.mark.parametrize(
    ("numbers", "lost"),
    [([7, 8, 9], []), ([7, 8, 12, 13], [3]), ([7, 8, 1, 2], []), ([7, 8, 3], [2]), ([None, None], [])],
)
def test_events_that_never_arrive_are_a_gap_and_a_restarted_server_is_not(numbers, lost):
    gaps = []
    detector = GapDetector(gaps.append)
    for number in numbers:
        detector.note_event(number)
    assert [int(gap.split()[0]) for gap in gaps] == lost


class Graph(ExitStack):
    """A recorder in a process of its own, and publishers of what it records."""

    def __init__(self, namespace, folder):
        from push_core.ros.spinning import spinning_node

        super().__init__()
        self.folder, self.goals = folder, 0
        self.node = self.enter_context(spinning_node(namespace))
        self.events = self.publisher(EVENTS, depth=20)
        program = [sys.executable, "-c", "from push_recording.ros.recorder import main; main()"]
        self.recorder = Child([*program, "--ros-args", "-r", f"__ns:=/{namespace}", "-p", f"bag:={folder}"])
        self.callback(self.recorder.stop, DEADLINE_S)

    def publisher(self, name, topic=None, depth=1000):
        from push_recording.ros.subscriptions import message_class, qos_of

        qos = qos_of(name)
        qos.depth = depth
        return self.node.create_publisher(message_class(TOPICS[name]), topic or name, qos)

    def until(self, condition):
        assert wait_until(lambda: self.recorder.has_exited() or condition(), DEADLINE_S)
        assert not self.recorder.has_exited()

    def publish_goal(self):
        self.goals += 1
        goal_id = build("unique_identifier_msgs/msg/UUID", uuid=[self.goals] * 16)
        for topic, _, data in Bag(RELEASED).messages([EVENTS]):
            self.events.publish(encode(replace(topic.decode(data), goal_id=goal_id)))

    def last_result(self):
        """The number of the last goal whose result is in the file."""
        events = [topic.decode(data) for topic, _, data in Bag(self.folder).messages([EVENTS])]
        return max((event.goal_id.uuid[0] for event in events if event.phase == "done"), default=0)

    def record_goal(self):
        def has_gone_through():
            self.publish_goal()
            return wait_until(lambda: self.last_result() == self.goals, 5)

        self.until(self.events.get_subscription_count)
        self.until(lambda: any(self.folder.glob("*.mcap")))
        self.until(has_gone_through)


@pytest.fixture
def graph(namespace, tmp_path):
    with Graph(namespace, tmp_path / "bag") as graph:
        yield graph


def test_a_frozen_recorder_goes_on_and_marks_the_gap(graph):
    graph.record_goal()
    graph.recorder.send_signal(signal.SIGSTOP)
    for _ in range(40):  # More than the publisher's history holds.
        graph.publish_goal()
    time.sleep(MAX_STALL_S)
    graph.recorder.send_signal(signal.SIGCONT)
    graph.record_goal()
    graph.recorder.stop(DEADLINE_S)
    recording = read_recording(graph.folder)
    assert graph.recorder.returncode == 1
    assert "the recorder stood still for" in recording.warning
    assert len(recording.goals) == graph.goals or "never reached the recorder" in recording.warning
    assert bytes.fromhex(recording.goals[-1].id)[0] == graph.goals


def test_an_empty_frame_is_not_recorded_and_later_ones_are(namespace, tmp_path):
    from sensor_msgs.msg import Image

    from push_core.ros.spinning import spinning_node
    from push_recording.bags.writer import BagWriter
    from push_recording.ros.subscriptions import Subscriptions

    def readers():
        return [each for each in node.subscriptions if each.msg_type is Image]

    def has_a_frame():
        return any(each.args[0] == topics.FRAMES for each in written.write.call_args_list)

    with BagWriter(tmp_path, all_frames=True) as bag, spinning_node(namespace) as node:
        frames = node.create_publisher(Image, topics.FRAMES, 2)
        written = Mock(wraps=bag)
        Subscriptions(node, written)
        assert wait_until(readers, DEADLINE_S)
        first = readers()
        assert wait_until(lambda: frames.publish(b"") or readers() not in (first, []), DEADLINE_S)
        assert wait_until(lambda: frames.publish(Image(width=2)) or has_a_frame(), DEADLINE_S)
    assert {topic.decode(data).width for topic, _, data in Bag(tmp_path).messages([topics.FRAMES])} == {2}


def test_a_killed_recorder_leaves_its_goals_in_a_bag_that_is_not_complete(graph):
    graph.record_goal()
    graph.recorder.kill()
    graph.publish_goal()
    recording = read_recording(graph.folder)
    flaws = [each for each in recording.flaws if "stood still" not in each]  # As on a busy machine.
    assert (recording.goals[-1].is_whole, flaws) == (True, ["bag.mcap is cut short or damaged"])


def test_the_arm_and_what_was_latched_before_are_recorded(graph):
    from sensor_msgs.msg import CameraInfo

    from push_core.ros.node import LATCHED

    arm = [
        COMMANDED_TRAJECTORY,
        CONTACT_FORCE,
        EXTERNAL_FORCE,
        topics.DRIVER_STATUS,
        topics.DRIVER_JOINTS,
    ]
    latched = [ROBOT_MODE, topics.ARM_STATUS]
    publishers = {name: graph.publisher(name) for name in arm + latched}
    if find_spec("tf2_msgs"):
        publishers |= {name: graph.publisher(name, f"/{name}") for name in topics.TRANSFORMS}
        latched.append("tf_static")
    lens = graph.node.create_publisher(CameraInfo, topics.CAMERA_INFO, LATCHED)
    lens.publish(CameraInfo())
    for name in latched:
        publishers[name].publish(encode(build(TOPICS[name])))
    graph.until(lens.get_subscription_count)
    graph.until(lambda: all(each.get_subscription_count() for each in publishers.values()))
    for name in publishers.keys() - latched:
        publishers[name].publish(encode(build(TOPICS[name])))
    assert all(each.wait_for_all_acked() for each in [lens, *publishers.values()])
    graph.record_goal()
    graph.recorder.stop(DEADLINE_S)

    about = yaml.safe_load((graph.folder / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
    stored = [each["topic_metadata"] for each in about["topics_with_message_count"]]
    prefix = f"{graph.node.get_namespace()}/"
    offers = {each["name"].removeprefix(prefix): each["offered_qos_profiles"][0] for each in stored}
    assert offers.keys() == {EVENTS, "scene", topics.CAMERA_INFO, *publishers}
    assert {name for name in offers if offers[name]["durability"] == "transient_local"} == {"scene", *latched}
