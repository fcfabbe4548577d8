"""What a fault case needs of a simulated cell, be it a ROS graph or a servo loop in this process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from push_arm.arm import Position
from push_bench.faults.tampering import Feed
from push_controller import Event, Phase, PoseGoal
from push_core import Pose2D, Scene

NO_RESULT = "no result"
"""How a goal ends for a client that has given up on a dead server."""
HANG_S = 90.0


@dataclass
class SentGoal:
    """A goal that runs while a fault is caused. `ending` is a code's name or `NO_RESULT`, and is set last."""

    phases: list[Phase] = field(default_factory=list)
    movers: list[str] = field(default_factory=list)
    ending: str = ""
    message: str = ""
    ended_s: float = 0.0

    def __str__(self) -> str:
        return f"{self.ending} {self.message}"

    def hear(self, event: Event) -> None:
        if event.moving and [event.moving] != self.movers[-1:]:
            self.movers.append(event.moving)
        self.phases.append(event.phase)

    def end(self, ending: str, message: str, now_s: float) -> None:
        self.message, self.ended_s, self.ending = message, now_s, ending


class Cell(ABC):
    """Every wait raises `TimeoutError` after `HANG_S`, which is far longer than any of the product's own.

    `feed` carries the sensor's frames. `speed` is the simulated seconds in each second of `now_s`.
    """

    scene: Scene
    feed: Feed
    speed = 1.0

    @property
    @abstractmethod
    def poses(self) -> dict[str, Pose2D]:
        """Where each object truly was in the latest frame that had it."""

    @property
    @abstractmethod
    def tip(self) -> Position: ...

    @property
    @abstractmethod
    def moved_s(self) -> float:
        """When the tip last moved."""

    @abstractmethod
    def now_s(self) -> float: ...

    @abstractmethod
    def pose_now(self, name: str) -> Pose2D:
        """The true pose in a frame newer than this call, or `PushError` if the object is gone."""

    @abstractmethod
    def until(self, condition: Callable[[], object], what: str) -> None: ...

    @abstractmethod
    def await_frames(self, count: int) -> None: ...

    @abstractmethod
    def await_sight(self) -> None:
        """Wait until every object has been seen in a frame newer than this call."""

    @abstractmethod
    def place(self, name: str, pose: Pose2D) -> None: ...

    @abstractmethod
    def send(self, goals: Mapping[str, PoseGoal]) -> SentGoal: ...

    @abstractmethod
    def cancel(self) -> None: ...

    @abstractmethod
    def fast_forward(self, is_on: bool) -> None:
        """Make pushes flat out, or at `speed`."""

    def dead(self) -> list[str]:
        """The nodes that have ended unasked."""
        return []

    def await_end(self, goal: SentGoal) -> SentGoal:
        self.until(lambda: goal.ending, "the goal's end")
        return goal
