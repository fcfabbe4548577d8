"""Bringing a Franka's driver to where the arm may move, and saying why it may not.

franka_ros2 takes the load and the force limits only while no controller commands the arm. In a reflex it
falls silent without a cause, and it never connects to the robot a second time.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from push_arm.jointed.description import flange_to_tip_m, scene_robot
from push_arm.jointed.force import excess_force, tare_n
from push_core import Scene
from push_core.pose import Array
from push_core.waiting import POLL_S, Deadline, Interrupt

_REFLEX_SHARE = 1.5  # Our own stop comes first, since it is gentler and leaves the driver running.


class Mode(IntEnum):
    """The robot's mode, numbered as in `franka_msgs/FrankaRobotState`."""

    OTHER = 0
    IDLE = 1
    MOVE = 2
    GUIDING = 3
    REFLEX = 4
    USER_STOPPED = 5
    RECOVERING = 6


_NEEDS_A_PERSON = {
    Mode.OTHER: "the robot is not ready; in Desk, unlock the joints and activate FCI",
    Mode.GUIDING: "the robot is being guided by hand; let go, and choose Execution in Desk",
    Mode.USER_STOPPED: "the user stop is pressed; release it",
}


@dataclass(frozen=True)
class RobotState:
    """The forces are the robot's estimate along its base's axes, as it came and after a `SpikeFilter`."""

    mode: Mode
    errors: tuple[str, ...] = ()
    raw_force_n: ArrayLike = (0.0, 0.0, 0.0)
    force_n: ArrayLike = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Load:
    """The centre is in the flange's frame, and the (3, 3) inertia is about it."""

    mass_kg: float
    centre_m: Array
    inertia_kg_m2: Array

    @classmethod
    def of_stick(cls, scene: Scene) -> "Load":
        """The stick as a uniform rod that is as thick as the ball."""
        robot, radius_m = scene_robot(scene), scene.pusher.radius
        mass_kg, length_m = robot.stick.mass, robot.stick.length
        across, along = radius_m**2 / 4 + length_m**2 / 12, radius_m**2 / 2
        centre_m = np.array([0.0, 0.0, flange_to_tip_m(robot) - length_m / 2])
        return cls(mass_kg, centre_m, mass_kg * np.diag([across, across, along]))


class DriverError(Exception):
    """The driver or the robot has refused, or has not answered."""


class Driver(Protocol):
    """franka_ros2. Whatever changes something waits for the answer, and may raise `DriverError`."""

    def restart(self) -> None:
        """Start the driver, after ending any that this one started, and wait for its broadcasters."""

    def has_exited(self) -> bool: ...

    def state(self) -> RobotState | None:
        """The latest state, or None while the robot is silent."""

    def wake(self) -> None:
        """Activate the hardware and the broadcasters. This commands nothing and clears no error."""

    def clear_errors(self) -> None: ...

    def set_load(self, load: Load) -> None: ...

    def set_reflex_force(self, force_n: float) -> None: ...

    def set_commanding(self, active: bool) -> None:
        """Activate or deactivate the trajectory controller, which starts by holding the arm still."""


@dataclass(frozen=True)
class Problems:
    """The fields of `push_msgs/DriverStatus`."""

    driver: str = ""
    robot_mode: str = ""
    controller: str = ""
    searching: bool = False

    @property
    def first(self) -> str:
        return self.driver or self.robot_mode or self.controller

    @property
    def has_let_go(self) -> bool:
        """Whether it is certain that the controller does not hold the arm."""
        return bool(self.driver or self.controller) and not self.searching


