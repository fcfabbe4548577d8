"""What a few seconds of listening to a graph have shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from push_core import Pose2D, PushError, Scene
from push_core.pose import Array
from push_perception import Intrinsics

ARM_PARTS = ("driver", "controller", "robot mode", "arm")
"""The names of `moveit_arm`'s diagnostics."""
POSE_NODES = ("tracker", "pose_relay")


class Arrival(NamedTuple):
    """A message's stamp, and this machine's clock when it came."""

    stamp_s: float
    heard_s: float


class Diagnostic(NamedTuple):
    ok: bool
    message: str


class DepthImage(NamedTuple):
    depth_m: Array
    intrinsics: Intrinsics


@dataclass(frozen=True)
class CellSnapshot:
    """`frame` is the last depth image and `sightings` the last poses, or else the errors in their place.

    The sighting of an only object has an empty name. `poses` are the arrivals of every object's poses.
    `forces_n` are the robot's untared estimates of the force that it exerts, in its base's frame.
    """

    namespace: str
    ended_s: float
    nodes: frozenset[str] = frozenset()
    live_scene: Scene | None = None
    arm: Mapping[str, Diagnostic] = field(default_factory=dict)
    forces_n: Sequence[tuple[float, float, float]] = ()
    has_camera: bool = False
    images: Sequence[Arrival] = ()
    frame: DepthImage | PushError | None = None
    poses: Sequence[Arrival] = ()
    sightings: Mapping[str, Pose2D | PushError | None] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return "sim_bridge" in self.nodes

    @property
    def sighting(self) -> Pose2D | PushError | None:
        """The first error, or else the first object's pose if every object has one."""
        seen = list(self.sightings.values())
        errors = (each for each in seen if isinstance(each, PushError))
        return next(errors, seen[0] if seen and all(seen) else None)

    @property
    def object_poses(self) -> dict[str, Pose2D]:
        return {name: each for name, each in self.sightings.items() if isinstance(each, Pose2D)}

    def full_name(self, name: str) -> str:
        return f"{self.namespace.rstrip('/')}/{name}"

    def rate_hz(self, arrivals: Sequence[Arrival]) -> float:
        """The rate of new stamps up to the end, so that a stream which repeats or stops counts as slow."""
        news = len({arrival.stamp_s for arrival in arrivals}) - 1
        return news / max(self.ended_s - arrivals[0].heard_s, 1e-3) if news > 0 else 0.0
