"""franka_ros2 as a `Driver`, and the `franka` node on it."""

import shlex
import signal
import time
from contextlib import ExitStack, suppress
from typing import Any

from controller_manager_msgs import srv as manager
from franka_msgs.action import ErrorRecovery
from franka_msgs.msg import FrankaRobotState
from franka_msgs.srv import SetForceTorqueCollisionBehavior, SetLoad
from lifecycle_msgs.msg import State
from rclpy.action import ActionClient
from rclpy.duration import Duration

from push_arm.franka.ros.node import FrankaNode
from push_arm.franka.session import DriverError, Load, Mode, RobotState
from push_arm.jointed.force import SpikeFilter
from push_arm.jointed.ros.watchdog import NEWEST
from push_core.processes import Child
from push_core.ros.actions import Call
from push_core.ros.node import run_node
from push_core.ros.services import ask
from push_core.waiting import Silence, wait_until

# The reflex's torque thresholds, as the levers in metres at which its force would reach them.
_JOINT_LEVERS_M = (0.9, 0.9, 0.8, 0.8, 0.6, 0.5, 0.4)
_WRIST_LEVER_M = 0.8
_POLL_S = 0.3
_LISTEN_S = 3.0
_EXIT_S = 4.0


class FrankaRos2:
    """`cleanup` ends the driver's process."""

    def __init__(self, node: FrankaNode, cleanup: ExitStack) -> None:
        self._node = node
        self._settings = settings = node.settings
        self._controller = settings.controller.split("/")[-2]
        self._broadcasters = [settings.joint_broadcaster, settings.state_broadcaster]
        self._child: Child | None = None
        self._state: RobotState | None = None
        self._silence = Silence()
        self._filter = SpikeFilter()
        services = {
            manager.ListControllers: f"{settings.controller_manager}/list_controllers",
            manager.LoadController: f"{settings.controller_manager}/load_controller",
            manager.ConfigureController: f"{settings.controller_manager}/configure_controller",
            manager.SwitchController: f"{settings.controller_manager}/switch_controller",
            manager.SetHardwareComponentState: f"{settings.controller_manager}/set_hardware_component_state",
            SetLoad: f"{settings.service_server}/set_load",
            SetForceTorqueCollisionBehavior: f"{settings.service_server}/set_force_torque_collision_behavior",
        }
        self._clients = {kind: node.create_client(kind, name) for kind, name in services.items()}
        self._recovery = ActionClient(node, ErrorRecovery, settings.error_recovery)
        node.create_subscription(
            FrankaRobotState, f"{settings.state_broadcaster}/robot_state", self._keep, NEWEST
        )
        cleanup.callback(self._stop)

    def restart(self) -> None:
        if self._settings.command:
            if self._child is None and wait_until(
                lambda: bool(self.state()), _LISTEN_S, self._node.check_open
            ):
                raise DriverError("a driver is already running in this namespace; end its launch first")
            self._stop()
            self._child = Child(shlex.split(self._settings.command), signal.SIGINT)
        timeout_s = self._settings.start_timeout_s
        if not wait_until(self._has_started, timeout_s, self._node.check_open):
            raise DriverError(
                f"the driver has not reached the robot within {timeout_s:g} s; check robot_ip, the cable and "
                "that FCI is active in Desk" + ("" if self._child else ", and start the driver again")
            )

    def has_exited(self) -> bool:
        return self._child is not None and self._child.has_exited()

    def state(self) -> RobotState | None:
        return self._state if self._silence.age_s < self._settings.silence_timeout_s else None

    def wake(self) -> None:
        active = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        self._manage(manager.SetHardwareComponentState, name=self._settings.hardware, target_state=active)
        states = self._controllers()
        if asleep := [name for name in self._broadcasters if states.get(name) != "active"]:
            self._switch(activate_controllers=asleep)

    def clear_errors(self) -> None:
        timeout_s, interrupt = self._settings.answer_timeout_s, self._node.check_open
        if not wait_until(self._recovery.server_is_ready, timeout_s, interrupt):
            raise DriverError(f"nothing serves {self._settings.error_recovery}")
        call = Call(self._node, self._recovery, ErrorRecovery.Goal())
        if not (wait_until(call.ended.is_set, timeout_s, interrupt) and call.succeeded):
            raise DriverError("the robot's error recovery has failed; Desk shows why")

    def set_load(self, load: Load) -> None:
        shape = {"center_of_mass": load.centre_m, "load_inertia": load.inertia_kg_m2.ravel(order="F")}
        self._set("the stick's load", SetLoad, mass=float(load.mass_kg), **shape)

    def set_reflex_force(self, force_n: float) -> None:
        limits = {
            "torque": [force_n * lever_m for lever_m in _JOINT_LEVERS_M],
            "force": [force_n] * 3 + [force_n * _WRIST_LEVER_M] * 3,
        }
        fields = {f"{end}_{of}_thresholds_nominal": limits[of] for end in ("lower", "upper") for of in limits}
        self._set("the force limits", SetForceTorqueCollisionBehavior, **fields)

    def set_commanding(self, active: bool) -> None:
        state = self._controllers().get(self._controller)
        if active and state is None:
            self._manage(manager.LoadController, name=self._controller)
        if active and state in (None, "unconfigured"):
            self._manage(manager.ConfigureController, name=self._controller)
        if active != (state == "active"):
            self._switch(
                **{"activate_controllers" if active else "deactivate_controllers": [self._controller]}
            )

    def _stop(self) -> None:
        if self._child:
            self._child.stop(_EXIT_S)
            self._state = None

    def _has_started(self) -> bool:
        if self.has_exited():
            raise DriverError(
                "the driver has exited; check robot_ip, the cable and that FCI is active in Desk"
            )
        with suppress(DriverError):
            if self.state() and all(self._controllers().get(name) == "active" for name in self._broadcasters):
                return True
        time.sleep(_POLL_S)
        return False

    def _keep(self, message: FrankaRobotState) -> None:
        mode, force = Mode(message.robot_mode), message.o_f_ext_hat_k.wrench.force
        flags = [message.current_errors, message.last_motion_errors] if mode is Mode.REFLEX else []
        errors = {name for each in flags for name in each.get_fields_and_field_types() if getattr(each, name)}
        raw_n = (force.x, force.y, force.z)
        self._state = RobotState(mode, tuple(sorted(errors)), raw_n, self._filter.update(raw_n))
        self._silence.hear()

    def _controllers(self) -> dict[str, str]:
        return {each.name: each.state for each in self._ask(manager.ListControllers).controller}

    def _switch(self, **controllers: list[str]) -> None:
        timeout = Duration(seconds=self._settings.answer_timeout_s).to_msg()
        strict = manager.SwitchController.Request.STRICT
        self._manage(manager.SwitchController, strictness=strict, timeout=timeout, **controllers)

    def _manage(self, kind: Any, **fields: Any) -> None:
        if not self._ask(kind, **fields).ok:
            raise DriverError(f"{self._clients[kind].srv_name} has refused; the driver's log says why")

    def _set(self, what: str, kind: Any, **fields: Any) -> None:
        if not (response := self._ask(kind, **fields)).success:
            raise DriverError(f"the robot refused {what}: {response.error}")

    def _ask(self, kind: Any, **fields: Any) -> Any:
        node, timeout_s = self._node, self._settings.answer_timeout_s
        try:
            return ask(node, self._clients[kind], kind.Request(**fields), timeout_s, node.check_open)
        except TimeoutError as error:
            raise DriverError(str(error)) from None


def main() -> None:
    with ExitStack() as cleanup:
        run_node(lambda: FrankaNode(lambda node: FrankaRos2(node, cleanup)))
