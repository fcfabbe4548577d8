"""The simulator's own pose as an observer."""

from push_core import ErrorCode, Estimate, PushError
from push_sim.arm.free_tip import Simulation

MAX_TILT_RAD = 0.1


class TruthObserver:
    def __init__(self, world: Simulation, name: str | None = None) -> None:
        self._world, self._name = world, name

    def sight(self) -> Estimate:
        return self.observe(None)

    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        if self._world.object_tilt_rad() > MAX_TILT_RAD:
            raise PushError(ErrorCode.OBJECT_LOST, "the object has toppled or left the table")
        return Estimate(self._world.object_pose(self._name), stamp_s=self._world.time_s)
