"""An arm and an observer made of one stream: a target goes out in each period, and a reading comes back."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from push_arm import Track
from push_arm.arm import TipLimits, Watch
from push_arm.motion.checks import speed_limits_m_s
from push_arm.motion.track import Position
from push_core import ErrorCode, Estimate, InputError, PushError, Scene, TableState
from push_core.waiting import Clock
from push_perception.observer import PoseStream
from push_perception.outside.frozen import FROZEN_S, REPEATS, FrozenPoseCheck

_ARRIVED_M = 0.0003
_SETTLING_S = 1.0
_RESTING_POSES = 16  # As many come while the tip approaches.
_RESPONSE_S = 0.3  # A servo may be this far behind its targets without being held back by anything.


@dataclass(frozen=True)
class Reading:
    now_s: float
    tip: Position
    estimate: Estimate | None

    @classmethod
    def of(cls, now_s: float, tip: ArrayLike, estimate: Estimate | None) -> "Reading":
        if np.shape(tip) != (3,):
            raise InputError(f"the tip should be x, y and z, not {tip!r}")
        if not isinstance(estimate, Estimate | None):
            raise InputError(f"the estimate should be an Estimate(pose, covariance, stamp_s), not {estimate}")
        return cls(float(now_s), tuple(np.asarray(tip, float).tolist()), estimate)


class Stream:
    """`exchange` sends a target, and returns the next period's reading. Waiting is sending the same again."""

    def __init__(self, first: Reading, exchange: Callable[[Position], Reading], period_s: float) -> None:
        if not np.isfinite([first.now_s, *first.tip]).all():
            raise PushError(
                ErrorCode.ARM_FAULT, f"the time {first.now_s} or the tip {first.tip} is not finite"
            )
        self.period_s = period_s
        self.target = first.tip
        self._exchange = exchange
        self._periods = 0
        self._reading = first
        self._frozen = FrozenPoseCheck(_RESTING_POSES)
        self.poses = PoseStream(self.now_s, clock=Clock(lambda: self._periods * period_s, self.hold))
        self._take(first)

    @property
    def tip(self) -> Position:
        return self._reading.tip

    def now_s(self) -> float:
        return self._reading.now_s

    def send(self, target: Position) -> None:
        self.target = target
        self._periods += 1
        self._take(self._exchange(target))

    def hold(self) -> None:
        self.send(self.target)

    def _take(self, reading: Reading) -> None:
        self._reading = reading
        if (seen := reading.estimate) is not None:
            self.poses.unlisted = seen.unlisted
            if not np.isfinite([*seen.pose, seen.stamp_s]).all():
                return
            if (repeated_s := self._frozen.repeated_s(seen)) > FROZEN_S:
                self.poses.report(PushError(ErrorCode.CAMERA_FAULT, REPEATS))
            elif repeated_s <= 0:  # A few copies could confirm a goal that the object has since left.
                self.poses.add(seen)


class StreamArm:
    """An `Arm` that plays each track as targets. Whatever stops it, it brakes along the track."""

    def __init__(self, stream: Stream, scene: Scene, limits: TipLimits | None = None) -> None:
        self.watch_s = stream.period_s
        self._stream = stream
        self._scene = scene
        self._limits = limits or TipLimits()
        self._is_stopped = False

    def plan(self, tracks: Sequence[Track], table: TableState) -> Sequence[Track]:
        self._is_stopped = False
        return tracks

    def execute(self, plan: Track, watch: Watch) -> None:
        stream, acceleration_m_s2 = self._stream, self._scene.pusher.acceleration
        self._lead = np.subtract(stream.target, plan.start)
        led = plan.led_by(self._lead)
        self._slowing = led.within(acceleration_m_s2, speed_limits_m_s(self._scene, led)).step_s / led.step_s
        self.follow(plan)
        recent = deque([stream.tip], maxlen=math.ceil(_RESPONSE_S / stream.period_s) + 1)
        elapsed_s = 0.0
        try:
            while elapsed_s < self._track.duration_s:
                watch(elapsed_s / self._slowing)
                self._check(recent)
                elapsed_s += stream.period_s
                recent.append(self._send(self._track, elapsed_s))
        except Exception:
            track = self._track.braked(elapsed_s, acceleration_m_s2)
            while 0 < elapsed_s < track.duration_s:
                self._send(track, elapsed_s := elapsed_s + stream.period_s)
            raise
        finally:
            self._settle()

    def follow(self, track: Track) -> None:
        self._track = track.led_by(self._lead).slowed(self._slowing)

    def stop(self) -> None:
        self._is_stopped = True

    def tip(self) -> Position:
        return self._stream.tip

    def _send(self, track: Track, elapsed_s: float) -> Position:
        self._stream.send(target := tuple(track.at(elapsed_s).tolist()))
        return target

    def _check(self, recent: Sequence[Position]) -> None:
        if self._is_stopped:
            raise PushError(ErrorCode.CANCELED, "the tip was stopped")
        tip, limits, way = self._stream.tip, self._limits, self._track.positions
        if not (
            stray_m := np.linalg.norm(way - tip, axis=1).min()
        ) <= limits.max_deflection_m + np.linalg.norm(self._lead):
            raise PushError(ErrorCode.ARM_FAULT, f"the tip strayed {stray_m * 1000:.1f} mm from its path")
        if (lag_m := min(math.dist(tip, each) for each in recent)) > limits.max_lag_m:
            raise PushError(
                ErrorCode.ARM_FAULT,
                f"the tip is {lag_m * 1000:.0f} mm behind its targets; is something jammed?",
            )

    def _settle(self) -> None:
        """Wait for a servo that is behind, until it has arrived or gets no further."""
        stream = self._stream
        tips = deque([stream.tip], maxlen=math.ceil(_RESPONSE_S / stream.period_s) + 2)
        for _ in range(math.ceil(_SETTLING_S / stream.period_s)):
            is_still = len(tips) == tips.maxlen and math.dist(tips[0], tips[-1]) <= _ARRIVED_M
            if is_still or math.dist(stream.tip, stream.target) <= _ARRIVED_M:
                return
            stream.hold()
            tips.append(stream.tip)
