"""The one bag writer: rosbag2 in MCAP, written so that a killed process loses no finished push."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from push_arm.topics import ROBOT_MODE
from push_controller import Phase
from push_core import ErrorCode, InputError
from push_recording.bags.messages import EVENTS, FRAMES, GAPS, SAME_STAMP_S, TOPICS, decode, seconds, stamp_of
from push_recording.bags.rosbag2 import Rosbag2Folder

_HELD_FRAMES = 64
_FRAMES_OF_A_FAULT = 6
_SIGHT_FAULTS = (ErrorCode.OBJECT_LOST, ErrorCode.CAMERA_FAULT)


class BagWriter:
    """Writes the serialised messages of `TOPICS` into a new folder, from any thread.

    Unless `all_frames` is set, a depth frame is kept only if an event names it or sight was just lost.
    `results` counts the goals whose end is in the file. Once a write has failed, as on a full disk, the
    file is left as it is, `failure` says so, and every later call raises `OSError`.
    """

    def __init__(self, folder: Path, namespace: str = "", all_frames: bool = False) -> None:
        if folder.is_file() or any(folder.glob("*")):
            raise InputError(f"{folder} exists, and a recording never overwrites; choose another name")
        self.results = 0
        self.failure = ""
        self._folder = folder
        self._all_frames = all_frames
        self._held: deque[tuple[float, bytes]] = deque(maxlen=_HELD_FRAMES)
        self._named_s: list[float] = []
        self._lock = threading.Lock()
        self._bag = Rosbag2Folder(folder, namespace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception: object, *_: object) -> None:
        if not (exception and self.failure):  # A full disk must not hide a fault of the arm.
            self.close()

    def write(self, name: str, time_s: float, data: bytes) -> None:
        """Add a message. An event, a gap or a mode is flushed to the file, with all that came before it."""
        with self._writing():
            if self._bag.file.closed:
                return
            if name == FRAMES and not (self._all_frames or self._is_named(data)):
                self._held.append((time_s, data))
                return
            if name != EVENTS or (event := decode(TOPICS[EVENTS], data)) is None:
                self._bag.write(name, time_s, data)
                if name in (GAPS, ROBOT_MODE):
                    self._bag.flush()
                return
            self._keep_frames_of(event)
            self._bag.write(name, time_s, data)
            self._bag.flush()
            self.results += event.phase == Phase.DONE

    def close(self) -> None:
        with self._writing():
            if not self._bag.file.closed:
                self._bag.finish()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Stop for good at the first failure, because nothing after half a record could be read."""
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
                with suppress(OSError):
                    self._bag.file.close()
                raise OSError(self.failure) from None

    def _is_named(self, frame: bytes) -> bool:
        taken_s = stamp_of(frame)
        return any(abs(taken_s - stamp_s) < SAME_STAMP_S for stamp_s in self._named_s)

    def _keep_frames_of(self, event: Any) -> None:
        """Write the frames that an event needs, in a chunk that readers of other topics can skip."""
        self._named_s = [seconds(stamp) for stamp in event.frame_stamps]
        evidence = _FRAMES_OF_A_FAULT if event.error_code in _SIGHT_FAULTS else 0
        held = list(self._held)
        self._held.clear()
        self._bag.flush()
        for index, (time_s, frame) in enumerate(held):
            if index >= len(held) - evidence or self._is_named(frame):
                self._bag.write(FRAMES, time_s, frame)
            else:
                self._held.append((time_s, frame))
        self._bag.flush()
