"""The `franka` node, as `moveit_arm` sees it."""

from collections.abc import Callable

from push_msgs.msg import DriverStatus
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import SetBool

from push_arm.franka.ros.node import DRIVER_STATUS, ENGAGE
from push_arm.franka.session import DriverError, Problems
from push_arm.jointed.ros.watchdog import NEWEST
from push_arm.jointed.stalls import OwnStalls
from push_core.ros.diagnostics import ERROR, OK, Health
from push_core.ros.services import ask
from push_core.waiting import Silence, remedy_for_silence, wait_until

_ENGAGE_S = 150.0  # The driver may have to start again.
_NOTICE_S = 1.5
_SEARCH_S = 20.0


class DriverLink:
    """`on_loss` hears the cause whenever the controller has lost the arm, be it moving or not."""

    def __init__(self, node: Node, stalls: OwnStalls, on_loss: Callable[[str], None]) -> None:
        self._on_loss = on_loss
        self._was_held = self._has_engaged = False
        self._node = node
        self._stalls = stalls
        self._problems, self._silence = Problems(), Silence()
        self._closing = False
        self._release: Future | None = None
        self._engage = node.create_client(SetBool, ENGAGE)
        node.create_subscription(DriverStatus, DRIVER_STATUS, self._keep, NEWEST)

    def problems(self) -> Problems:
        if self._silence.age_s > self._stalls.limit_s:
            remedy = remedy_for_silence("start real.launch.py")
            complaint = f"the node `franka` is silent, so no force limit is watched; {remedy}"
            return Problems(self._stalls.blame(self._silence, complaint))
        return self._problems

    def health(self) -> dict[str, Health]:
        """The health of each part of the robot. Mode and controller are unknown while the driver is."""
        problems, unknown = self.problems(), "unknown until the driver is heard"
        parts = {
            "driver": (problems.driver, "connected to the robot"),
            "robot mode": (unknown if problems.driver else problems.robot_mode, "ready to move"),
            "controller": (unknown if problems.driver else problems.controller, "holds the arm"),
        }
        return {part: Health(ERROR if bad else OK, bad or good, {}) for part, (bad, good) in parts.items()}

    def cause(self) -> str:
        """What the robot has to say of a fault. A reflex shows only after a silence and a search."""
        wait_until(lambda: self._closing or bool(self.problems().first), _NOTICE_S)
        wait_until(lambda: self._closing or not self.problems().searching, _SEARCH_S)
        return self.problems().first

    def engage(self) -> None:
        """Raises `DriverError` unless the controller holds the arm afterwards."""
        try:
            response = ask(self._node, self._engage, SetBool.Request(data=True), _ENGAGE_S, self._check_open)
        except TimeoutError as error:
            raise DriverError(str(error)) from None
        if not response.success:
            raise DriverError(response.message)
        self._has_engaged = True

    def wind_down(self, is_at_rest: bool) -> bool:
        """Let go of the arm once it is at rest, and say whether that is done. It never blocks."""
        self._closing = True
        if is_at_rest and self._has_engaged and self._release is None and self._engage.service_is_ready():
            self._release = self._engage.call_async(SetBool.Request(data=False))
        return is_at_rest and (self._release is None or self._release.done() or bool(self.problems().first))

    def _check_open(self) -> None:
        if self._closing:
            raise DriverError("moveit_arm is shutting down")

    def _keep(self, status: DriverStatus) -> None:
        problems = Problems(status.driver, status.robot_mode, status.controller, status.searching)
        self._problems = problems
        self._silence.hear()
        if problems.has_let_go and self._was_held and not self._closing:
            self._on_loss(problems.first)
        if not problems.searching:
            self._was_held = not problems.has_let_go
