"""Running checked trajectories on a controller, under watch from start to rest."""

import math
import threading
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from push_arm.arm import TipLimits, Watch
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory import Trajectory
from push_arm.motion.track import Stage, Track
from push_core import ErrorCode, PushError
from push_core.pose import Array
from push_core.waiting import Deadline, wait_until

_WATCH_S = 0.02
_MAX_START_ERROR_RAD = 0.02
_SAME_RAD = 0.001
_RELAX_S = 0.02
_RESTING_M = 0.00005
_AS_NEAR_M = 0.001
_TARE_S = 0.05  # How long before a push the force is tared.
_LOADED = (Stage.PUSH, Stage.RETREAT)


class Motion(Protocol):
    """One trajectory that has been sent."""

    def wait(self, timeout_s: float) -> bool:
        """Whether it has ended."""

    def elapsed_s(self) -> float:
        """The time since it was sent."""

    def tracking(self) -> Array | None:
        """The (2, J) desired and measured angles that the controller last reported, if it reports them."""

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
        """Tell whatever watches the force that the arm touches nothing."""


@dataclass(frozen=True)
class Move:
    """A trajectory that has passed the checks. Any `stop` after `stops_before` voids it.

    `track` is where the measured tip should go, in the trajectory's time. A stroke may be deflected farther
    than other stages may stray, if it has the room: `gap_m` is how near the move comes to an obstacle.
    """

    trajectory: Trajectory
    stops_before: int
    track: Track
    gap_m: float = 0.0

    @property
    def end_rad(self) -> Array:
        return self.trajectory.angles_rad[-1]

    @property
    def ends_pushing(self) -> bool:
        return self.track.stages[-1] == Stage.PUSH


def _fault(message: str) -> PushError:
    return PushError(ErrorCode.ARM_FAULT, message)


