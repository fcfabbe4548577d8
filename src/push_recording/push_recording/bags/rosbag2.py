"""A rosbag2 folder, written with the mcap package.

The writer in rosbags has no public way to flush, and writes no checksums.
"""

from collections import Counter
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer

from push_core.files.documents import write_whole
from push_recording.bags.messages import LATCHED, type_of, typestore


class Rosbag2Folder:
    """Writes messages of `TOPICS` into one MCAP file, and `metadata.yaml` when it is finished."""

    def __init__(self, folder: Path, namespace: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{folder.resolve().name}.mcap"
        self._prefix = f"/{namespace.strip('/')}".rstrip("/")
        self.file = self._path.open("xb")
        self._writer = Writer(self.file)
        self._writer.start("ros2")
        self._channels: dict[str, int] = {}
        self._counts: Counter[str] = Counter()
        self._first_ns, self._last_ns = 2**63 - 1, 0

    def write(self, name: str, time_s: float, data: bytes) -> None:
        if name not in self._channels:
            definition, _ = typestore().generate_msgdef(type_of(name), ros_version=2)
            schema = self._writer.register_schema(type_of(name), "ros2msg", definition.encode())
            offer = {"offered_qos_profiles": yaml.safe_dump([_qos(name)])}
            self._channels[name] = self._writer.register_channel(
                f"{self._prefix}/{name}", "cdr", schema, offer
            )
        time_ns = round(time_s * 1e9)
        self._writer.add_message(self._channels[name], time_ns, data, time_ns)
        self._counts[name] += 1
        self._first_ns, self._last_ns = min(self._first_ns, time_ns), max(self._last_ns, time_ns)

    def flush(self) -> None:
        """End the chunk, and hand it to the operating system."""
        self._writer.flush()

    def finish(self) -> None:
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first_ns},
            "duration": {"nanoseconds": max(self._last_ns - self._first_ns, 0)},
            "message_count": self._counts.total(),
        }
        about = {
            "version": 9,
            "ros_distro": "jazzy",
            "storage_identifier": "mcap",
            "compression_format": "",
            "compression_mode": "",
            "custom_data": None,
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **deepcopy(span)}],
            "topics_with_message_count": [self._describe(name) for name in self._channels],
            **span,
        }
        self._writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(about)})
        self._writer.finish()
        self.file.close()
        write_whole(
            self._path.with_name("metadata.yaml"),
            yaml.safe_dump({"rosbag2_bagfile_information": about}).encode(),
        )

    def _describe(self, name: str) -> dict[str, Any]:
        topic = {
            "name": f"{self._prefix}/{name}",
            "type": type_of(name),
            "type_description_hash": typestore().hash_rihs01(type_of(name)),
            "serialization_format": "cdr",
            "offered_qos_profiles": [_qos(name)],
        }
        return {"topic_metadata": topic, "message_count": self._counts[name]}


def _qos(name: str) -> dict[str, Any]:
    """How `ros2 bag play` offers a topic."""
    return {
        "history": "keep_last",
        "depth": 100,
        "reliability": "reliable",
        "durability": "transient_local" if name in LATCHED else "volatile",
        "liveliness": "automatic",
        "avoid_ros_namespace_conventions": False,
        **{limit: {"sec": 0, "nsec": 0} for limit in ("deadline", "lifespan", "liveliness_lease_duration")},
    }
