"""The table, the object, the obstacles and a free-flying tip in PyBullet."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np

from push_arm.arm import Position
from push_arm.motion.room import Block, Blocks
from push_core import Obstacle, Pose2D, Scene
from push_core.pose import Array, from_frame, rotate
from push_core.scene.schema import Prism
from push_sim.bodies import load_prism, mass_centre
from push_sim.bullet import Client, pybullet
from push_sim.physics import Physics

STEP_S = 1 / 240
_PARKED_ABOVE_OBJECT_M = 0.15
_PARKED_ABOVE_OBSTACLES_M = 0.02
_TIP_MASS_KG = 1e4  # So heavy that the object cannot deflect it within a step.
_TABLE_THICKNESS_M = 0.04
_STEPS_TO_SLEEP = 12
_RESTING_M_S = 0.002
_WAKING_GAP_M = 0.003
_LEVEL = (0.0, 0.0, 0.0, 1.0)
_ORIGIN = Pose2D(0.0, 0.0, 0.0)


def parked_tip(scene: Scene, start: Pose2D = _ORIGIN) -> Position:
    """Where a free tip starts: over the table's far edge, and higher than everything on the table.

    One that is never lifted starts on that edge, as near to its middle as the things on the table allow.
    """
    if not scene.pusher.lifts:
        far = (0.0, scene.table.size[1] / 2)
        edge = sorted(scene.table.shape.exterior.segmentize(0.02).coords, key=partial(math.dist, far))
        places = np.insert(edge, 2, scene.tip_height_m, axis=1)
        things = [Block(scene.object.footprint, start, scene.object.height), *map(Block.of, scene.obstacles)]
        return tuple(
            places[
                np.minimum(Blocks(things, scene.pusher).gaps(places), 2 * scene.clearance).argmax()
            ].tolist()
        )
    clear_m = scene.pusher.radius + _PARKED_ABOVE_OBSTACLES_M
    heights_m = [
        scene.object.height + _PARKED_ABOVE_OBJECT_M,
        *(each.height + clear_m for each in scene.obstacles),
    ]
    return 0.0, scene.table.size[1] / 2, max(heights_m)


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
        self, scene: Scene, physics: Physics | None = None, start: Pose2D = _ORIGIN, gui: bool = False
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
        self._object = load_prism(client, scene.object, physics)
        self._mass_centre = mass_centre(scene.object, physics)
        self._obstacles: list[int] = []
        self._span_m = scene.object.footprint.outer_radius_m + math.hypot(*physics.centre_of_mass_m)
        self._last_seen = start.x, start.y
        self._steps_at_rest = 0

        # Bullet multiplies the coefficients of the two bodies in a contact.
        client.changeDynamics(self._object, -1, lateralFriction=1.0, restitution=1.0)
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
        if physics.even_friction:
            roll = physics.mass_kg * scene.object.height**2 / 24
            spin = physics.mass_kg * scene.object.footprint.gyration_radius_m**2
            client.changeDynamics(self._object, -1, localInertiaDiagonal=(roll, roll, spin))
        client.setCollisionFilterPair(self._tip, table, -1, -1, 0)
        for body, colour in [
            (table, (0.85, 0.8, 0.7)),
            (self._object, (0.95, 0.7, 0.2)),
            (self._tip, (0.1, 0.3, 0.9)),
        ]:
            client.changeVisualShape(body, -1, rgbaColor=(*colour, 1))
        client.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0)
        client.resetDebugVisualizerCamera(0.7, 0, -50, (0, 0, 0))

        self.place_tip(parked_tip(scene, start))
        self.set_obstacles(scene.obstacles)
        self.place_object(start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.disconnect()

    def object_pose(self) -> Pose2D:
        """The truth."""
        (x, y, _), orientation = self.client.getBasePositionAndOrientation(self._object)
        yaw = pybullet.getEulerFromQuaternion(orientation)[2]
        dx, dy = rotate(self._mass_centre[:2], yaw).tolist()
        return Pose2D(x - dx, y - dy, yaw)

    def object_tilt_rad(self) -> float:
        """How far the object leans; large once it has toppled or left the table."""
        orientation = self.client.getBasePositionAndOrientation(self._object)[1]
        return math.acos(min(pybullet.getMatrixFromQuaternion(orientation)[8], 1.0))

    def place_object(self, pose: Pose2D) -> None:
        """Put the object down at rest, as a hand would."""
        self._place(self._object, self.scene.object, self.physics, pose)

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """Replace the obstacles. A tip that is still parked stays above them."""
        for body in self._obstacles:
            self.client.removeBody(body)
        is_parked, self.scene = self.tip() == parked_tip(self.scene), self.scene.replace(obstacles=obstacles)
        if is_parked and self.scene.pusher.lifts:
            self.place_tip(parked_tip(self.scene))
        self._obstacles = [load_prism(self.client, obstacle, None) for obstacle in obstacles]
        for body, obstacle in zip(self._obstacles, obstacles, strict=True):
            self._place(body, obstacle, None, Pose2D(*obstacle.pose))
            self.client.changeVisualShape(body, -1, rgbaColor=(0.4, 0.4, 0.45, 1))

    def bodies(self) -> dict[str, int]:
        """PyBullet's ids of all but the tip, by name."""
        obstacles = {f"obstacle {number}": body for number, body in enumerate(self._obstacles, 1)}
        return {"table": self._table, "object": self._object, **obstacles}

    def show_target(self, pose: Pose2D) -> None:
        """Draw the object's outline at a pose, for whoever watches the window."""
        corners = np.pad(
            from_frame(pose, self.scene.object.footprint.outline), ((0, 0), (0, 1)), constant_values=0.001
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
        self._tip_position, self._steps_at_rest = position, 0
        self.client.resetBasePositionAndOrientation(self._tip, position, _LEVEL)

    def step(self, tip: Position | None = None) -> None:
        """Advance by `STEP_S`, carrying the tip to a nearby position or holding it.

        An object at rest is left out of the simulation until the tip comes near, as Bullet lets it creep.
        """
        x0, y0, z0 = self._tip_position
        x, y, z = tip or self._tip_position
        is_moving = (x, y, z) != self._tip_position
        if is_moving or self._steps_at_rest < _STEPS_TO_SLEEP:
            self.client.resetBasePositionAndOrientation(self._tip, self._tip_position, _LEVEL)
        if is_moving and self._is_within_reach(x, y, z):
            self._steps_at_rest = 0
        if self._steps_at_rest < _STEPS_TO_SLEEP:
            velocity = ((x - x0) / STEP_S, (y - y0) / STEP_S, (z - z0) / STEP_S + 9.81 * STEP_S)
            self.client.resetBaseVelocity(self._tip, velocity)
            self.client.stepSimulation()
            self._watch_object()
        self._tip_position = (x, y, z)
        self.time_s += STEP_S
        for callback in self.on_step:
            callback()

    def _is_within_reach(self, x: float, y: float, z: float) -> bool:
        """Whether a tip here might touch the object."""
        margin_m = self.scene.pusher.radius + _WAKING_GAP_M
        return (
            z < self.scene.object.height + margin_m
            and math.dist((x, y), self._last_seen) < self._span_m + margin_m
        )

    def _watch_object(self) -> None:
        linear, angular = self.client.getBaseVelocity(self._object)
        resting = math.hypot(*linear) + self._span_m * math.hypot(*angular) < _RESTING_M_S
        self._steps_at_rest = self._steps_at_rest + 1 if resting else 0
        self._last_seen = self.client.getBasePositionAndOrientation(self._object)[0][:2]

    def _place(self, body: int, prism: Prism, physics: Physics | None, pose: Pose2D) -> None:
        self._steps_at_rest = 0
        centre = mass_centre(prism, physics)
        position = (*from_frame(pose, centre[:2]), centre[2])
        self.client.resetBasePositionAndOrientation(
            body, position, pybullet.getQuaternionFromEuler((0, 0, pose.yaw))
        )
