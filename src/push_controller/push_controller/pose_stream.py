"""Observing the object through a stream of poses that another thread delivers."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from push_core import ErrorCode, Estimate, PushError
from push_core.pose import pose_errors
from push_core.waiting import Interrupt, wait_until

_KEPT_FRAMES = 64
_CLOCK_SLACK_S = 0.05
_REST_M = 0.0001
_REST_RAD = 0.001


class Fuser(Protocol):
    def add(self, estimate: Estimate) -> Estimate | None:
        """The object's pose once the estimates so far show it at rest."""


class AtRest:
    """For exact poses, which need no fusing: the second of two in a row that agree."""

    def __init__(self) -> None:
        self._last: Estimate | None = None

    def add(self, estimate: Estimate) -> Estimate | None:
        last, self._last = self._last, estimate
        if last is None:
            return None
        distance_m, angle_rad = pose_errors(last.pose, estimate.pose)
        return estimate if distance_m < _REST_M and angle_rad < _REST_RAD else None


class PoseStream:
    """The tracker's latest word. `clock` is the one that stamps frames; the `_s` fields are monotonic."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.estimates: deque[Estimate] = deque(maxlen=_KEPT_FRAMES)
        self.seen_s = self.heard_s = time.monotonic()
        self.problem: PushError | None = None

    def add(self, estimate: Estimate) -> None:
        if (ahead_s := estimate.stamp_s - self.clock()) > _CLOCK_SLACK_S:
            message = f"frames are stamped {ahead_s:.2f} s in the future; synchronise the machines' clocks"
            self.report(PushError(ErrorCode.CAMERA_FAULT, message))
        else:
            self.estimates.append(estimate)
            self.seen_s = self.heard_s = time.monotonic()
            self.problem = None

    def report(self, problem: PushError) -> None:
        """Note a frame that gave no pose."""
        self.problem, self.heard_s = problem, time.monotonic()


@dataclass(frozen=True)
class Patience:
    """How long the object may be unseen, the tracker silent, and one look take."""

    unseen_s: float
    silent_s: float
    look_s: float


class StreamObserver:
    """The `Observer` of one goal. `frame_stamps_s` are the frames offered to the latest look's fuser."""

    def __init__(
        self, stream: PoseStream, fuser: Callable[[float], Fuser], patience: Patience, interrupt: Interrupt
    ) -> None:
        self.frame_stamps_s: list[float] = []
        self._stream = stream
        self._fuser = fuser
        self._patience = patience
        self._interrupt = interrupt
        self._started_s = time.monotonic()

    def check(self) -> None:
        """An `Interrupt` that also ends the goal when sight is lost, be it in the middle of a push."""
        self._interrupt()
        stream, patience, now_s = self._stream, self._patience, time.monotonic()
        if (problem := stream.problem) and now_s - max(stream.seen_s, self._started_s) > patience.unseen_s:
            raise PushError(problem.code, problem.message)
        if now_s - max(stream.heard_s, self._started_s) > patience.silent_s:
            raise PushError(
                ErrorCode.CAMERA_FAULT,
                f"no object_pose for {patience.silent_s:g} s; check the camera's driver and the tracker",
            )

    def observe(self, after_s: float | None) -> Estimate:
        stamps_s = [self._stream.clock() if after_s is None else after_s]
        fuser, fused = self._fuser(stamps_s[0]), list[Estimate]()

        def settled() -> bool:
            for estimate in self._stream.estimates.copy():
                if estimate.stamp_s > stamps_s[-1]:
                    stamps_s.append(estimate.stamp_s)
                    result = fuser.add(estimate)
                    fused[:] = [result] if result else []
            return bool(fused) and self._stream.problem is None

        if not wait_until(settled, self._patience.look_s, self.check):
            if problem := self._stream.problem:
                raise PushError(problem.code, problem.message)
            within = f"within {self._patience.look_s:g} s"
            if len(stamps_s) == 1:
                raise PushError(
                    ErrorCode.CAMERA_FAULT,
                    f"no fresh frame came {within}; the camera lags, or its stamps are wrong",
                )
            raise PushError(ErrorCode.OBJECT_LOST, f"the object was not seen at rest {within}")
        self.frame_stamps_s = stamps_s[1:]
        return fused[0]
