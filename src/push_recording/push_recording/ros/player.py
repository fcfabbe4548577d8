"""`player`: publishes a recording, and draws it as `push_server` did. It has no client and no server."""

import math
import time
from functools import partial
from pathlib import Path

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from push_msgs.msg import PushEvent, TrackerStatus
from pydantic import Field
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from push_controller.ros.displays import Displays
from push_core import Estimate, InputError, Scene
from push_core.ros.conversions import estimate_from, pose_from, time_message
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_core.scene.topics import of_object
from push_perception.observer import PoseStream
from push_recording.bags.arrangements import whole_scene
from push_recording.bags.messages import (
    EVENTS,
    FRAMES,
    POSES,
    REPLAYED,
    STATUSES,
    TRUE_POSES,
    own_topics,
    type_of,
    without_object,
)
from push_recording.bags.playback import NAMESPACE, Playback
from push_recording.ros.subscriptions import message_class, qos_of

_TICK_S = 0.02
_SETTLE_S = 2.0  # For discovery before the first message, and for the eye before a loop's next.
_LONGEST_GAP_S = 2.0
_TRACKER_S = 60.0  # Its first frame may compile kernels.
_UNTRACKED_S = 0.3


class PlayerParameters(SceneParameters):
    scene: str = Field("", description="Scene file; empty for the recorded scenes.")
    bag: str = Field("", description="The recording.")
    goal: int = Field(1, ge=1, description="The goal to begin at.")
    rate: float = Field(1.0, gt=0, description="Recorded seconds for each real one.")
    loop: bool = Field(False, description="Begin again at the end.")
    track: bool = Field(False, description="Leave object_pose to a tracker, and wait for it at each frame.")
    await_viewer: bool = Field(False, description="Begin only once markers has a subscriber.")


class Player(PushNode[PlayerParameters]):
    def __init__(self) -> None:
        super().__init__("player", PlayerParameters)
        settings = self.settings
        if not self.get_namespace().endswith(f"/{NAMESPACE}"):
            raise InputError(f"the player's namespace must end in /{NAMESPACE}, away from any live graph")
        self._playback = Playback(Path(settings.bag), settings.goal)
        for flaw in self._playback.flaws:
            self.get_logger().warning(f"the bag is incomplete: {flaw}")
        scene = settings.load_scene() if settings.scene else self._playback.scene
        self._outlets = {}
        for name in REPLAYED.keys() | own_topics(self._playback.scene):
            is_moved = settings.track and without_object(name)[0] in (POSES, STATUSES)
            topic = f"recorded/{name}" if is_moved else name
            self._outlets[name] = self.create_publisher(message_class(type_of(name)), topic, qos_of(name))
        self._clock_outlet = self.create_publisher(Clock, "/clock", 1)
        self._streams = {name: PoseStream(lambda: self._bag_s) for name in scene.prisms}
        self._displays = Displays(self, self._streams)
        self._scene_yaml = ""
        self._show_scene(scene)
        for name in scene.prisms:
            poses = of_object(scene, name, POSES)
            self.create_subscription(PoseWithCovarianceStamped, poses, partial(self._see, name), 10)
        self.create_subscription(TrackerStatus, STATUSES, self._go_on, 10)
        self._begun = False
        self._ticked_s = time.monotonic()
        self._rewind()
        self.create_timer(_TICK_S, self._tick)

    def _rewind(self) -> None:
        self._messages = iter(self._playback)
        self._next = next(self._messages, None)
        self._bag_s = self._next[1] if self._next else 0.0
        self._tracked_s = -math.inf
        self._paused_until_s = time.monotonic() + _SETTLE_S
        for stream in self._streams.values():
            stream.estimates.clear()

    def _has_audience(self) -> bool:
        readers = self.get_subscriptions_info_by_topic(self.resolve_topic_name(FRAMES))
        has_tracker = any(reader.node_name == "tracker" for reader in readers)
        has_viewer = self.count_subscribers("markers") > 0
        return (has_tracker or not self.settings.track) and (has_viewer or not self.settings.await_viewer)

    def _tick(self) -> None:
        now_s = time.monotonic()
        passed_s, self._ticked_s = now_s - self._ticked_s, now_s
        if not self._begun:
            self._begun, self._paused_until_s = self._has_audience(), now_s + _SETTLE_S
        if now_s >= self._paused_until_s:
            if self._next:
                self._play_until(self._bag_s + min(passed_s, 5 * _TICK_S) * self.settings.rate)
            elif self.settings.loop:
                self._rewind()
        self._clock_outlet.publish(Clock(clock=time_message(self._bag_s)))

    def _play_until(self, due_s: float) -> None:
        while self._next:
            name, time_s, data = self._next
            if time_s > due_s:
                self._bag_s = max(due_s, time_s - _LONGEST_GAP_S)
                return
            self._bag_s = max(self._bag_s, time_s)
            self._publish(name, data)
            self._next = next(self._messages, None)
            if name == FRAMES and self.settings.track and self._next:
                self._paused_until_s = time.monotonic() + _TRACKER_S
                return
        self._paused_until_s = time.monotonic() + _SETTLE_S
        self.get_logger().info("the recording has been played to its end")

    def _publish(self, name: str, data: bytes) -> None:
        if name not in self._outlets:  # It is of an object in a later scene.
            return
        self._outlets[name].publish(data)
        topic, owner = without_object(name)
        if name == EVENTS:
            event = deserialize_message(data, PushEvent)
            if not self.settings.scene and event.scene != self._scene_yaml:
                scene = whole_scene(event)
                if scene.prisms.keys() == self._streams.keys():
                    self._show_scene(scene)
                self._scene_yaml = event.scene
            self._displays.show_event(event)
        elif topic == TRUE_POSES and not self.settings.track and self._bag_s - self._tracked_s > _UNTRACKED_S:
            # A run in one process has no tracked pose while the tip moves.
            pose = pose_from(deserialize_message(data, PoseStamped).pose)
            if stream := self._streams.get(owner or next(iter(self._streams))):
                stream.add(Estimate(pose, stamp_s=self._bag_s))

    def _show_scene(self, scene: Scene) -> None:
        self._outlets["scene"].publish(String(data=scene.to_yaml()))
        self._displays.show_scene(scene)

    def _see(self, name: str, message: PoseWithCovarianceStamped) -> None:
        try:
            self._streams[name].add(estimate_from(message))
            self._tracked_s = self._bag_s
        except ValueError as error:
            self.get_logger().warning(f"object_pose: {error}", once=True)

    def _go_on(self, _: TrackerStatus) -> None:
        if self.settings.track and self._next:
            self._paused_until_s = 0.0


def main() -> None:
    run_node(Player)
