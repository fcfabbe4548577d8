"""A bag's messages in the order and form in which they are replayed."""

from collections.abc import Iterator
from pathlib import Path

from push_core import InputError
from push_core.scene.topics import of_object
from push_recording.bags.messages import CAMERA_INFO, FRAMES, REPLAYED, TOPICS, encode
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag

NAMESPACE = "replay"
"""The last part of every replay's namespace, which keeps old poses and scenes from live nodes."""
_LEAD_S = 0.2


class Playback:
    """The messages in the `first_goal`th goal's namespace, from that goal on. Raises `InputError`."""

    def __init__(self, path: Path, first_goal: int = 1) -> None:
        recording = read_recording(path)
        if not 1 <= first_goal <= len(recording.goals):
            raise InputError(f"{path} has goals 1 to {len(recording.goals)}, and no goal {first_goal}")
        self._path = path
        self._first = recording.goals[first_goal - 1]
        self.scene = self._first.scene
        self.flaws = recording.flaws

    def __iter__(self) -> Iterator[tuple[str, float, bytes]]:
        """Each message's topic, its time, and its bytes by this release's definitions.

        `scene` is left out, as every event holds the scene of its time. Each frame follows the latest
        `camera_info`, which a driver may have published only once.
        """
        camera_info = b""
        for topic, time_s, data in Bag(self._path).messages(REPLAYED.keys() - {"scene"}):
            if topic.namespace != self._first.namespace:
                continue
            if topic.name == CAMERA_INFO:
                camera_info = data
            if time_s < self._first.recorded_s - _LEAD_S:
                continue
            if topic.name == FRAMES and camera_info:
                yield CAMERA_INFO, time_s, camera_info
            name = of_object(self.scene, topic.object, topic.name) if topic.object else topic.name
            if not TOPICS[topic.name].startswith("push_msgs/"):
                yield name, time_s, data
            elif (message := topic.decode(data)) is not None:
                yield name, time_s, encode(message)
