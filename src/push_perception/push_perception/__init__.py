"""Finding the object in depth images, with no marker."""

from push_perception.camera import Intrinsics
from push_perception.tracking.tracker import Tracker

__all__ = ["Intrinsics", "Tracker"]
