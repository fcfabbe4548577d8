"""The one bag writer: rosbag2 in MCAP, written so that a killed process loses no finished push."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import zstandard
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from push_controller import Phase
from push_core import ErrorCode, InputError
from push_recording.bags.messages import (
    EVENTS,
    FRAMES,
    LATCHED,
    SAME_STAMP_S,
    TOPICS,
    decode,
    seconds,
    stamp_of,
    typestore,
)

_HELD_FRAMES = 64
_FRAMES_OF_A_FAULT = 6
_SIGHT_FAULTS = (ErrorCode.OBJECT_LOST, ErrorCode.CAMERA_FAULT)


def _qos(durability: QosDurability) -> Qos:
    unset = QosTime(0, 0)
    delivery = (QosHistory.KEEP_LAST, 100, QosReliability.RELIABLE, durability)
    return Qos(*delivery, unset, unset, QosLiveliness.AUTOMATIC, unset, False)


class BagWriter:
    """Writes the serialised messages of `TOPICS` into a new folder, from any thread.

    Unless `all_frames` is set, a depth frame is kept only if an event names it or sight was just lost.
    `results` counts the goals whose end is in the file. Once a write has failed, as on a full disk, the
    file is left as it is, `failure` says so, and every later call raises `OSError`.
    """

    def __init__(self, folder: Path, namespace: str = "", all_frames: bool = False) -> None:
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
        if folder.exists():
            raise InputError(f"{folder} exists, and a recording never overwrites; choose another name")
        self.results = 0
        self.failure = ""
        self._folder = folder
        self._namespace = namespace.strip("/")
        self._all_frames = all_frames
        self._connections: dict[str, Connection] = {}
        self._held: deque[tuple[float, bytes]] = deque(maxlen=_HELD_FRAMES)
        self._named_s: list[float] = []
        self._lock = threading.Lock()
        self._bag = Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP)
        self._bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._bag.open()
        storage: Any = self._bag.storage  # rosbags writes no checksum, so damage could pass for data.
        storage.compressor = zstandard.ZstdCompressor(write_checksum=True).compress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, passing: object, *_: object) -> None:
        if not (passing and self.failure):  # A full disk must not hide a fault of the arm.
            self.close()

    def write(self, name: str, time_s: float, data: bytes) -> None:
        """Once this returns for an event, the event and all before it are in the file."""
        with self._writing():
            if self._bag.storage is None:
                return
            if name == FRAMES and not (self._all_frames or self._is_named(data)):
                self._held.append((time_s, data))
                return
            if name != EVENTS:
                self._store(name, time_s, data)
                return
            event = decode(TOPICS[EVENTS], data)
            self._keep_frames_of(event)
            self._store(name, time_s, data)
            self._flush()
            self.results += event.phase == Phase.DONE

    def close(self) -> None:
        with self._writing():
            if self._bag.storage is None:
                return
            self._bag.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Anything written after half a record would be unreadable, even if there were room again."""
        with self._lock:
            if self.failure:
                raise OSError(self.failure)
            try:
                yield
            except OSError as error:
                self.failure = (
                    f"the recording in {self._folder} has stopped: {error.strerror or error}. It keeps what "
                    f"was written, with {self.results} finished goals; make room, and record to a new folder"
                )
                if storage := self._bag.storage:
                    with suppress(OSError):
                        storage.abort()
                raise OSError(self.failure) from None

    def _is_named(self, frame: bytes) -> bool:
        taken_s = stamp_of(frame)
        return any(abs(taken_s - stamp_s) < SAME_STAMP_S for stamp_s in self._named_s)

    def _keep_frames_of(self, event: Any) -> None:
        """Frames get chunks of their own, which a reader of the other topics never has to unpack."""
        self._named_s = [seconds(stamp) for stamp in event.frame_stamps]
        evidence = _FRAMES_OF_A_FAULT if event.error_code in _SIGHT_FAULTS else 0
        held = list(self._held)
        self._held.clear()
        self._flush()
        for index, (time_s, frame) in enumerate(held):
            if index >= len(held) - evidence or self._is_named(frame):
                self._store(FRAMES, time_s, frame)
            else:
                self._held.append((time_s, frame))
        self._flush()

    def _store(self, name: str, time_s: float, data: bytes) -> None:
        if name not in self._connections:
            durability = QosDurability.TRANSIENT_LOCAL if name in LATCHED else QosDurability.VOLATILE
            self._connections[name] = self._bag.add_connection(
                f"/{self._namespace}/{name}" if self._namespace else f"/{name}",
                TOPICS[name],
                typestore=typestore(),
                offered_qos_profiles=[_qos(durability)],
            )
        self._bag.write(self._connections[name], round(time_s * 1e9), data)

    def _flush(self) -> None:
        """rosbags would otherwise hold up to a megabyte in memory, which is hundreds of pushes."""
        storage: Any = self._bag.storage
        if storage.chunk.msgs:
            storage.close_chunk()
        storage.bio.flush()
