"""franka-sim's server, taught what a real robot does about contacts, settings and a pulled cable."""

import contextlib
import select
import socket
import struct
import threading
import time

import numpy as np
from franka_sim import FrankaSimServer, MessageHeader, RobotMode
from franka_sim.franka_protocol import (
    COMMAND_PORT,
    ControllerMode,
    MoveCommand,
    MoveStatus,
    SetCollisionBehaviorCommand,
    SetLoadCommand,
)

from push_core import InputError
from push_sim.rehearsal.backend import Backend
from push_sim.rehearsal.model import STEP_S
from push_sim.rehearsal.network import ADDRESS
from push_sim.rehearsal.reflexes import CARTESIAN_REFLEX, LOST_COMMUNICATION, Thresholds, reflexes
from push_sim.rehearsal.world import ArmWorld

_COMMAND = struct.Struct("<Q305x?7d?")
"""The answered state's number, whether the motion is over, the torques, and whether those are."""
_NOT_POSSIBLE = struct.pack("<B3x", 1)
_KEPT_BETWEEN_CLIENTS = ("errors", "reflex_reason", "m_load", "F_x_Cload", "I_load")
_STEPS_PER_ESTIMATE = 10
_COMMAND_TIMEOUT_S = 0.1
_MAX_LAG_S = 0.05
_SETTLING_S = 0.5
_KEEPALIVE_S = 4.0
"""How long libfranka's TCP socket takes to notice a silent peer."""


