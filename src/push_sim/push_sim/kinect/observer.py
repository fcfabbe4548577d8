"""The simulated Kinect and the tracker, in one process, as an observer."""

from push_core import Estimate
from push_perception import Tracker
from push_perception.fusion import Look
from push_sim.arm.free_tip import Simulation
from push_sim.kinect.camera import FRAME_PERIOD_S, Flaws, Kinect
from push_sim.truth import MAX_TILT_RAD


class CameraObserver:
    """The simulation runs on, with the tip held still, while the camera looks.

    `flaws` and `hand` are as for `Kinect`, and `start_yaw` as for `Tracker`.
    """

    def __init__(
        self,
        world: Simulation,
        seed: int = 0,
        flaws: Flaws | None = None,
        hand: str | None = None,
        start_yaw: float = 0.0,
    ) -> None:
        self._world = world
        self.kinect = Kinect(world.scene, seed, flaws=flaws, hand=hand)
        self.tracker = Tracker(world.scene, self.kinect.intrinsics, start_yaw)

    def observe(self, after_s: float | None) -> Estimate:
        world, tracker = self._world, self.tracker
        self.kinect.scene = tracker.scene = world.scene
        look = Look(world.scene, world.time_s if after_s is None else after_s, world.time_s)
        while True:
            due_s = world.time_s + FRAME_PERIOD_S
            while world.time_s < due_s - 1e-9:
                world.step()
            pose = world.object_pose() if world.object_tilt_rad() <= MAX_TILT_RAD else None
            estimate = tracker.update(self.kinect.render(pose, world.tip()) * 0.001, world.time_s)
            if estimate and (fused := look.add(estimate, world.time_s)):
                return fused
            look.check(world.time_s, tracker.problem)
