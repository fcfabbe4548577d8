"""A world that keeps pace with the wall clock, for several threads at once."""

import threading
import time
from collections.abc import Sequence

from push_arm.arm import Position
from push_core import Obstacle, Pose2D
from push_sim.truth import MAX_TILT_RAD
from push_sim.world import STEP_S, World

MAX_LAG_S = 0.1  # A longer stall is not made up for, which would rush the tip.
_FAR_AWAY = Pose2D(100.0, 100.0, 0.0)


class LiveWorld:
    """A `Simulation` whose steps take `STEP_S / speed` of wall time; at speed 0, no more than they must."""

    def __init__(self, world: World, speed: float) -> None:
        self.scene = world.scene
        self.time_s = world.time_s
        self._world = world
        self._speed = speed
        self._lock = threading.RLock()
        self._due_s = time.monotonic()
        self._removed = False

    def object_pose(self) -> Pose2D:
        with self._lock:
            return self._world.object_pose()

    def object_tilt_rad(self) -> float:
        with self._lock:
            return self._world.object_tilt_rad()

    def tip(self) -> Position:
        return self._world.tip()

    def step(self, tip: Position | None = None) -> None:
        """The wait comes after the step, so that nothing moves between a caller's check and a stop."""
        self._advance(tip)
        if self._speed:
            now_s = time.monotonic()
            self._due_s = max(self._due_s, now_s - MAX_LAG_S) + STEP_S / self._speed
            time.sleep(max(self._due_s - now_s, 0.0))

    def idle(self, wall_s: float) -> None:
        """Let the object slide, settle or fall while the tip rests."""
        for _ in range(round(wall_s / STEP_S)):
            self._advance(None)
        self._due_s = time.monotonic()

    def snapshot(self) -> tuple[Pose2D | None, Position]:
        """The object, unless it has toppled or gone, and the tip at one instant."""
        with self._lock:
            standing = not self._removed and self.object_tilt_rad() <= MAX_TILT_RAD
            return self.object_pose() if standing else None, self.tip()

    def place_object(self, pose: Pose2D | None) -> None:
        """Put the object down at rest, or take it away."""
        with self._lock:
            self._removed = pose is None
            self._world.place_object(pose or _FAR_AWAY)

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        with self._lock:
            self._world.set_obstacles(obstacles)
            self.scene = self._world.scene

    def _advance(self, tip: Position | None) -> None:
        with self._lock:
            self._world.step(tip)
            self.time_s = self._world.time_s
