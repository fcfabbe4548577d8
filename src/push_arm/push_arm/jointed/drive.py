"""Running checked trajectories on a controller, under watch from start to rest."""

import math
import threading
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from push_arm.arm import Stage, TipLimits
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory import Trajectory
from push_arm.jointed.trajectory_checks import SAMPLE_S
from push_core import ErrorCode, PushError
from push_core.pose import Array
from push_core.waiting import Deadline, wait_until

_WATCH_S = 0.02
_MAX_START_ERROR_RAD = 0.02
_SAME_RAD = 0.001
_RELAX_S = 0.02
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

    def tare(self) -> None:
        """Tell whatever watches the force that the arm rests and touches nothing."""


@dataclass(frozen=True)
class Move:
    """A trajectory that has passed the checks. Any `stop` after `stops_before` voids it.

    A stroke may be deflected farther than other moves may stray, if it has the room: `gap_m` is how near it
    comes to an obstacle.
    """

    trajectory: Trajectory
    stops_before: int
    stage: Stage = Stage.TRANSIT
    gap_m: float = 0.0


def _fault(message: str) -> PushError:
    return PushError(ErrorCode.ARM_FAULT, message)


class Drive:
    """`timeout_s` bounds each wait on the controller. `motion_s` sums the trajectories that were sent."""

    def __init__(
        self, chain: Chain, controller: Controller, timeout_s: float, limits: TipLimits | None = None
    ) -> None:
        self.limits = limits or TipLimits()
        self.stops = 0
        self.motion_s = 0.0
        self._chain = chain
        self._controller = controller
        self._timeout_s = timeout_s
        self._motion: Motion | None = None
        self._pressing: Array | None = None  # The angles that the controller holds after a stroke.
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

    def start_angles(self) -> Array:
        """Where the next trajectory starts: at the arm at rest, or after a stroke at the command it lags."""
        measured, pressing = self.at_rest(), self._pressing
        return measured if pressing is None else pressing

    def run(self, move: Move) -> None:
        """Raises `CANCELED` after `stop`, or `ARM_FAULT`. Success does not prove that the arm arrived."""
        trajectory = move.trajectory
        self._check_wanted(move)
        self._check_start(trajectory.angles_rad[0])
        if not trajectory.duration_s:
            return
        track = self._chain.tips(trajectory.sampled(SAMPLE_S))
        if self._pressing is not None:
            track = np.concatenate([np.linspace(self._chain.tips(self.joints()), track[0]), track])
        with self._sending:
            self._check_wanted(move)
            self._motion = motion = self._controller.send(trajectory)
            self._pressing = None
        self.motion_s += trajectory.duration_s
        try:
            self._watch(motion, move, track)
        except Exception as error:
            self._cancel(motion, move, error)
            raise
        if failure := motion.failure():
            raise _fault(failure)
        with self._sending:
            self._check_wanted(move)
            self._pressing = trajectory.angles_rad[-1] if move.stage is Stage.PUSH else None
        self.at_rest()
        if move.stage is Stage.DESCEND:
            self._controller.tare()

    def stop(self) -> None:
        """An arm that still leans on the object is told to stay where it is, or it would leap when freed."""
        with self._sending:
            self.stops += 1
            if self._motion:
                self._motion.cancel()
            pressing, self._pressing = self._pressing, None
            if pressing is not None and self._distance_m(pressing) > self.limits.max_tip_error_m:
                self._controller.send(Trajectory(np.array([0.0, _RELAX_S]), np.array([self.joints()] * 2)))

    def _distance_m(self, angles_rad: Array) -> float:
        """How far the measured tip is from the tip of these angles."""
        return math.dist(*self._chain.tips([self.joints(), angles_rad]))

    def _cancel(self, motion: Motion, move: Move, error: Exception) -> None:
        """Stop a motion because of `error`. Raises `ARM_FAULT` unless it stops with no failure of its own."""
        motion.cancel()
        reason = error.message if isinstance(error, PushError) else repr(error)
        if not motion.wait(self._timeout_s):
            if not (
                isinstance(error, PushError) and error.code is ErrorCode.CANCELED and self._is_over(move)
            ):
                raise _fault(
                    f"{reason}, and the controller has not confirmed a stop; check the arm"
                ) from None
        elif failure := motion.failure():
            raise _fault(f"{reason}; {failure}") from None

    def _is_over(self, move: Move) -> bool:
        """Whether the arm rests at the trajectory's end.

        ros2_control's controller never answers a cancel that comes between the end and its report of it.
        """
        most_m = self.limits.max_lag_m if move.stage is Stage.PUSH else self.limits.max_tip_error_m
        self.at_rest()
        return self._distance_m(move.trajectory.angles_rad[-1]) <= most_m

    def _check_wanted(self, move: Move) -> None:
        if self.stops != move.stops_before:
            raise PushError(ErrorCode.CANCELED, "the arm was stopped")

    def _check_start(self, planned: Array) -> None:
        """A controller would leap to a trajectory's first point, unless it is already holding that."""
        controller = self._controller
        if not (controller.await_joints() and wait_until(lambda: not controller.problem(), self._timeout_s)):
            raise _fault(controller.problem() or "the joint states have stopped")
        if (pressing := self._pressing) is not None and np.abs(pressing - planned).max() <= _SAME_RAD:
            return
        away_rad, away_m = np.abs(controller.joints() - planned).max(), self._distance_m(planned)
        if not (away_rad <= _MAX_START_ERROR_RAD and away_m <= self.limits.max_tip_error_m):
            raise _fault(f"the arm is {away_rad:.3f} rad and {away_m * 1000:.1f} mm from the plan's start")

    def _watch(self, motion: Motion, move: Move, track: Array) -> None:
        deadline = Deadline(move.trajectory.duration_s + self._timeout_s)
        most_m = max(self.limits.max_stray_m, min(move.gap_m, self.limits.max_deflection_m))
        while True:
            self._controller.keep_alive()
            ended = motion.wait(_WATCH_S)
            stray_m = np.linalg.norm(track - self._chain.tips(self.joints()), axis=1).min()
            if not stray_m <= most_m:
                raise _fault(f"the tip strayed {stray_m * 1000:.1f} mm from its path; is something jammed?")
            if ended:
                return
            self._check_wanted(move)
            if problem := self._controller.problem():
                raise _fault(problem)
            if deadline.has_passed():
                raise _fault(f"the controller's result is {self._timeout_s:g} s overdue")
