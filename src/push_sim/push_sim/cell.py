"""The one way to put a simulated world behind the loop's seams."""

from contextlib import suppress
from typing import Any

from push_arm import Arm, ArmExecutor
from push_arm.motion.executor import Withdrawn, unmonitored
from push_core import Scene
from push_perception import Tracker
from push_sim.arm.free_tip import FreeTip, Simulation
from push_sim.kinect.camera import Kinect
from push_sim.kinect.observer import CameraFeed, CameraObserver
from push_sim.kinect.watched_arm import WatchedArm
from push_sim.truth import TruthObserver


class SimulatedCell:
    """The `observer` and the `executor` of `run_goal`, both on the world's simulated time.

    `observers` has one for each object, as `run_arrangement` needs.

    With a `kinect` the objects are seen by a `tracker`, which by default is told how they truly start, so
    that it knows their fronts and which look-alike is which. Without one, the true poses are observed.
    `arm` is by default a free-flying tip. `scene` is what the tracker and the executor are told; by default
    it is the world's own. Unless `watches` is false, the camera also sees while the arm moves, so that
    strokes are steered and a new thing on the table stops them.
    """

    def __init__(
        self,
        world: Simulation,
        kinect: Kinect | None = None,
        arm: Arm[Any] | None = None,
        tracker: Tracker | None = None,
        scene: Scene | None = None,
        watches: bool = True,
    ) -> None:
        scene, arm = scene or world.scene, arm or FreeTip(world)
        self.observers: dict[str, TruthObserver | CameraObserver]
        if kinect:
            poses = world.object_poses() if scene.objects else None
            tracker = tracker or Tracker(scene, kinect.intrinsics, world.object_pose().yaw, poses)
            feed = CameraFeed(world, kinect, tracker, arm)
            self.observers = {name: CameraObserver(feed, name, watches) for name in scene.prisms}
            arm = WatchedArm(arm, feed, lambda: world.time_s) if watches else arm
        else:
            self.observers = {name: TruthObserver(world, name) for name in scene.prisms}
            if not scene.robot:  # The tip need not show itself to a camera that is not used.
                scene = scene.replace(camera=None)
        self.observer = next(iter(self.observers.values()))
        self.executor = ArmExecutor(scene, arm, lambda: world.time_s)
        self._parked = arm.tip()

    def clear_view(self) -> bool:
        """Take the tip back to where it started, as the loop asks when the arm may hide an object."""
        before = self.executor.tip()
        with suppress(Withdrawn):
            self.executor.step_aside(self._parked, unmonitored)
        return self.executor.tip() != before
