"""The table, the objects, the obstacles and a free-flying tip in PyBullet."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Self

import numpy as np

from push_arm.arm import Position
from push_core import Obstacle, Pose2D, Scene
from push_core.pose import Array, from_frame
from push_sim.bodies import load_prism, mass_centre, put_down
from push_sim.bullet import Client, pybullet
from push_sim.physics import Physics
from push_sim.slider import Slider
from push_sim.starts import Start, parked_tip, start_poses

STEP_S = 1 / 240
_TIP_MASS_KG = 1e4  # So heavy that the object cannot deflect it within a step.
_TABLE_THICKNESS_M = 0.04
_LEVEL = (0.0, 0.0, 0.0, 1.0)


def _tip_shape(client: Client, scene: Scene) -> int:
    radius_m = scene.pusher.radius
    if scene.pusher.is_ball:
        return client.createCollisionShape(pybullet.GEOM_SPHERE, radius=radius_m)
    length_m = scene.object.height + 2 * radius_m
    middle = (0, 0, length_m / 2 - radius_m)
    return client.createCollisionShape(
        pybullet.GEOM_CYLINDER, radius_m, height=length_m, collisionFramePosition=middle
    )


class World:
    """One simulation, for use from one thread at a time. `on_step` callbacks run after every step."""

    def __init__(
        self, scene: Scene, physics: Physics | None = None, start: Start = None, gui: bool = False
    ) -> None:
        self.scene = scene
        self.physics = physics = physics or Physics()
        self.time_s = 0.0
        self.on_step: list[Callable[[], None]] = []
        self.client = client = Client(gui)
        client.setGravity(0, 0, -9.81)
        client.setPhysicsEngineParameter(
            fixedTimeStep=STEP_S, enableFileCaching=0, deterministicOverlappingPairs=1
        )

        # A round table is simulated as the square round it, since a flat box rocks on Bullet's cylinder.
        slab = client.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=np.array([*scene.table.size, _TABLE_THICKNESS_M]) / 2
        )
        look = -1
        if radius_m := scene.table.disc:
            look = client.createVisualShape(pybullet.GEOM_CYLINDER, radius_m, length=_TABLE_THICKNESS_M)
        self._table = table = client.createMultiBody(0, slab, look, (0, 0, -_TABLE_THICKNESS_M / 2))
        self._tip = client.createMultiBody(_TIP_MASS_KG, _tip_shape(client, scene))
        self._sliders = {name: Slider(client, prism, physics) for name, prism in scene.prisms.items()}
        self._obstacles: list[int] = []

        client.changeDynamics(
            table, -1, lateralFriction=physics.table_friction, restitution=physics.restitution
        )
        client.changeDynamics(
            self._tip,
            -1,
            lateralFriction=physics.pusher_friction,
            linearDamping=0,
            localInertiaDiagonal=[1e3] * 3,
        )
        client.setCollisionFilterPair(self._tip, table, -1, -1, 0)
        for body, colour in [
            (table, (0.85, 0.8, 0.7)),
            *((slider.body, (0.95, 0.7, 0.2)) for slider in self._sliders.values()),
            (self._tip, (0.1, 0.3, 0.9)),
        ]:
            client.changeVisualShape(body, -1, rgbaColor=(*colour, 1))
        client.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0)
        client.resetDebugVisualizerCamera(0.7, 0, -50, (0, 0, 0))

        self._starts = start_poses(scene, start)
        self.place_tip(parked_tip(scene, self._starts))
        self.set_obstacles(scene.obstacles)
        for name, pose in self._starts.items():
            self.place_object(pose, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.disconnect()

    def object_pose(self, name: str | None = None) -> Pose2D:
        """The truth, of the named object or else of the first."""
        return self._slider(name).pose()

    def object_poses(self) -> dict[str, Pose2D]:
        return {name: slider.pose() for name, slider in self._sliders.items()}

    def object_tilt_rad(self) -> float:
        """The most that an object leans; large once one has toppled or left the table."""
        return max(slider.tilt_rad() for slider in self._sliders.values())

    def place_object(self, pose: Pose2D, name: str | None = None) -> None:
        """Put an object down at rest, as a hand would."""
        self._slider(name).place(pose)

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """Replace the obstacles. A tip that is still parked stays above them."""
        for body in self._obstacles:
            self.client.removeBody(body)
        is_parked = self.tip() == parked_tip(self.scene, self._starts)
        self.scene = self.scene.replace(obstacles=obstacles)
        if is_parked and self.scene.pusher.lifts:
            self.place_tip(parked_tip(self.scene, self._starts))
        self._obstacles = [load_prism(self.client, obstacle, None) for obstacle in obstacles]
        for body, obstacle in zip(self._obstacles, obstacles, strict=True):
            put_down(self.client, body, mass_centre(obstacle, None), Pose2D(*obstacle.pose))
            self._wake()
            self.client.changeVisualShape(body, -1, rgbaColor=(0.4, 0.4, 0.45, 1))

    def bodies(self) -> dict[str, int]:
        """PyBullet's ids of all but the tip, by name."""
        obstacles = {f"obstacle {number}": body for number, body in enumerate(self._obstacles, 1)}
        objects = {
            f"object {name}" if self.scene.objects else name: each.body
            for name, each in self._sliders.items()
        }
        return {"table": self._table, **objects, **obstacles}

    def show_target(self, pose: Pose2D, name: str | None = None) -> None:
        """Draw an object's outline at a pose, for whoever watches the window."""
        corners = np.pad(
            from_frame(pose, self._slider(name).prism.footprint.outline),
            ((0, 0), (0, 1)),
            constant_values=0.001,
        )
        for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            self.client.addUserDebugLine(start, end, (0.0, 0.55, 0.25), lineWidth=3)

    def tip(self) -> Position:
        return self._tip_position

    def tip_force_n(self) -> Array:
        """The (3,) normal force that the tip exerted in the last step."""
        contacts = self.client.getContactPoints(bodyA=self._tip)
        return -sum((each[9] * np.array(each[7]) for each in contacts), np.zeros(3))

    def place_tip(self, position: Position) -> None:
        """Put the tip somewhere without passing through the space between."""
        self._tip_position = position
        self._wake()
        self.client.resetBasePositionAndOrientation(self._tip, position, _LEVEL)

    def step(self, tip: Position | None = None) -> None:
        """Advance by `STEP_S`, carrying the tip to a nearby position or holding it."""
        before, after, sliders = self._tip_position, tip or self._tip_position, self._sliders.values()
        if is_moving := tuple(after) != before:
            for slider in sliders:
                slider.wake_near_tip(after, self.scene.pusher.radius)
        is_awake = any(slider.is_awake for slider in sliders)
        if is_moving or is_awake:
            self.client.resetBasePositionAndOrientation(self._tip, before, _LEVEL)
        if is_awake:
            for slider, other in permutations(sliders, 2):
                slider.wake_near(other)
            for slider in sliders:
                slider.before_step()
            vx, vy, vz = ((end - start) / STEP_S for start, end in zip(before, after, strict=True))
            self.client.resetBaseVelocity(self._tip, (vx, vy, vz + 9.81 * STEP_S))
            self.client.stepSimulation()
            for slider in sliders:
                slider.after_step()
        self._tip_position = (after[0], after[1], after[2])
        self.time_s += STEP_S
        for callback in self.on_step:
            callback()

    def _slider(self, name: str | None) -> Slider:
        return self._sliders[name or next(iter(self._sliders))]

    def _wake(self) -> None:
        for slider in self._sliders.values():
            slider.wake()
