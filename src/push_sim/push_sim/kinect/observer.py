"""The simulated Kinect and the tracker, in one process, as an observer of each object."""

import math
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

WATCH_PERIOD_S = 0.1  # Every third frame, since frames take most of a simulation's time.


class CameraFeed:
    """A stream of poses for each object, on the simulation's clock: each wait renders and tracks a frame."""

    def __init__(self, world: Simulation, kinect: Kinect, tracker: Tracker, arm: Arm[Any]) -> None:
        self._world = world
        self._arm = arm
        self._kinect = kinect
        self._frame_s = -math.inf
        self.tracker = tracker
        clock = Clock(lambda: world.time_s, self._track_next_frame)
        self.streams = {name: PoseStream(clock.now_s, clock=clock) for name in tracker.scene.prisms}

    def refresh(self, period_s: float = WATCH_PERIOD_S) -> None:
        """Take a frame of this instant. Several objects share one frame for about `period_s`."""
        if self._world.time_s - self._frame_s > (0.9 * period_s if len(self.streams) > 1 else 0.0):
            self._track_frame()

    def _track_next_frame(self) -> None:
        due_s = self._world.time_s + FRAME_PERIOD_S
        while self._world.time_s < due_s - 1e-9:
            self._world.step()
        self._track_frame()

    def _track_frame(self) -> None:
        world, tracker = self._world, self.tracker
        self._kinect.scene, self._frame_s = world.scene, world.time_s
        poses = world.object_poses() if world.object_tilt_rad() <= MAX_TILT_RAD else None
        depth_m = self._kinect.render(poses, world.tip()) * 0.001
        with suppress(PushError):  # The tracker keeps it among its problems.
            for name, estimate in tracker.update_all(depth_m, world.time_s, self._arm.tip()).items():
                self.streams[name].add(estimate)
        for name, problem in tracker.problems.items():
            self.streams[name].report(problem)
        for stream in self.streams.values():
            stream.unlisted = tracker.unlisted


class CameraObserver:
    """`push_server`'s observer of one object. Looks at several with one `after_s` share their frames."""

    def __init__(self, feed: CameraFeed, name: str, watches: bool = True) -> None:
        self._feed, self._name, self._watches = feed, name, watches
        self._stream = feed.streams[name]

    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        return StreamObserver(self._stream, self._fusion, Timeouts()).observe(after_s, quick)

    def sight(self) -> Estimate | None:
        if not self._watches:
            return None
        self._feed.refresh(FRAME_PERIOD_S if self._name == self._feed.tracker.nearest else WATCH_PERIOD_S)
        return self._stream.newest

    def _fusion(self, after_s: float, quick: bool) -> Fusion:
        return Fusion(self._feed.tracker.scene.focus(self._name, {}), after_s, quick=quick)
