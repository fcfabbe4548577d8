"""An object that slides on the table in PyBullet."""

import math

from push_arm.arm import Position
from push_core import Pose2D
from push_core.pose import rotate
from push_core.scene.things import Prism
from push_sim.bodies import load_prism, mass_centre, put_down
from push_sim.bullet import Client, pybullet
from push_sim.physics import Physics

_STEPS_TO_SLEEP = 12
_RESTING_M_S = 0.002
_WAKING_GAP_M = 0.003


class Slider:
    """Bullet lets a body at rest creep, so one that has come to rest sleeps until something comes near."""

    def __init__(self, client: Client, prism: Prism, physics: Physics) -> None:
        self.prism = prism
        self.body = load_prism(client, prism, physics)
        self._client, self._physics = client, physics
        self._mass_centre = mass_centre(prism, physics)
        self._span_m = prism.footprint.outer_radius_m + math.hypot(*physics.centre_of_mass_m)
        self._last_seen = 0.0, 0.0
        self._steps_at_rest = 0
        self._is_fixed = False
        # Bullet multiplies the coefficients of the two bodies in a contact.
        client.changeDynamics(self.body, -1, lateralFriction=1.0, restitution=1.0)
        if physics.even_friction:
            roll = physics.mass_kg * prism.height**2 / 24
            spin = physics.mass_kg * prism.footprint.gyration_radius_m**2
            client.changeDynamics(self.body, -1, localInertiaDiagonal=(roll, roll, spin))
        self._inertia = client.getDynamicsInfo(self.body, -1)[2]

    @property
    def is_awake(self) -> bool:
        return self._steps_at_rest < _STEPS_TO_SLEEP

    def pose(self) -> Pose2D:
        (x, y, _), orientation = self._client.getBasePositionAndOrientation(self.body)
        yaw = pybullet.getEulerFromQuaternion(orientation)[2]
        dx, dy = rotate(self._mass_centre[:2], yaw).tolist()
        return Pose2D(x - dx, y - dy, yaw)

    def tilt_rad(self) -> float:
        orientation = self._client.getBasePositionAndOrientation(self.body)[1]
        return math.acos(min(pybullet.getMatrixFromQuaternion(orientation)[8], 1.0))

    def place(self, pose: Pose2D) -> None:
        put_down(self._client, self.body, self._mass_centre, pose)
        self._last_seen = pose.x, pose.y
        self.wake()

    def wake(self) -> None:
        self._steps_at_rest = 0

    def wake_near_tip(self, tip: Position, radius_m: float) -> None:
        margin_m = radius_m + _WAKING_GAP_M
        is_low = tip[2] < self.prism.height + margin_m
        if is_low and math.dist(tip[:2], self._last_seen) < self._span_m + margin_m:
            self.wake()

    def wake_near(self, other: "Slider") -> None:
        if self.is_awake or other._steps_at_rest:
            return
        is_near = math.dist(self._last_seen, other._last_seen) < self._span_m + other._span_m + _WAKING_GAP_M
        if is_near and self._client.getClosestPoints(self.body, other.body, _WAKING_GAP_M):
            self.wake()

    def before_step(self) -> None:
        """While another object is simulated, one that sleeps is fixed to the table."""
        if self._is_fixed == self.is_awake:
            self._is_fixed = not self.is_awake
            mass_kg = self._physics.mass_kg * self.is_awake
            self._client.changeDynamics(self.body, -1, mass=mass_kg, localInertiaDiagonal=self._inertia)
            self._client.resetBaseVelocity(self.body, (0, 0, 0), (0, 0, 0))

    def after_step(self) -> None:
        if not self._is_fixed:
            linear, angular = self._client.getBaseVelocity(self.body)
            resting = math.hypot(*linear) + self._span_m * math.hypot(*angular) < _RESTING_M_S
            self._steps_at_rest = self._steps_at_rest + 1 if resting else 0
            self._last_seen = self._client.getBasePositionAndOrientation(self.body)[0][:2]
