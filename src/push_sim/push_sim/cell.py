"""The one way to put a simulated world behind the loop's seams."""

from typing import Any

from push_arm import Arm, ArmExecutor
from push_core import Scene
from push_perception import Tracker
from push_sim.arm.free_tip import FreeTip, Simulation
from push_sim.kinect.camera import Kinect
from push_sim.kinect.observer import CameraObserver
from push_sim.kinect.watched_arm import WatchedArm
from push_sim.truth import TruthObserver


class SimulatedCell:
    """The `observer` and the `executor` of `run_goal`, both on the world's simulated time.

    `observers` has one for each object, as `run_arrangement` needs.

    With a `kinect` the object is seen by a `tracker`, which by default starts from the object's true yaw,
    so that it knows which end of a symmetric object is the front. Without one, the true pose is observed.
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
        self.observer: TruthObserver | CameraObserver = TruthObserver(world)
        if kinect:
            tracker = tracker or Tracker(scene, kinect.intrinsics, world.object_pose().yaw)
            self.observer = CameraObserver(world, kinect, tracker, arm, watches)
            arm = WatchedArm(arm, self.observer, lambda: world.time_s) if watches else arm
        elif not scene.robot:
            scene = scene.replace(camera=None)  # The tip need not show itself to a camera that is not used.
        self.observers = {
            name: self.observer if kinect else TruthObserver(world, name) for name in scene.prisms
        }
        self.executor = ArmExecutor(scene, arm, lambda: world.time_s)
