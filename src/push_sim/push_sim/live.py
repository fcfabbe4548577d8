"""A world that keeps pace with the wall clock, for several threads at once."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from push_arm.arm import Position
from push_core import ErrorCode, Obstacle, Pose2D, PushError
from push_sim.truth import MAX_TILT_RAD
from push_sim.world import STEP_S, World

MAX_LAG_S = 0.1  # A longer stall is not made up for, which would rush the tip.
_FROZEN_S = 2.5
_FAR_AWAY = Pose2D(100.0, 100.0, 0.0)


class LiveWorld:
    """A `Simulation` whose steps take `STEP_S / speed` of wall time; at speed 0, no more than they must."""

    def __init__(self, world: World, speed: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.scene = world.scene
        self.time_s = world.time_s
        self.speed = speed
        self._world = world
        self._lock = threading.RLock()
        self._due_s = clock()
        self._frozen_s = _FROZEN_S
        self._first = next(iter(world.scene.prisms))
        self._removed: set[str] = set()
        self._stuck_at: Pose2D | None = None
        self._stepped_s: float | None = None
        world.on_step.append(self._hold_if_stuck)  # A jointed arm steps the world itself.

    def object_pose(self, name: str | None = None) -> Pose2D:
        with self._lock:
            return self._world.object_pose(name)

    def object_poses(self) -> dict[str, Pose2D]:
        with self._lock:
            return self._world.object_poses()

    def object_tilt_rad(self) -> float:
        with self._lock:
            return self._world.object_tilt_rad()

    def tip(self) -> Position:
        return self._world.tip()

    def step(self, tip: Position | None = None) -> None:
        """The wait comes after the step, so that nothing moves between a caller's check and a stop."""
        if self._stepped_s is not None:
            before_s, self._stepped_s = self._stepped_s, self._clock()
            if (frozen_s := self._stepped_s - before_s) > self._frozen_s:
                raise PushError(ErrorCode.ARM_FAULT, f"the simulator stood still for {frozen_s:.1f} s")
        self._advance(tip)
        if speed := self.speed:
            now_s = self._clock()
            self._due_s = max(self._due_s, now_s - MAX_LAG_S) + STEP_S / speed
            time.sleep(max(self._due_s - now_s, 0.0))

    @contextmanager
    def watched(self, lease_s: float = 0.0) -> Iterator[None]:
        """A motion that does not resume after this process was frozen, as a real arm's watchdog ensures.

        A stall within `lease_s` is no freeze: whoever sent the motion allows it to go unwatched for so long.
        """
        self._stepped_s, self._frozen_s = self._clock(), max(lease_s, _FROZEN_S)
        try:
            yield
        finally:
            self._stepped_s = None

    def idle(self, wall_s: float) -> None:
        """Let the object slide, settle or fall while the tip rests."""
        for _ in range(round(wall_s / STEP_S)):
            self._advance(None)
        self._due_s = self._clock()

    def snapshot(self, now_s: Callable[[], float]) -> tuple[dict[str, Pose2D], Position, float]:
        """The objects that have not been taken away, the tip and the time, at one instant.

        There are no objects if one has toppled.
        """
        with self._lock:
            stamp_s = now_s()
            poses = self.object_poses() if self.object_tilt_rad() <= MAX_TILT_RAD else {}
            present = {name: pose for name, pose in poses.items() if name not in self._removed}
            return present, self.tip(), stamp_s

    def place_object(self, pose: Pose2D | None, name: str | None = None) -> None:
        """Put an object down at rest, or take it away. By default it is the first."""
        with self._lock:
            name = name or self._first
            self._removed = self._removed - {name} if pose else self._removed | {name}
            self._stuck_at = None if name == self._first else self._stuck_at
            self._world.place_object(pose or _FAR_AWAY, name)

    def stick_object(self) -> None:
        """Hold the first object where it is until it is next placed. The tip goes through it."""
        with self._lock:
            self._stuck_at = self.object_pose()

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        with self._lock:
            self._world.set_obstacles(obstacles)
            self.scene = self._world.scene

    def _advance(self, tip: Position | None) -> None:
        with self._lock:
            self._world.step(tip)
            self.time_s = self._world.time_s

    def _hold_if_stuck(self) -> None:
        if self._stuck_at:
            self._world.place_object(self._stuck_at)
