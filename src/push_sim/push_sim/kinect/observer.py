"""The simulated Kinect and the tracker, in one process, as an observer."""

from contextlib import suppress
from typing import Any

from push_arm import Arm
from push_core import Estimate, PushError
from push_core.waiting import Clock
from push_perception import Tracker
from push_perception.fusion import Fusion
from push_perception.observer import PoseStream, StreamObserver, Timeouts
from push_sim.arm.free_tip import Simulation
from push_sim.kinect.camera import FRAME_PERIOD_S, Kinect
from push_sim.truth import MAX_TILT_RAD


class CameraObserver:
    """`push_server`'s observer on the simulation's clock: each wait renders and tracks one more frame."""

    def __init__(
        self, world: Simulation, kinect: Kinect, tracker: Tracker, arm: Arm[Any], watches: bool = True
    ) -> None:
        self._watches = watches
        self._world = world
        self._arm = arm
        self.kinect = kinect
        self.tracker = tracker
        clock = Clock(lambda: world.time_s, self._track_next_frame)
        self._stream = PoseStream(clock.now_s, clock=clock)

    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        return StreamObserver(self._stream, self._fusion, Timeouts()).observe(after_s, quick)

    def sight(self) -> Estimate | None:
        if not self._watches:
            return None
        if not ((newest := self._stream.newest) and newest.stamp_s == self._world.time_s):
            self._track_frame()
        return self._stream.newest

    def _fusion(self, after_s: float, quick: bool) -> Fusion:
        return Fusion(self.tracker.scene, after_s, quick=quick)

    def _track_next_frame(self) -> None:
        due_s = self._world.time_s + FRAME_PERIOD_S
        while self._world.time_s < due_s - 1e-9:
            self._world.step()
        self._track_frame()

    def _track_frame(self) -> None:
        world, tracker = self._world, self.tracker
        self.kinect.scene = world.scene
        pose = world.object_pose() if world.object_tilt_rad() <= MAX_TILT_RAD else None
        depth_m = self.kinect.render(pose, world.tip()) * 0.001
        with suppress(PushError):  # The tracker keeps it as its problem.
            if estimate := tracker.update(depth_m, world.time_s, self._arm.tip()):
                self._stream.add(estimate)
        self._stream.unlisted = tracker.unlisted
        if tracker.problem:
            self._stream.report(tracker.problem)