class RehearsalServer(FrankaSimServer):
    """Serves torque control only. Time stands still while no driver is connected.

    The physics waits for the answer to each state, so a busy computer slows the arm down, where a real
    robot would stop with `communication_constraints_violation`.
    """

    udp_socket: socket.socket | None
    _motion_has_commands: bool

    def __init__(self, world: ArmWorld, steps_per_cycle: int = 1, port: int = COMMAND_PORT) -> None:
        self._world, self._backend, self._steps = world, Backend(world), steps_per_cycle
        self._thresholds = Thresholds()
        self._refuses_load = False
        self._plugged_in, self._cut_off = True, False
        super().__init__(
            ADDRESS,
            port,
            physics_sim=self._backend,
            enable_gripper=False,
            enforce_comm_constraints=False,
            enforce_motion_limits=False,
        )

    def listen(self) -> None:
        """Serve one driver after another, in the background."""
        try:
            self._bind_listener()
        except OSError as error:
            raise InputError(f"cannot serve on {ADDRESS}: {error.strerror}; stop the other robot") from None
        threading.Thread(target=self.run_server, daemon=True).start()

    def trip_reflex(self) -> None:
        self._abort_with_error(CARTESIAN_REFLEX, "a rehearsed collision")

    def refuse_load(self, refuse: bool) -> None:
        self._refuses_load = refuse

    def plug_in(self, plugged_in: bool) -> None:
        """A connection does not survive being unplugged, however briefly."""
        self._plugged_in = plugged_in
        if not plugged_in:
            self._cut_off = True
            if not self._world.held:
                self._abort_with_error(LOST_COMMUNICATION, "the cable is pulled")

    def reset_state(self) -> None:
        with self._motion_lock:
            before = self.robot_state.state
            super().reset_state()
            self.robot_state.state.update({key: before[key] for key in _KEPT_BETWEEN_CLIENTS})
            if any(before["errors"]):
                self.robot_state.set_robot_mode(RobotMode.kReflex)

    def handle_client(self, client: socket.socket) -> None:
        self._cut_off = not self._plugged_in
        if self._cut_off:
            client.close()
        else:
            super().handle_client(client)

    def handle_move_command(self, client: socket.socket, header: MessageHeader, payload: bytes) -> None:
        if MoveCommand.from_bytes(payload).controller_mode == ControllerMode.kExternalController:
            super().handle_move_command(client, header, payload)
        else:
            self.send_move_response(client, header.command_id, MoveStatus.kCommandNotPossibleRejected)

    def handle_set_load_command(self, client: socket.socket, header: MessageHeader, payload: bytes) -> None:
        if self._refuses_load or not self._world.held:
            return self._refuse(client, header)
        load = SetLoadCommand.from_bytes(payload)
        self._world.declare_load(load.m_load, load.F_x_Cload)
        return super().handle_set_load_command(client, header, payload)

    def handle_set_collision_behavior_command(
        self, client: socket.socket, header: MessageHeader, payload: bytes
    ) -> None:
        if not self._world.held:
            return self._refuse(client, header)
        asked = SetCollisionBehaviorCommand.from_bytes(payload)
        self._thresholds = Thresholds(
            asked.lower_torque_thresholds_nominal,
            asked.upper_torque_thresholds_nominal,
            asked.lower_force_thresholds_nominal,
            asked.upper_force_thresholds_nominal,
        )
        return super().handle_set_collision_behavior_command(client, header, payload)

    def handle_automatic_error_recovery_command(
        self, client: socket.socket, header: MessageHeader, payload: bytes
    ) -> None:
        if self._cut_off or not self._world.held:
            return self._refuse(client, header)
        self._world.hold()  # Anew, so that the arm stops leaning on what it hit.
        return super().handle_automatic_error_recovery_command(client, header, payload)

    def start_robot_state_transmission(self, address: str, port: int) -> None:
        """One thread's loop in place of franka-sim's three, which cost most of a core between them."""
        self.client_address, self.client_udp_port = address, port
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            link.bind((ADDRESS, 0))
            self.udp_socket, self.transmitting_state = link, True
            self._stream(link)
            self.udp_socket, self.transmitting_state = None, False
        if self._cut_off:
            self._world.step(self._backend.torques_nm, round(_SETTLING_S / STEP_S))
            time.sleep(_KEEPALIVE_S)
            with contextlib.suppress(OSError):
                self.client_socket.shutdown(socket.SHUT_RDWR)

    def _stream(self, link: socket.socket) -> None:
        due_s, steps_since_estimate = time.monotonic(), _STEPS_PER_ESTIMATE
        while self.connection_running and not self._cut_off:
            if steps_since_estimate >= _STEPS_PER_ESTIMATE:
                self._update_forces()
                steps_since_estimate = 0
            self._send_state(link)
            if self._take_commands(link):
                self._world.step(self._backend.torques_nm, self._steps)
                steps_since_estimate += self._steps
            now_s = time.monotonic()
            due_s = max(due_s, now_s - _MAX_LAG_S) + self._steps * STEP_S
            if due_s > now_s:
                time.sleep(due_s - now_s)

    def _update_forces(self) -> None:
        forces = self._backend.estimate_forces()
        flags = self._thresholds.exceeded(forces.contact_torques_nm, forces.wrench)
        pose = forces.base_from_tool.ravel("F").tolist()
        self.robot_state.state.update(
            flags,
            O_T_EE=pose,
            O_T_EE_d=pose,
            O_T_EE_c=pose,
            O_F_ext_hat_K=forces.wrench.tolist(),
            K_F_ext_hat_K=np.ravel(forces.wrench.reshape(2, 3) @ forces.base_from_tool[:3, :3]).tolist(),
            tau_ext_hat_filtered=forces.contact_torques_nm.tolist(),
            tau_J=forces.motor_torques_nm.tolist(),
            control_command_success_rate=float(not self._world.held),
        )
        if not self._world.held and (errors := reflexes(flags)):
            self._abort_with_error(errors, f"a collision with a force of {forces.wrench[:3].round(1)} N")

    def _send_state(self, link: socket.socket) -> None:
        with self._motion_lock:
            state = self.robot_state.state
            state["q"], state["dq"] = self._world.joints()
            for _ in range(self._steps):
                self.robot_state.update()
            self._states_packed += 1
            self._last_published_message_id = state["message_id"]
            link.sendto(self.robot_state.pack_state(), (self.client_address, self.client_udp_port))
        self._flush_pending_move_response()

    def _take_commands(self, link: socket.socket) -> bool:
        """Whether the physics may go on: not if a controller that has begun to command stays silent."""
        awaited = self._motion_has_commands and not self._world.held
        while select.select([link], [], [], _COMMAND_TIMEOUT_S if awaited else 0.0)[0]:
            awaited = False
            number, motion_over, *torques_nm, torques_over = _COMMAND.unpack(link.recv(_COMMAND.size))
            with self._motion_lock:
                if motion_over or torques_over:
                    self._finish_motion({"message_id": number})
                elif not self._world.held:
                    self._motion_has_commands = True
                    self.robot_state.state["tau_J_d"] = self._backend.torques_nm = torques_nm
        return not awaited

    def _abort_with_error(self, errors: int | list[int], reason: str) -> None:
        """franka-sim would list the causes of every motion's end as those of the last."""
        with self._motion_lock:
            self.robot_state.state["reflex_reason"] = list(self.robot_state.state["errors"])
            super()._abort_with_error(errors, reason)

    def _refuse(self, client: socket.socket, header: MessageHeader) -> None:
        header.size = len(header.to_bytes() + _NOT_POSSIBLE)
        self._send_tcp(client, header.to_bytes() + _NOT_POSSIBLE)

    def _send_tcp(self, client: socket.socket, message: bytes) -> None:
        if not self._cut_off:
            super()._send_tcp(client, message)
