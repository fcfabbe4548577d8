"""A cell in PyBullet, with a hand that places the ball imperfectly. The calibration never sees its truth."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from push_arm.arm import Position
from push_arm.jointed.arm import JointArm
from push_arm.models import arm_model
from push_core import Scene
from push_core.pose import Array
from push_sim.arm.franka import Franka
from push_sim.kinect.camera import Kinect
from push_tools.calibration.cell import Mover, Sample

_LIFTED_M = 0.2
_EDGE_SPREAD_M = 0.02
_STEPS, _STEP_RAD, _NUDGE_RAD = 25, 0.3, 1e-6


class SimulatedCell:
    """Also the `Person`. `make_arm` gives the arm that a scene describes, on the true Franka's joints.

    `slip_m` is the hand's standard deviation across each edge and upwards. Along an edge it is 2 cm.
    """

    def __init__(
        self,
        franka: Franka,
        kinect: Kinect,
        make_arm: Callable[[Scene], JointArm],
        slip_m: tuple[float, float],
        rng: np.random.Generator,
    ) -> None:
        self._franka = franka
        self._kinect = kinect
        self._make_arm = make_arm
        self._slip_m = slip_m
        self._rng = rng

    def sample(self, frames: int) -> Sample:
        frames_mm = [self._kinect.render(None, self._franka.world.tip()) for _ in range(frames)]
        depth_m = np.array(frames_mm, np.float32) / 1000
        return Sample(depth_m, self._kinect.intrinsics, self._franka.angles_rad[None])

    def guide(self, instruction: str, place: Position) -> None:
        scene, (across_m, up_m) = self._franka.world.scene, self._slip_m
        at_a_stop = np.isclose(np.abs(place[:2]) + scene.pusher.radius, np.divide(scene.table.size, 2))
        self._put(self._rng.normal(place, [*np.where(at_a_stop, across_m, _EDGE_SPREAD_M), up_m]))

    def permit(self, instruction: str) -> None:
        self._put(self._rng.normal((0, 0, _LIFTED_M), _EDGE_SPREAD_M))

    @contextmanager
    def arm(self, scene: Scene) -> Iterator[Mover]:
        arm = self._make_arm(scene)

        def move(target: Position, via_home: bool) -> None:
            if via_home:
                arm.park(np.array(arm_model(scene).home), scene.obstacles, lambda: None, slowly=True)
            arm.move_tip(target, scene.obstacles, lambda: None)

        yield move

    def _put(self, place: Array) -> None:
        """In some easy posture, with the stick only roughly upright."""
        franka, chain = self._franka, self._franka.chain
        low, high = np.transpose([joint.range_rad for joint in chain.joints])
        easy = np.clip(self._rng.normal(arm_model(franka.world.scene).home, 0.1), low + 0.1, high - 0.1)

        def misses(angles: Array) -> Array:
            frames = chain.tip_frames(angles)
            return np.hstack([frames[:, :3, 3] - place, 0.01 * frames[:, :2, 2], 0.002 * (angles - easy)])

        angles, nudges = easy, _NUDGE_RAD * np.eye(len(easy) + 1, len(easy), -1)
        for _ in range(_STEPS):
            here, *near = misses(angles + nudges)
            step = np.linalg.lstsq((near - here).T / _NUDGE_RAD, -here, rcond=None)[0]
            angles = np.clip(angles + step / max(np.abs(step).max() / _STEP_RAD, 1), low + 0.05, high - 0.05)
        franka.angles_rad = angles
        franka.hold()
        x, y, z = chain.tips(franka.angles_rad).tolist()
        franka.world.place_tip((x, y, z))