class FrankaSession:
    """`problems` may be called from any thread, and the rest from one. Each wait lasts `timeout_s`."""

    def __init__(
        self, driver: Driver, load: Load, max_force_n: float, timeout_s: float, interrupt: Interrupt
    ) -> None:
        self._driver = driver
        self._load = load
        self._max_force_n = max_force_n
        self._timeout_s = timeout_s
        self._interrupt = interrupt
        self._tare_n = np.zeros(3)
        self._starting = True
        self._why_silent = ""

    def problems(self) -> Problems:
        if self._starting:
            return Problems("the driver is starting; wait for it")
        if (state := self._driver.state()) is None:
            return Problems(self._why_silent or "the robot has fallen silent", searching=not self._why_silent)
        idle = "the trajectory controller is not active; run `push recover`"
        return Problems("", self._objection(state), "" if state.mode is Mode.MOVE else idle)

    def tare(self, max_tare_n: float) -> None:
        """Take the present force for the estimate's offset, which depends on posture and joint friction."""
        if state := self._driver.state():
            self._tare_n = tare_n(state.force_n, max_tare_n)

    def contact_force_n(self, state: RobotState) -> Array:
        """The (3,) force that is held against the limit."""
        return np.subtract(state.force_n, self._tare_n)

    def start(self) -> None:
        """Start the driver. The arm then carries the stick's weight, and can be guided by hand."""
        self._starting = True
        try:
            self._driver.restart()
            self._await(lambda state: True, "the driver has started, but the robot's state does not come")
            self._prepare()
        finally:
            self._starting, self._why_silent = False, ""

    def watch(self) -> None:
        """Find out why the robot has fallen silent, if it has. Nothing is started again."""
        if self._driver.state():
            self._why_silent = ""
        elif self._driver.has_exited():
            self._why_silent = "the driver has exited; check the robot and its cable, then run `push recover`"
        elif not self._why_silent and not self._is_heard():
            self._why_silent = (
                "the connection to the robot is lost; check the cable and that FCI is active in Desk, "
                "then run `push recover`"
            )

    def engage(self) -> None:
        """Have the controller hold the arm still, whatever state it is in, or raise `DriverError`."""
        if not self.problems().first:
            return
        if self._is_heard():
            self._prepare()
        else:
            self.start()
        if objection := _NEEDS_A_PERSON.get(self._await(lambda state: True, "the robot is silent").mode):
            raise DriverError(objection)
        self._driver.set_commanding(True)
        self._await(lambda state: not self.problems().first, "the controller has not taken over")

    def connect(self) -> None:
        """Hear the robot again if it is silent, and leave the arm as free as it is."""
        if not self._is_heard():
            self.start()

    def release(self) -> None:
        """Deactivate the controller. The robot then holds the arm by itself."""
        if self._driver.state():
            self._driver.set_commanding(False)

    def _prepare(self) -> None:
        self._tare_n = np.zeros(3)
        self._driver.set_commanding(False)
        state = self._await(lambda state: state.mode is not Mode.MOVE, "another controller commands the arm")
        if state.mode is Mode.REFLEX:
            self._driver.clear_errors()
            self._await(lambda state: state.mode < Mode.REFLEX, "the robot has not recovered")
        try:
            self._driver.set_load(self._load)
            self._driver.set_reflex_force(_REFLEX_SHARE * self._max_force_n)
        except DriverError as refusal:
            raise DriverError(
                "; ".join(filter(None, [str(refusal), _NEEDS_A_PERSON.get(state.mode)]))
            ) from None

    def _is_heard(self) -> bool:
        if not (self._driver.state() or self._driver.has_exited()):
            with suppress(DriverError):
                self._driver.wake()
                self._await(lambda state: True, "the robot is silent")
        return self._driver.state() is not None

    def _objection(self, state: RobotState) -> str:
        if state.mode in (Mode.REFLEX, Mode.RECOVERING):
            cause = ", ".join(state.errors) or "no cause given"
            return f"the robot stopped in a reflex ({cause}); free the arm, then run `push recover`"
        if state.mode is Mode.MOVE:
            return excess_force(self.contact_force_n(state), self._max_force_n)
        return _NEEDS_A_PERSON.get(state.mode, "")

    def _await(self, wanted: Callable[[RobotState], bool], failure: str) -> RobotState:
        deadline = Deadline(self._timeout_s)
        while not ((state := self._driver.state()) and wanted(state)):
            self._interrupt()
            if deadline.has_passed():
                objection = self._objection(state) if state else ""
                raise DriverError(f"{failure}: {objection}" if objection else failure)
            time.sleep(POLL_S)
        return state
