"""The file of goals for several objects."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from push_controller import PoseGoal
from push_controller.arranging.layout import naming
from push_controller.arranging.progress import Arrangement
from push_core import Pose2D
from push_core.files.documents import parse_yaml, read_limited, readable_up_to
from push_core.scene.things import MAX_OBJECTS
from push_core.scene.values import Angle, ObjectName, Pose, Size, at_most

GOALS_VERSION = 1
_MAX_BYTES = 100_000


class _Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Goal(_Keys):
    pose: Pose
    position_tolerance: Size | None = None
    yaw_tolerance: Annotated[Angle, Field(gt=0)] | None = None
    ignore_yaw: bool = False
    any_symmetric_yaw: bool = False

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_bare_pose(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"pose": given}


def _groups(given: Any) -> Any:
    """One group needs no list round it."""
    return [given] if isinstance(given, list) and given and isinstance(given[0], str) else given or ()


class _File(_Keys):
    version: Annotated[int, readable_up_to(GOALS_VERSION)] = GOALS_VERSION
    goals: Annotated[dict[ObjectName, _Goal], at_most(MAX_OBJECTS, "goals", "a scene has no more objects")]
    interchangeable: Annotated[tuple[tuple[ObjectName, ...], ...], BeforeValidator(_groups)] = ()


def read_goals(
    path: Path,
    position_tolerance_m: float,
    yaw_tolerance_rad: float,
    ignore_yaw: bool,
    any_symmetric_yaw: bool,
) -> Arrangement:
    """The other arguments hold for each goal that does not say otherwise."""
    content, goals = parse_yaml(_File, read_limited(path, _MAX_BYTES), str(path)), {}
    for name, each in content.goals.items():
        with naming(name):
            goals[name] = PoseGoal(
                Pose2D(*each.pose),
                each.position_tolerance or position_tolerance_m,
                each.yaw_tolerance or yaw_tolerance_rad,
                each.ignore_yaw if "ignore_yaw" in each.model_fields_set else ignore_yaw,
                each.any_symmetric_yaw if "any_symmetric_yaw" in each.model_fields_set else any_symmetric_yaw,
            )
    return Arrangement(goals, content.interchangeable)
