"""Observing the object through a stream of poses: the one observer of robots and simulations alike."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from push_core import ErrorCode, Estimate, Obstacle, PushError
from push_core.pose import Array, wrap
from push_core.waiting import STALL_S, STEADY, Clock, Interrupt, wait_until

_KEPT_FRAMES = 64
CLOCK_SLACK_S = 0.05
_ROUNDING_RAD = 0.001


class Fuser(Protocol):
    def add(self, estimate: Estimate) -> Estimate | None:
        """The object's pose once the estimates so far show it at rest."""


class PoseStream:
    """The latest poses and faults from a tracker, which another thread may deliver.

    `stamp_clock` is the clock that stamps the frames, and can be set back. `clock` times every wait.
    `swaps` counts the times that the tracker has changed to another of `symmetry` yaws that look alike.
    `keeps_front` is false from such a change until the tracker has changed back.
    `unlisted` is what else the tracker sees on the table, which it also says while it misses the object.
    """

    def __init__(self, stamp_clock: Callable[[], float], symmetry: int = 1, clock: Clock = STEADY) -> None:
        self.swaps = 0
        self._symmetry = symmetry
        self.keeps_front = True
        self._yaw: float | None = None
        self._front_yaw: float | None = None
        self.stamp_clock = stamp_clock
        self.clock = clock
        self.estimates: deque[Estimate] = deque(maxlen=_KEPT_FRAMES)
        self.seen_s = self.worked_s = self.heard_s = self.clock.now_s()
        self.problem: PushError | None = None
        self.is_repeating = False
        self.unlisted: tuple[Obstacle, ...] = ()

    @property
    def newest(self) -> Estimate | None:
        return next(reversed(self.estimates.copy()), None)

    def is_ahead(self, stamp_s: float) -> bool:
        return stamp_s - self.stamp_clock() > CLOCK_SLACK_S

    def add(self, estimate: Estimate) -> None:
        """A frame that is no newer than the one before says nothing of the present, and counts as silence."""
        if self.estimates and self.is_ahead(self.estimates[-1].stamp_s):  # The clock was set back.
            self.estimates.clear()
        self.is_repeating = bool(self.estimates) and estimate.stamp_s <= self.estimates[-1].stamp_s
        if self.is_ahead(estimate.stamp_s):
            ahead_s = estimate.stamp_s - self.stamp_clock()
            message = f"frames are stamped {ahead_s:.2f} s in the future; synchronise the machines' clocks"
            self.report(PushError(ErrorCode.CAMERA_FAULT, message))
        elif not self.is_repeating:
            yaw = estimate.pose.yaw
            self.swaps += self._is_twin(yaw, self._yaw)
            self.keeps_front = not self._is_twin(yaw, self._front_yaw)
            self._yaw, self._front_yaw = yaw, yaw if self.keeps_front else self._front_yaw
            self.estimates.append(estimate)
            self.seen_s = self.worked_s = self.heard_s = self.clock.now_s()
            self.problem = None

    def report(self, problem: PushError) -> None:
        """Note a frame that gave no pose."""
        self.problem, self.heard_s = problem, self.clock.now_s()
        if problem.code is not ErrorCode.CAMERA_FAULT:
            self.worked_s = self.heard_s

    def _is_twin(self, yaw: float, before: float | None) -> bool:
        return before is not None and bool(abs(wrap(yaw - before)) > math.pi / self._symmetry + _ROUNDING_RAD)


@dataclass(frozen=True)
class Timeouts:
    """How long the object may be unseen, the tracker silent or at fault, and one look take."""

    unseen_s: float = 1.0
    silent_s: float = 1.5
    look_s: float = 10.0


