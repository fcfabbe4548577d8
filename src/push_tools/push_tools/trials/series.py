"""A series and its results so far, as one file that is never left half written."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict

from push_controller import PoseGoal
from push_core import ErrorCode, InputError, Pose2D, Scene
from push_core.files.documents import parse_json, read_limited, readable_up_to, write_whole

SERIES_VERSION = 1
FILE = "series.json"
RETURN_LABEL = "return"
MAX_TRIALS = 10_000
_MAX_BYTES = 200_000_000


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings")


class TrialResult(_Stored):
    """The action's result. `errors` holds the distance and angle left to go, by the count of pushes."""

    error_code: ErrorCode
    error_msg: str
    final_pose: dict[str, float] | None
    position_error: float
    yaw_error: float
    pushes: int
    seconds: float | None = None
    errors: dict[int, tuple[float, float]]


class Trial(_Stored):
    """`interruptions` says why each attempt that did not count was broken off."""

    category: str
    start: Pose2D
    target: Pose2D
    outcome: TrialResult | None = None
    interruptions: list[str] = []


class Series(_Stored):
    """`options` are those that it was begun with, and `scene` is the graph's at that time."""

    version: Annotated[int, readable_up_to(SERIES_VERSION)] = SERIES_VERSION
    options: dict[str, object]
    scene: str
    tolerances: tuple[float, float]
    max_pushes: int
    trials: list[Trial]

    @classmethod
    def load(cls, folder: Path) -> "Series | None":
        if not (folder / FILE).exists():
            return None
        return parse_json(cls, read_limited(folder / FILE, _MAX_BYTES), str(folder / FILE))

    def save(self, folder: Path) -> None:
        write_whole(folder / FILE, self.model_dump_json().encode())

    @property
    def done(self) -> int:
        return sum(trial.outcome is not None for trial in self.trials)

    def check_cell(self, scene: Scene, folder: Path) -> None:
        """Raise `InputError` unless the series can go on in this scene, which may be calibrated anew."""
        begun = Scene.parse(self.scene, f"the scene in {folder / FILE}")
        if begun.object != scene.object:
            difference = "another object"
        elif (begun.robot is None) != (scene.robot is None):
            difference = "a robot" if begun.robot else "no robot"
        else:
            return
        raise InputError(f"the series in {folder} was begun with {difference}; choose another --out")

    def goal_at(self, pose: Pose2D) -> PoseGoal:
        return PoseGoal(pose, *self.tolerances)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep every other process from working on this folder's series."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"another `push trials` is at work in {folder}") from None
    else:
        yield
    finally:
        os.close(descriptor)
