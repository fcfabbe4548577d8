"""franka_ros2 as it was seen to behave against franka-sim, behind the `Driver` seam."""

from push_arm.franka.session import DriverError, Mode, RobotState


class FakeDriver:
    """A reflex or a pulled cable stops every controller without a word. Only a new process connects again.

    `on_halt(True)` is called when the controller stops holding the arm, and `on_halt(False)` when it starts.
    """

    def __init__(self, on_halt=lambda halted: None):
        self.on_halt, self.calls = on_halt, []
        self.plugged_in, self.connected, self.exited = True, False, False
        self.broadcasting = self.commanding = False
        self.blocked_by, self.errors, self.force_n = None, (), 0.0
        self.load = self.reflex_force_n = self.load_refusal = None

    def trip_reflex(self):
        self.blocked_by, self.errors = Mode.REFLEX, ("cartesian_reflex",)
        self._fail()

    def press_user_stop(self):
        self.blocked_by = Mode.USER_STOPPED
        self._fail()

    def unplug(self):
        self.plugged_in = self.connected = False
        self._fail()

    def _fail(self):
        self.broadcasting = self.commanding = False
        self.on_halt(True)

    def restart(self):
        self.calls.append("restart")
        self.load = self.reflex_force_n = None
        self.exited, self.commanding = False, False
        self.connected = self.broadcasting = self.plugged_in
        if not self.connected:
            raise DriverError("the driver has not reached the robot")

    def has_exited(self):
        return self.exited

    def state(self):
        mode = self.blocked_by or (Mode.MOVE if self.commanding else Mode.IDLE)
        force_n = (self.force_n, 0.0, 0.0)
        state = RobotState(mode, self.errors, force_n, force_n)
        return state if self.broadcasting and not self.exited else None

    def wake(self):
        self.calls.append("wake")
        if not self.connected:
            raise DriverError("set_hardware_component_state has refused")
        self.broadcasting = True

    def clear_errors(self):
        self.calls.append("clear_errors")
        self.blocked_by, self.errors = None, ()

    def set_load(self, load):
        self._accept("set_load", self.load_refusal)
        self.load = load

    def set_reflex_force(self, force_n):
        self._accept("set_reflex_force")
        self.reflex_force_n = force_n

    def _accept(self, setter, refusal=None):
        self.calls.append(setter)
        if refusal or self.commanding or self.blocked_by:
            raise DriverError(f"the robot refused {setter}: {refusal or 'not possible in the current mode'}")

    def set_commanding(self, active):
        if active:
            self.calls.append("command")
            assert self.load is not None, "the arm was commanded without its load"
            assert self.reflex_force_n is not None, "the arm was commanded without a force limit"
            assert self.broadcasting
            assert not self.blocked_by
        self.commanding, self.force_n = active, 0.0
        self.on_halt(not active)
