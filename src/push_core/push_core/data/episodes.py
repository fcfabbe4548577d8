"""Recorded pushes on one object and one surface."""

from dataclasses import dataclass

from push_core.geometry.footprint import Footprint
from push_core.pose import Array, motion_between
from push_core.push import pushes_into_frame

COLUMNS = ("x", "y", "yaw", "start_x", "start_y", "end_x", "end_y", "next_x", "next_y", "next_yaw")


@dataclass(frozen=True)
class Episode:
    """`rows` is (N, 10) in time order, with `COLUMNS` in the table frame."""

    footprint: Footprint
    pusher_radius_m: float
    rows: Array

    @property
    def pushes(self) -> Array:
        """The pushes, (N, 4), each in the object's frame before it."""
        return pushes_into_frame(self.rows[:, :3], self.rows[:, 3:7])

    @property
    def motions(self) -> Array:
        """The object's motions, (N, 3), each in its frame before the push."""
        return motion_between(self.rows[:, :3], self.rows[:, 7:])

    @property
    def travels_m(self) -> Array:
        """How far the tip went after first contact, (N,)."""
        return self.footprint.contact_travels(self.pushes, self.pusher_radius_m)