class StreamObserver:
    """The `Observer` of one goal. `fuser(after_s, quick)` starts a look."""

    def __init__(
        self,
        stream: PoseStream,
        fuser: Callable[[float, bool], Fuser],
        timeouts: Timeouts,
        interrupt: Interrupt = lambda: None,
    ) -> None:
        self._stream = stream
        self._clock = stream.clock
        self._fuser = fuser
        self._timeouts = timeouts
        self._interrupt = interrupt
        self._swaps = stream.swaps
        self._frame_covariance: Array = np.zeros((3, 3))
        self._started_s = self._checked_s = self._looked_s = self._excused_s = self._clock.now_s()

    def check(self, needs_object: bool = True) -> None:
        """An `Interrupt` that also ends the goal when sight is lost, be it in the middle of a push.

        Unless it `needs_object`, the object may be hidden for as long as the camera works, and that time
        does not count later.
        """
        self._interrupt()
        stream, timeouts, now_s = self._stream, self._timeouts, self._clock.now_s()
        if stream.swaps != self._swaps:
            raise PushError(
                ErrorCode.CAMERA_FAULT,
                "the tracker has been restarted, and now takes another side of the object for its front",
            )
        if now_s - self._checked_s > STALL_S:  # Poses may be waiting, unread.
            self._started_s = now_s
        self._checked_s, self._excused_s = now_s, self._excused_s if needs_object else now_s
        unseen_s, faulty_s, silent_s = (
            now_s - max(since_s, self._started_s)
            for since_s in (max(stream.seen_s, self._excused_s), stream.worked_s, stream.heard_s)
        )
        is_blind = faulty_s > timeouts.silent_s >= silent_s
        if (problem := stream.problem) and (unseen_s > timeouts.unseen_s or is_blind):
            raise PushError(problem.code, problem.message)
        if silent_s > timeouts.silent_s:
            cause = (
                "the frames' stamps repeat or have gone back; check the camera's driver and its clock"
                if stream.is_repeating
                else "check the camera's driver and the tracker"
            )
            raise PushError(ErrorCode.CAMERA_FAULT, f"no object_pose for {timeouts.silent_s:g} s; {cause}")

    @property
    def newest(self) -> Estimate | None:
        return (newest := self._stream.newest) and replace(newest, unlisted=self.unlisted)

    @property
    def unlisted(self) -> tuple[Obstacle, ...]:
        return self._stream.unlisted

    def sight(self) -> Estimate | None:
        return self.seen_by(math.inf)

    def seen_by(self, stamp_s: float) -> Estimate | None:
        """The last pose that is no newer than `stamp_s`. If it states no noise, it gets the last look's."""
        seen = next(
            (each for each in reversed(self._stream.estimates.copy()) if each.stamp_s <= stamp_s), None
        )
        if seen is None:
            return None
        covariance = seen.covariance if seen.covariance.any() else self._frame_covariance
        return replace(seen, covariance=covariance, unlisted=self.unlisted)

    def glance(self) -> Estimate:
        """The newest pose, after another look if the last was so long ago that the stream may be behind."""
        if self._clock.now_s() - self._looked_s < STALL_S and (newest := self.seen_by(math.inf)):
            return newest
        return self.observe(None, quick=True)

    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        """The object at rest. A `quick` look takes the fewest frames that show it so, and is less precise."""
        if after_s is None:  # Until now a person may have stood in the way.
            self._started_s = self._clock.now_s()
        stamps_s = [self._stream.stamp_clock() if after_s is None else after_s]
        fuser, fused = self._fuser(stamps_s[0], quick), list[Estimate]()

        def settled() -> bool:
            nonlocal fuser
            if self._stream.is_ahead(stamps_s[-1]):  # The clock was set back.
                stamps_s[:], fused[:] = [self._stream.stamp_clock()], []
                fuser = self._fuser(stamps_s[0], quick)
            for estimate in self._stream.estimates.copy():
                if estimate.stamp_s > stamps_s[-1] and not self._stream.is_ahead(estimate.stamp_s):
                    stamps_s.append(estimate.stamp_s)
                    result = fuser.add(estimate)
                    fused[:] = [result] if result else []
            return bool(fused) and self._stream.problem is None

        if not wait_until(settled, self._timeouts.look_s, self.check, self._clock):
            if problem := self._stream.problem:
                raise PushError(problem.code, problem.message)
            within = f"within {self._timeouts.look_s:g} s"
            if len(stamps_s) == 1:
                raise PushError(
                    ErrorCode.CAMERA_FAULT,
                    f"no fresh frame came {within}; the camera lags, or its stamps are wrong",
                )
            raise PushError(ErrorCode.OBJECT_LOST, f"the object was not seen at rest {within}")
        self.check()  # A frame may have come since the last one.
        self._looked_s = self._clock.now_s()
        self._frame_covariance = fused[0].covariance * (len(stamps_s) - 1)
        return replace(fused[0], frame_stamps_s=tuple(stamps_s[1:]), unlisted=self.unlisted)
