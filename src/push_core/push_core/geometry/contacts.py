"""Pushes described by where they touch the object, in which direction, and for how long."""

import copy
import math

import numpy as np
import shapely

from push_core.geometry.footprint import Footprint
from push_core.pose import Array, rotate, wrap
from push_core.push import APPROACH_GAP_M

_TABLE_STEP_M = 0.0005
_MAX_SLANT_COS = 0.3
_SPIKE_RAD = math.radians(35)
_BLUNTING_M = 0.001  # The radius of a real corner.
_GAP_SLACK_M = 0.004  # Another face may be this much nearer to the start than the one that is pushed.


class Contacts:
    """Every place where the tip can touch a footprint, as a closed loop in the object's frame.

    An action is (place, angle, length): metres round the loop, radians from the inward normal, and metres
    of travel after first contact. The loop is the path of the tip's centre, so it rounds corners and
    bridges notches that the tip cannot enter.
    """

    def __init__(self, footprint: Footprint, pusher_radius_m: float) -> None:
        self.footprint = footprint
        self.pusher_radius_m = pusher_radius_m
        self.gap_m = APPROACH_GAP_M
        self._loop = loop = shapely.orient_polygons(
            footprint.shape.buffer(pusher_radius_m, quad_segs=16)
        ).exterior
        self.perimeter_m = float(loop.length)
        self._places = np.linspace(0, self.perimeter_m, int(self.perimeter_m / _TABLE_STEP_M))
        self._centres = shapely.get_coordinates(shapely.line_interpolate_point(loop, self._places))
        steps = 1e-6 * np.eye(2)[:, None]
        slope = footprint.distances(self._centres + steps) - footprint.distances(self._centres - steps)
        self._inward_rad = np.unwrap(np.arctan2(-slope[1], -slope[0]))
        outward = -rotate([1.0, 0.0], self._inward_rad)
        self._centres += outward * (pusher_radius_m - footprint.distances(self._centres))[:, None]
        self._is_firm = ~_on_spikes(footprint, self._centres - pusher_radius_m * outward)

    def allowing_for(self, uncertainty_m: float) -> "Contacts":
        """A copy whose pushes have starts that stay clear if the outline is this far from where it seems."""
        wider = copy.copy(self)
        wider.gap_m = max(APPROACH_GAP_M, uncertainty_m + _GAP_SLACK_M + 0.001)
        return wider

    def pushes(self, actions: Array) -> Array:
        """(..., 3) actions as (..., 4) pushes, each starting an approach gap off the face that it meets."""
        place, angle, length = actions[..., 0] % self.perimeter_m, actions[..., 1], actions[..., 2]
        x, y = (np.interp(place, self._places, column) for column in self._centres.T)
        heading = np.interp(place, self._places, self._inward_rad) + angle
        ux, uy = np.cos(heading), np.sin(heading)
        approach = self.gap_m / np.maximum(np.cos(angle), _MAX_SLANT_COS)
        return np.stack([x - approach * ux, y - approach * uy, x + length * ux, y + length * uy], axis=-1)

    def are_possible(self, actions: Array, pushes: Array) -> Array:
        """Whether each push starts well clear of the object, and first touches it where its action says.

        The point of a spike is no place to push, since a real one ends millimetres short of its outline.
        """
        room = self.footprint.distances(pushes[..., :2]) - self.pusher_radius_m
        approach = self.gap_m / np.maximum(np.cos(actions[..., 1]), _MAX_SLANT_COS)
        free = self.footprint.free_travels(pushes, self.pusher_radius_m)
        is_firm = self._is_firm[np.searchsorted(self._places, actions[..., 0] % self.perimeter_m)]
        return is_firm & (room > self.gap_m - _GAP_SLACK_M) & (np.abs(free - approach) < 1e-4)

    def centres(self, places: Array) -> Array:
        """Where the tip's centre is, (..., 2), as it touches each place."""
        return np.stack(
            [np.interp(places % self.perimeter_m, self._places, each) for each in self._centres.T], axis=-1
        )

    def place_of(self, point: Array) -> float:
        """The place that is nearest to a point."""
        return float(self._loop.project(shapely.Point(point)))

    def angles_to_centroid(self, places: Array) -> Array:
        """The angle that aims a push from each place at the footprint's centroid."""
        index = np.searchsorted(self._places, places % self.perimeter_m)
        dx, dy = (self.footprint.centroid - self._centres[index]).T
        return wrap(np.arctan2(dy, dx) - self._inward_rad[index])

    def box_sides(self) -> Array:
        """The first and last place, (4, 2), on each flat side of a box."""
        half_x, half_y = np.ptp(self.footprint.vertices, axis=0) / 2
        ends = np.array([[half_x, -half_y], [half_x, half_y], [-half_x, half_y], [-half_x, -half_y]])
        outward = rotate([self.pusher_radius_m, 0.0], np.arange(4) * np.pi / 2)
        first = shapely.line_locate_point(
            self._loop, shapely.points(self.footprint.centroid + ends + outward)
        )
        return np.column_stack([first, first + 2 * np.array([half_y, half_x, half_y, half_x])])


def _on_spikes(footprint: Footprint, points: Array) -> Array:
    """Which of (N, 2) points of the outline would be lost if its sharp corners were rounded."""
    corners = footprint.outline
    after, before = np.roll(corners, -1, axis=0) - corners, np.roll(corners, 1, axis=0) - corners
    inner_rad = (np.arctan2(before[:, 1], before[:, 0]) - np.arctan2(after[:, 1], after[:, 0])) % math.tau
    is_sharp = inner_rad < _SPIKE_RAD
    lost_m = _BLUNTING_M / np.tan(inner_rad[is_sharp] / 2)
    return (np.linalg.norm(points[:, None] - corners[is_sharp], axis=-1) < lost_m).any(axis=1)
