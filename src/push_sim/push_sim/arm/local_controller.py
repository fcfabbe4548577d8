"""The simulated arm as a `Controller` in the same process. Waiting is what advances the simulation."""

from push_arm.jointed.trajectory import Trajectory
from push_core.pose import Array
from push_sim.arm.body import ArmBody, check_acceptable
from push_sim.world import STEP_S


class LocalController:
    """Runs trajectories on the simulated arm, without ROS. It is also the `Motion` of the last one sent."""

    def __init__(self, body: ArmBody) -> None:
        self._body = body
        self._rejection: str | None = None
        self._sent_s = 0.0

    def problem(self) -> None:
        """The simulation is always ready."""

    def keep_alive(self) -> None:
        """No watchdog is needed, as nothing moves unless it is waited for."""

    def tare(self) -> None:
        """The simulated Panda feels no force."""

    def joints(self) -> Array:
        return self._body.angles_rad

    def await_joints(self) -> bool:
        return True

    def send(self, trajectory: Trajectory) -> "LocalController":
        self._sent_s = self._body.world.time_s
        try:
            check_acceptable(trajectory)
        except ValueError as error:
            self._rejection = f"the controller rejected the trajectory: {error}"
        else:
            self._rejection = None
            self._body.follow(trajectory)
        return self

    def wait(self, timeout_s: float) -> bool:
        for _ in range(round(timeout_s / STEP_S)):
            if self._body.moving:
                self._body.step()
        return not self._body.moving

    def elapsed_s(self) -> float:
        return self._body.world.time_s - self._sent_s

    def tracking(self) -> None:
        """The simulated joints never trail."""

    def cancel(self) -> None:
        self._body.hold()

    def failure(self) -> str | None:
        return self._rejection
