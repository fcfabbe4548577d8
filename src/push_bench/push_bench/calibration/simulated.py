"""A cell in PyBullet, with a hand that places the ball imperfectly. The calibration never sees its truth."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pybullet_data

from push_arm import Track, Unplannable
from push_arm.arm import Position
from push_arm.jointed.description import scene_robot, with_stick
from push_arm.jointed.kinematics import Chain
from push_core import InputError, Scene
from push_core.pose import Array
from push_perception.calibration.transforms import transformed
from push_sim.arm.body import ArmBody
from push_sim.arm.free_tip import FreeTip, TipPlan
from push_sim.arm.guiding import upright_at
from push_sim.kinect.camera import Kinect
from push_sim.world import World
from push_tools.calibration.cell import Mover, Sample

_LIFTED_M = 0.2
_EDGE_SPREAD_M = 0.02
_POSTURE_SPREAD_RAD = 0.1


def panda_urdf(scene: Scene) -> str:
    """PyBullet's own Panda, with the scene's base and stick."""
    folder = Path(pybullet_data.getDataPath(), "franka_panda")
    urdf = (folder / "panda.urdf").read_text().replace("package://", f"{folder}/")
    return with_stick(urdf, scene, "panda_link8")


class HandGuidedCell:
    """The `Cell` and the `Person` of a calibration. The arm jumps from place to place.

    `slip_m` is the hand's standard deviation across each edge and upwards. Along an edge it is 2 cm.
    """

    def __init__(
        self, franka: ArmBody, kinect: Kinect, slip_m: tuple[float, float], rng: np.random.Generator
    ) -> None:
        self._franka = franka
        self._home_rad = franka.angles_rad
        self._kinect = kinect
        self._slip_m = slip_m
        self._rng = rng

    def sample(self, frames: int) -> Sample:
        frames_mm = [self._kinect.render(None, self._franka.world.tip()) for _ in range(frames)]
        depth_m = np.array(frames_mm, np.float32) / 1000
        return Sample(depth_m, self._kinect.intrinsics, self._franka.angles_rad[None])

    def joint_angles(self) -> Array:
        return self._franka.angles_rad[None]

    def guide(self, instruction: str, place: Position) -> None:
        scene, (across_m, up_m) = self._franka.world.scene, self._slip_m
        at_a_stop = np.isclose(np.abs(place[:2]) + scene.pusher.radius, np.divide(scene.table.size, 2))
        self._guide_to(self._rng.normal(place, [*np.where(at_a_stop, across_m, _EDGE_SPREAD_M), up_m]))

    def permit(self, instruction: str) -> None:
        self._guide_to(self._rng.normal((0, 0, _LIFTED_M), _EDGE_SPREAD_M))

    @contextmanager
    def arm(self, scene: Scene) -> Iterator[Mover]:
        chain = Chain(panda_urdf(scene))

        def move(target: Position, via_home: bool) -> None:
            try:
                self._franka.place(upright_at(chain, target, self._home_rad))
            except InputError as error:
                raise Unplannable(str(error)) from None

        yield move

    def _guide_to(self, place: Array) -> None:
        posture_rad = self._rng.normal(self._home_rad, _POSTURE_SPREAD_RAD)
        self._franka.place(upright_at(self._franka.chain, tuple(place), posture_rad, roughly=True))


class MisplacedTip(FreeTip):
    """The tip of an arm whose base stands as in the world, and not as in the scene that it believes."""

    def __init__(self, world: World, believed: Scene) -> None:
        super().__init__(world)
        true_base, believed_base = (scene_robot(scene).base.matrix for scene in (world.scene, believed))
        self._true_from_believed = true_base @ np.linalg.inv(believed_base)

    def plan(self, tracks: Sequence[Track], table: Any = None) -> list[TipPlan]:
        placed = (
            replace(each, positions=transformed(self._true_from_believed, each.positions)) for each in tracks
        )
        return super().plan(list(placed), table)

    def tip(self) -> Position:
        x, y, z = transformed(np.linalg.inv(self._true_from_believed), np.array(super().tip())).tolist()
        return x, y, z