class Drive:
    """`timeout_s` bounds each wait on the controller. `motion_s` sums the trajectories that were sent.

    `pressing` is the stroke whose end the controller still holds, while the object holds the tip back.
    """

    def __init__(
        self, chain: Chain, controller: Controller, timeout_s: float, limits: TipLimits | None = None
    ) -> None:
        self.limits = limits or TipLimits()
        self.stops = 0
        self.motion_s = 0.0
        self.pressing: Move | None = None
        self._chain = chain
        self._controller = controller
        self._timeout_s = timeout_s
        self._motion: Motion | None = None
        self._sending = threading.Lock()

    def joints(self) -> Array:
        return self._controller.joints()

    def at_rest(self) -> Array:
        """The joints, once the controller is ready and a new reading repeats the last; or `ARM_FAULT`."""
        controller = self._controller

        def resting() -> bool:
            before = controller.joints()
            is_fresh = controller.await_joints()
            return is_fresh and not controller.problem() and self._distance_m(before) < _RESTING_M

        if not wait_until(lambda: resting() or resting(), self._timeout_s):
            raise _fault(controller.problem() or f"the arm has not come to rest in {self._timeout_s:g} s")
        return controller.joints()

    def run(self, move: Move, watch: Watch) -> None:
        """Raises `CANCELED` after `stop`, or `ARM_FAULT`. Success does not prove that the arm arrived."""
        trajectory = move.trajectory
        watch(0.0)
        self._check_wanted(move)
        self._check_start(trajectory.angles_rad[0])
        if not trajectory.duration_s:
            return
        with self._sending:
            self._check_wanted(move)
            self._motion = motion = self._controller.send(trajectory)
            self.pressing = None
        self.motion_s += trajectory.duration_s
        try:
            self._watch(motion, move, watch)
        except Exception as error:
            self._cancel(motion, move, error)
            raise
        if failure := motion.failure():
            raise _fault(failure)
        with self._sending:
            self._check_wanted(move)
            self.pressing = move if move.ends_pushing else None
        measured = self.at_rest()
        if move.ends_pushing:
            self._check_lag(move.end_rad, measured)

    def stop(self) -> None:
        with self._sending:
            self.stops += 1
            if self._motion:
                self._motion.cancel()
        self.relax()

    def relax(self) -> None:
        """Tell an arm that leans on the object to stay where it is, or it would leap when freed."""
        with self._sending:
            pressing, self.pressing = self.pressing, None
            if pressing and self._distance_m(pressing.end_rad) > self.limits.max_tip_error_m:
                self._controller.send(Trajectory(np.array([0.0, _RELAX_S]), np.array([self.joints()] * 2)))

    def _distance_m(self, angles_rad: Array) -> float:
        """How far the measured tip is from the tip of these angles."""
        return math.dist(*self._chain.tips([self.joints(), angles_rad]))

    def _cancel(self, motion: Motion, move: Move, error: Exception) -> None:
        """Stop a motion because of `error`. Raises `ARM_FAULT` unless it stops with no failure of its own."""
        motion.cancel()
        reason = error.message if isinstance(error, PushError) else repr(error)
        if not motion.wait(self._timeout_s):
            is_fault = isinstance(error, PushError) and error.code is ErrorCode.ARM_FAULT
            if is_fault or not self._is_over(move):
                raise _fault(
                    f"{reason}, and the controller has not confirmed a stop; check the arm"
                ) from None
        elif failure := motion.failure():
            raise _fault(f"{reason}; {failure}") from None

    def _is_over(self, move: Move) -> bool:
        """Whether the arm rests at the trajectory's end.

        ros2_control's controller never answers a cancel that comes between the end and its report of it.
        """
        most_m = self.limits.max_lag_m if move.ends_pushing else self.limits.max_tip_error_m
        self.at_rest()
        return self._distance_m(move.end_rad) <= most_m

    def _check_wanted(self, move: Move) -> None:
        if self.stops != move.stops_before:
            raise PushError(ErrorCode.CANCELED, "the arm was stopped")

    def _check_start(self, planned: Array) -> None:
        """A controller would leap to a trajectory's first point, unless it is already holding that."""
        controller = self._controller
        if not (controller.await_joints() and wait_until(lambda: not controller.problem(), self._timeout_s)):
            raise _fault(controller.problem() or "the joint states have stopped")
        if (pressing := self.pressing) and np.abs(pressing.end_rad - planned).max() <= _SAME_RAD:
            return
        away_rad, away_m = np.abs(controller.joints() - planned).max(), self._distance_m(planned)
        if not (away_rad <= _MAX_START_ERROR_RAD and away_m <= self.limits.max_tip_error_m):
            raise _fault(f"the arm is {away_rad:.3f} rad and {away_m * 1000:.1f} mm from the plan's start")

    def _watch(self, motion: Motion, move: Move, watch: Watch) -> None:
        """A controller may run slower than it was asked to, so it is overdue only once the tip stalls too."""
        track, limits, stages = move.track, self.limits, list(move.track.stages)
        deflection_m = max(limits.max_stray_m, min(move.gap_m, limits.max_deflection_m))
        allowed_m = np.where([stage in _LOADED for stage in stages], deflection_m, limits.max_stray_m)
        tare_s = track.times_s[stages.index(Stage.PUSH)] - _TARE_S if Stage.PUSH in stages else math.inf
        due, stalled = Deadline(move.trajectory.duration_s + self._timeout_s), Deadline(self._timeout_s)
        reached = 0
        while True:
            self._controller.keep_alive()
            ended = motion.wait(_WATCH_S)
            strays_m = np.linalg.norm(track.positions - self._chain.tips(self.joints()), axis=1)
            if not (strays_m <= allowed_m).any():
                raise _fault(
                    f"the tip strayed {strays_m.min() * 1000:.1f} mm from its path; is something jammed?"
                )
            if ended:
                return
            self._check_wanted(move)
            if problem := self._controller.problem():
                raise _fault(problem)
            if (angles_rad := motion.tracking()) is not None:
                self._check_lag(*angles_rad)
            nearest = _next_nearest(strays_m, reached)
            if nearest > reached:
                reached = nearest
                stalled.restart()
            if all([due.has_passed(), stalled.has_passed()]):
                raise _fault(f"the controller's result is {self._timeout_s:g} s overdue")
            elapsed_s = max(motion.elapsed_s(), float(track.times_s[reached]))
            if elapsed_s >= tare_s and not track.in_contact[reached]:
                self._controller.tare()
                tare_s = math.inf
            watch(elapsed_s)

    def _check_lag(self, desired_rad: Array, measured_rad: Array) -> None:
        """This finds a jam in the middle of a stroke too, whether or not a force is measured."""
        lag_m, limits = math.dist(*self._chain.tips([desired_rad, measured_rad])), self.limits
        if not lag_m <= math.hypot(limits.max_lag_m, limits.max_deflection_m):
            raise _fault(
                f"the tip trails its command by {lag_m * 1000:.1f} mm (max_lag_m is {limits.max_lag_m:g}); "
                "is the object jammed, or too heavy?"
            )


def _next_nearest(distances_m: Array, since: int) -> int:
    """The first index from `since` on whose distance is about the least, as a track may cross itself."""
    ahead_m = distances_m[since:]
    near = ahead_m <= ahead_m.min() + _AS_NEAR_M
    return since + int(near.argmax())
