"""Looking through a stream whose poses come with a covariance that the caller vouches for."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from push_controller.goals.goal import Aim
from push_core import ErrorCode, Estimate, Pose2D, PushError, Scene
from push_core.waiting import Interrupt
from push_perception.fusion import Fusion
from push_perception.observer import Fuser, PoseStream, StreamObserver, Timeouts
from push_perception.outside.drift import offsets_from_last
from push_perception.outside.source import OutsideSource

_AGREEING_SIGMAS = 3.0
_SAME = np.array([5e-5, 5e-5, 5e-4])
_EXACT_S = 0.25  # A pose that states no noise must stand for this long, or it may be a noisy one repeated.
_AT_REST_S = 0.15
_PATIENCE_S = 2.0


class StatedPoses:
    """One pose will do for a quick look, and a few that agree for a long one, if they show the goal reached.

    Their errors may be alike, so their mean is no surer than one. What is less clear goes to `patient`.
    """

    def __init__(
        self, is_reached: Callable[[Estimate], bool], patient: Callable[[Estimate], Fuser], quick: bool
    ) -> None:
        self._is_reached, self._new_patient, self._quick = is_reached, patient, quick
        self._patient: Fuser | None = None
        self._still: list[Estimate] = []

    def add(self, estimate: Estimate) -> Estimate | None:
        is_stated = estimate.covariance.any()
        if self._quick and is_stated:
            return estimate
        if self._still and not _agree(self._still[0], estimate):
            self._still = []
        self._still.append(estimate)
        span_s = estimate.stamp_s - self._still[0].stamp_s + 1e-6
        if not is_stated and len(self._still) > 1 and (self._quick or span_s >= _EXACT_S):
            return estimate
        if is_stated and span_s >= _AT_REST_S:
            offset = offsets_from_last(np.array([each.pose for each in self._still])).mean(axis=0)
            if self._is_reached(mean := replace(estimate, pose=Pose2D.of(estimate.pose + offset))):
                return mean
        self._patient = self._patient or self._new_patient(estimate)
        return self._patient.add(estimate)


def _agree(one: Estimate, other: Estimate) -> bool:
    stds = np.sqrt(np.abs((one.covariance + other.covariance).diagonal()))
    step = offsets_from_last(np.array([one.pose, other.pose]))[0]
    return bool((np.abs(step) <= _AGREEING_SIGMAS * stds + _SAME).all())


class PolicyObserver(StreamObserver):
    """Poses may be missing for as long as the arm hides the object, so only a look has a time limit.

    `step_aside` is called once a look has seen nothing for a while.
    """

    def __init__(
        self,
        poses: PoseStream,
        scene: Scene,
        aim_at: Callable[[Pose2D], Aim],
        step_aside: Callable[[], None],
        interrupt: Interrupt,
    ) -> None:
        super().__init__(poses, self._look, Timeouts(math.inf, math.inf), self._mind_sight)
        self._scene, self._aim_at, self._step_aside = scene, aim_at, step_aside
        self._cancel = interrupt
        self._source = OutsideSource()
        self._waiting_since_s = math.inf

    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        if after_s is None:
            after_s = self._stream.stamp_clock() - 1e-6  # A pose of this very instant counts.
        self._waiting_since_s = self._clock.now_s()
        try:
            return super().observe(after_s, quick)
        except PushError as error:
            is_unseen = self._clock.now_s() - self._stream.seen_s > _PATIENCE_S
            if error.code is ErrorCode.CAMERA_FAULT and is_unseen and not self._stream.problem:
                message = "no new estimate has come; check the sensor, and that stamp_s follows now_s"
                raise PushError(ErrorCode.OBJECT_LOST, message) from error
            raise
        finally:
            self._waiting_since_s = math.inf

    def _mind_sight(self) -> None:
        self._cancel()
        if self._clock.now_s() - max(self._waiting_since_s, self._stream.seen_s) > _PATIENCE_S:
            self._waiting_since_s = math.inf
            self._step_aside()

    def _look(self, after_s: float, quick: bool) -> StatedPoses:
        def patient(first: Estimate) -> Fuser:
            if not first.covariance.any():
                return self._source.look()
            aim = self._aim_at(first.pose)
            return Fusion(self._scene, after_s, aim.position_tolerance_m, aim.yaw_tolerance_rad)

        return StatedPoses(lambda seen: self._aim_at(seen.pose).reached(seen), patient, quick)
