"""Running checked trajectories on a controller, under watch from start to rest."""

import math
import threading
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from push_arm.arm import MAX_TIP_ERROR_M
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory import Trajectory
from push_arm.jointed.trajectory_checks import SAMPLE_S
from push_core import ErrorCode, PushError
from push_core.pose import Array
from push_core.waiting import Deadline, wait_until

_WATCH_S = 0.02
_MAX_START_ERROR_RAD = 0.02
_MAX_STRAY_M = 0.008
_RESTING_M = 0.00005


class Motion(Protocol):
    """One trajectory that has been sent."""

    def wait(self, timeout_s: float) -> bool:
        """Whether it has ended."""

    def cancel(self) -> None:
        """Stop it, from any thread and whether or not the controller has accepted it yet."""

    def failure(self) -> str | None:
        """Why it has ended, or None if it ran to its end or `cancel` ended it."""


class Controller(Protocol):
    """A joint trajectory controller, with the arm's measured joints."""

    def problem(self) -> str | None:
        """Why nothing may move at present."""

    def joints(self) -> Array:
        """The latest (J,) angles; NaN before the first."""

    def await_joints(self) -> bool:
        """Whether angles measured after this call came in time."""

    def send(self, trajectory: Trajectory) -> Motion: ...

    def keep_alive(self) -> None:
        """Tell the watchdog that the motion is being watched."""


@dataclass(frozen=True)
class Move:
    """A trajectory that has passed the checks. Any `stop` after `stops_before` voids it."""

    trajectory: Trajectory
    stops_before: int


def _fault(message: str) -> PushError:
    return PushError(ErrorCode.ARM_FAULT, message)


class Drive:
    """`timeout_s` bounds each wait on the controller. `motion_s` sums the trajectories that were sent."""

    def __init__(self, chain: Chain, controller: Controller, timeout_s: float) -> None:
        self.stops = 0
        self.motion_s = 0.0
        self._chain = chain
        self._controller = controller
        self._timeout_s = timeout_s
        self._motion: Motion | None = None
        self._sending = threading.Lock()

    def joints(self) -> Array:
        return self._controller.joints()

    def at_rest(self) -> Array:
        """The joints, once the controller is ready and two fresh readings agree; or `ARM_FAULT`."""
        controller, tips = self._controller, list[Array]()

        def resting() -> bool:
            if controller.await_joints():
                tips.append(self._chain.tips(controller.joints()))
            return not controller.problem() and len(tips) > 1 and math.dist(*tips[-2:]) < _RESTING_M

        if not (resting() or wait_until(resting, self._timeout_s)):
            raise _fault(controller.problem() or f"the arm has not come to rest in {self._timeout_s:g} s")
        return controller.joints()

    def run(self, move: Move) -> None:
        """Raises `CANCELED` after `stop`, or `ARM_FAULT`. Success does not prove that the arm arrived."""
        trajectory = move.trajectory
        self._check_wanted(move)
        self._check_start(trajectory.angles_rad[0])
        if not trajectory.duration_s:
            return
        track = self._chain.tips(trajectory.sampled(SAMPLE_S))
        with self._sending:
            self._check_wanted(move)
            self._motion = motion = self._controller.send(trajectory)
        self.motion_s += trajectory.duration_s
        try:
            self._watch(motion, move, track)
        except Exception as error:
            motion.cancel()
            reason = error.message if isinstance(error, PushError) else repr(error)
            if not motion.wait(self._timeout_s):
                raise _fault(
                    f"{reason}, and the controller has not confirmed a stop; check the arm"
                ) from None
            if not motion.failure():
                raise
            raise _fault(f"{reason}; {motion.failure()}") from None
        if failure := motion.failure():
            raise _fault(failure)
        self._check_wanted(move)
        self.at_rest()

    def stop(self) -> None:
        with self._sending:
            self.stops += 1
            if self._motion:
                self._motion.cancel()

    def _check_wanted(self, move: Move) -> None:
        if self.stops != move.stops_before:
            raise PushError(ErrorCode.CANCELED, "the arm was stopped")

    def _check_start(self, planned: Array) -> None:
        """A controller would leap to a trajectory's first point."""
        controller = self._controller
        if not (controller.await_joints() and wait_until(lambda: not controller.problem(), self._timeout_s)):
            raise _fault(controller.problem() or "the joint states have stopped")
        measured = controller.joints()
        away_rad, away_m = np.abs(measured - planned).max(), math.dist(*self._chain.tips([measured, planned]))
        if not (away_rad <= _MAX_START_ERROR_RAD and away_m <= MAX_TIP_ERROR_M):
            raise _fault(f"the arm is {away_rad:.3f} rad and {away_m * 1000:.1f} mm from the plan's start")

    def _watch(self, motion: Motion, move: Move, track: Array) -> None:
        deadline = Deadline(move.trajectory.duration_s + self._timeout_s)
        while True:
            self._controller.keep_alive()
            ended = motion.wait(_WATCH_S)
            stray_m = np.linalg.norm(track - self._chain.tips(self.joints()), axis=1).min()
            if not stray_m <= _MAX_STRAY_M:
                raise _fault(f"the tip strayed {stray_m * 1000:.1f} mm from its path; is something jammed?")
            if ended:
                return
            self._check_wanted(move)
            if problem := self._controller.problem():
                raise _fault(problem)
            if deadline.has_passed():
                raise _fault(f"the controller's result is {self._timeout_s:g} s overdue")
