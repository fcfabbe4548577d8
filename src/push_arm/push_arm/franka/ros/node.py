"""`franka`: the node that runs the robot's driver, sets it up and watches it. It sends no motion."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from numpy.typing import ArrayLike
from push_msgs.msg import DriverStatus
from pydantic import Field
from std_msgs.msg import Empty, String
from std_srvs.srv import SetBool, Trigger

from push_arm.franka.session import Driver, DriverError, FrankaSession, Load, RobotState
from push_arm.jointed.ros.parameters import ControllerParameters
from push_arm.jointed.ros.watchdog import NEWEST
from push_arm.models import arm_model
from push_arm.topics import CONTACT_FORCE, EXTERNAL_FORCE, ROBOT_MODE, TARE_FORCE
from push_core.ros.conversions import header_message
from push_core.ros.node import LATCHED, PushNode
from push_core.ros.services import serve_slowly

DRIVER_STATUS = "driver_status"
ENGAGE, CONNECT = "engage_driver", "connect_driver"
_STATUS_S = 0.025


class FrankaParameters(ControllerParameters):
    command: str = Field("", description="Runs the driver; empty if you start it yourself.")
    max_force_n: float = Field(20.0, gt=0, le=60, description="A push stops here; a reflex at 1.5 times it.")
    max_tare_n: float = Field(5.0, ge=0, le=10, description="The most of the resting force that is tared.")
    hardware: str = Field("FrankaHardwareInterface", description="The ros2_control hardware component.")
    controller_manager: str = Field("controller_manager", description="The controller manager's node.")
    joint_broadcaster: str = Field("joint_state_broadcaster", description="Publishes the joint states.")
    state_broadcaster: str = Field("franka_robot_state_broadcaster", description="Publishes `robot_state`.")
    service_server: str = Field("service_server", description="The node that sets load and thresholds.")
    error_recovery: str = Field("action_server/error_recovery", description="The action that ends a reflex.")
    silence_timeout_s: float = Field(0.5, gt=0, description="How long the robot's state may be silent.")
    answer_timeout_s: float = Field(5.0, gt=0, description="How long the driver may take to answer.")
    start_timeout_s: float = Field(60.0, gt=0, description="How long the driver may take to start.")


class FrankaNode(PushNode[FrankaParameters]):
    """One worker does all that takes time, in the order asked."""

    def __init__(self, make_driver: Callable[["FrankaNode"], Driver]) -> None:
        super().__init__("franka", FrankaParameters)
        settings = self.settings
        self._closed = self._is_serving = False
        self._reported = ""
        self._worker = ThreadPoolExecutor(1)
        self._task: Future[None] | None = None
        scene = settings.load_scene()
        self._driver, self._base_frame = make_driver(self), arm_model(scene).base_link
        self._mode = ""
        self._published: RobotState | None = None
        self._session = FrankaSession(
            self._driver,
            Load.of_stick(scene),
            settings.max_force_n,
            settings.answer_timeout_s,
            self.check_open,
        )
        self._statuses = self.create_publisher(DriverStatus, DRIVER_STATUS, NEWEST)
        self._modes = self.create_publisher(String, ROBOT_MODE, LATCHED)
        self._external_forces = self.create_publisher(WrenchStamped, EXTERNAL_FORCE, 10)
        self._contact_forces = self.create_publisher(WrenchStamped, CONTACT_FORCE, 10)
        self.create_subscription(Empty, TARE_FORCE, lambda _: self._session.tare(settings.max_tare_n), 1)
        self.create_timer(_STATUS_S, self._tick)

    def check_open(self) -> None:
        """An `Interrupt` for the worker's waits."""
        if self._closed:
            raise DriverError("the node is shutting down")

    def wind_down(self) -> bool:
        """The driver stays until `moveit_arm` has stopped the arm and let go of it."""
        problems = self._session.problems()
        return problems.has_let_go or not self._is_serving

    def destroy_node(self) -> None:
        self._closed = True
        self._worker.shutdown(cancel_futures=True)
        super().destroy_node()

    def _tick(self) -> None:
        problems = self._session.problems()
        self._statuses.publish(DriverStatus(**asdict(problems)))
        self._publish_state(self._driver.state())
        if (trouble := problems.driver or problems.robot_mode) != self._reported:
            self._reported = trouble
            self.get_logger().info(trouble or "the robot is ready")
        if self._task is None:
            self._task = self._worker.submit(self._session.start)
        elif self._task.done():
            try:
                self._task.result()
            except DriverError as error:
                sys.exit(f"the robot could not be set up: {error}")
            if not self._is_serving:
                self._is_serving = True
                serve_slowly(self, SetBool, ENGAGE, self._worker, self._engage)
                serve_slowly(self, Trigger, CONNECT, self._worker, self._connect)
            self._task = self._worker.submit(self._session.watch)

    def _publish_state(self, state: RobotState | None) -> None:
        mode = state.mode.name.lower() if state else "silent"
        if state and state.errors:
            mode += f": {', '.join(state.errors)}"
        if mode != self._mode:
            self._mode = mode
            self._modes.publish(String(data=mode))
        if state and state is not self._published:
            self._published = state
            self._external_forces.publish(self._wrench(state.raw_force_n))
            self._contact_forces.publish(self._wrench(self._session.contact_force_n(state)))

    def _wrench(self, force_n: ArrayLike) -> WrenchStamped:
        x, y, z = np.asarray(force_n, dtype=float).tolist()
        header = header_message(self.now_s(), self._base_frame)
        return WrenchStamped(header=header, wrench=Wrench(force=Vector3(x=x, y=y, z=z)))

    def _engage(self, request: SetBool.Request) -> SetBool.Response:
        return SetBool.Response(**_outcome(self._session.engage if request.data else self._session.release))

    def _connect(self, _: Trigger.Request) -> Trigger.Response:
        return Trigger.Response(**_outcome(self._session.connect))


def _outcome(step: Callable[[], None]) -> dict[str, Any]:
    try:
        step()
    except DriverError as error:
        return {"message": str(error)}
    return {"success": True}
