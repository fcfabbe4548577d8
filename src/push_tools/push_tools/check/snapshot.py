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
    """`frame` is the last depth image and `sighting` the last pose, or else the error in their place.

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
    sighting: Pose2D | PushError | None = None

    @property
    def simulated(self) -> bool:
        return "sim_bridge" in self.nodes

    def full_name(self, name: str) -> str:
        return f"{self.namespace.rstrip('/')}/{name}"

    def rate_hz(self, arrivals: Sequence[Arrival]) -> float:
        """The rate of new stamps up to the end, so that a stream which repeats or stops counts as slow."""
        news = len({arrival.stamp_s for arrival in arrivals}) - 1
        return news / max(self.ended_s - arrivals[0].heard_s, 1e-3) if news > 0 else 0.0
