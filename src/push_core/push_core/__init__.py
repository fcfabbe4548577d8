"""Poses, footprints, pushes, the scene file and error codes. SI units throughout."""

from push_core.errors import ErrorCode, InputError, PushError
from push_core.estimate import Estimate
from push_core.geometry.footprint import Footprint
from push_core.pose import Pose2D
from push_core.push import Push
from push_core.scene.schema import Scene
from push_core.scene.things import Obstacle
from push_core.table_state import TableState

__all__ = [
    "ErrorCode",
    "Estimate",
    "Footprint",
    "InputError",
    "Obstacle",
    "Pose2D",
    "Push",
    "PushError",
    "Scene",
    "TableState",
]
