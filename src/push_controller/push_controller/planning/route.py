"""The global planner: how many pushes lie between any pose and the target, among obstacles."""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from push_controller.goals.goal import Aim
from push_controller.planning.lattice import costs_to_go, interpolate
from push_controller.planning.limits import Limits
from push_core import Pose2D, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, from_frame, rotate
from push_core.push import pushes_from_frame

_CELL_M = 0.01
_MAX_CELLS = 12_000  # Over the table; a larger one gets coarser cells.
_LAYERS = 72
_STEP_CELLS = 2.2
_PLACES = 24
_ANGLES_RAD = (-0.35, 0.0, 0.35)
_LEAST_ROOM_M = 0.001
_TIP_SLACK_M = 0.002
_SAFE_PUSH_PER_ROOM = 3.0
_LEAST_PUSH_M = 0.004
_ROOMY_M = 0.03
_ENDS_CELLS = 2.5
_DEAD_END_PUSHES = 2.0
_MAX_ROUTE_STEPS = 5000


class Route:
    """A field of pushes to go over x, y and yaw, found backwards from the target.

    Its edges are short pushes as the model predicts them, each allowed only where the tip has room behind
    the object. Tight places cost more, since pushes there must be short. As the field covers every pose,
    it serves wherever the object strays to.
    """

    def __init__(
        self,
        scene: Scene,
        limits: Limits,
        contacts: Contacts,
        motions_of: Callable[[Array], Array],
        start: Pose2D,
        aim: Aim,
        coarseness: int = 1,
        is_wary: bool = False,
    ) -> None:
        """`motions_of` predicts (N, 3) motions for (N, 4) pushes. `coarseness` scales the cells.

        A route that `is_wary` turns the object where there is room, even if it must back out first.
        """
        footprint, size = scene.object.footprint, np.array(scene.table.size)
        self.target = aim.target
        self._centroid = footprint.centroid
        cell_m = coarseness * max(_CELL_M, math.sqrt(size.prod() / _MAX_CELLS))
        layers = 1 if footprint.is_disc else _LAYERS // coarseness
        self._cell = np.array([cell_m, cell_m, math.tau / layers])
        # The grid holds the centroid, and is shifted so that the target falls on a cell.
        centre = from_frame(aim.target, self._centroid)
        self._origin = np.array(
            [*(centre + size / 2) % cell_m - size / 2 - cell_m, aim.target.yaw * (layers > 1)]
        )
        shape = (*(size / cell_m).astype(int) + 3, layers)
        cells = np.stack(np.meshgrid(*map(np.arange, shape), indexing="ij"), axis=-1)

        room_m = np.min(list(limits.room(self._poses(cells), _ROOMY_M).values()), axis=0)
        goal_yaws = np.zeros(1) if aim.has_yaw else np.arange(layers) * self._cell[2]
        goals = np.rint(self._places(aim.target + np.outer(goal_yaws, [0, 0, 1]))).astype(int) % shape
        goals = goals[room_m[tuple(goals.T)] >= min(room_m[tuple(goals.T)].max(), 0.0)]
        passable = room_m >= _LEAST_ROOM_M
        # The start and the target may lie closer to a limit than a route would go.
        for end in (self._places(np.array(start)), goals[0]):
            near = np.hypot(*(cells[:, :, :1, :2] - end[:2]).transpose(3, 0, 1, 2)) < _ENDS_CELLS
            end_room_m = min(float(room) for room in limits.room(self._poses(end)).values())
            passable |= near & (room_m > min(end_room_m, 0.0) - cell_m / 2)
        longest_m = min(scene.pusher.max_push, _SAFE_PUSH_PER_ROOM * _ROOMY_M)
        safe_push_m = np.clip(_SAFE_PUSH_PER_ROOM * room_m, min(_LEAST_PUSH_M, longest_m), longest_m)
        edge_costs = np.where(passable, _STEP_CELLS * cell_m / safe_push_m, np.inf).astype(np.float32)

        self._moves, strokes_m = self._edges(contacts, motions_of, layers)
        border = math.ceil(2 * np.abs(strokes_m).max() / cell_m) + 1
        self._strokes = np.rint(2 * strokes_m / cell_m).astype(int) + border
        halves = np.stack(
            np.meshgrid(*(np.arange(-border, 2 * n + border) for n in shape[:2]), indexing="ij"), axis=-1
        )
        self._tip_fits = limits.tip_room(np.tile(self._origin[:2] + halves * cell_m / 2, 2)) > _TIP_SLACK_M
        self._costs = costs_to_go(
            edge_costs, goals, self._moves, self._strokes, self._tip_fits, float(is_wary)
        )
        self._passable = passable

    def pushes(self, poses: Array) -> Array:
        """About how many pushes remain from (..., 3) poses; inf where there is no route."""
        places = self._places(poses).reshape(-1, 3)
        return interpolate(self._costs, places, _DEAD_END_PUSHES).reshape(poses.shape[:-1])

    def poses_from(self, pose: Pose2D, pushes: float = math.inf) -> Array:
        """The (N, 3) poses of the route from the cell nearest to `pose`, for so many pushes or to its end."""
        costs, place = self._costs, self._places(np.array(pose))
        corners = self._within(np.floor(place).astype(int) + np.indices((2, 2, 2)).reshape(3, -1).T)
        cells = [corners[costs[tuple(corners.T)].argmin()]]
        until = max(costs[tuple(cells[0])] - pushes, 0.0)
        while costs[tuple(cells[-1])] > until and len(cells) < _MAX_ROUTE_STEPS:
            x, y, layer = cell = cells[-1]
            ends = self._strokes[layer] + 2 * np.array([x, y, x, y])
            fits = self._tip_fits[ends[:, 0], ends[:, 1]] & self._tip_fits[ends[:, 2], ends[:, 3]]
            following = self._within(cell + self._moves[layer, fits])
            cells.append(following[costs[tuple(following.T)].argmin()])
        return self._poses(np.array(cells))

    def obstruction(self, start: Pose2D) -> str:
        """Why there is no route from `start`."""
        parts, _ = ndimage.label(self._passable.any(axis=2), np.ones((3, 3)))
        ends = np.rint(self._places(np.array([start, self.target]))).astype(int)
        if len(set(parts[tuple(self._within(ends)[:, :2].T)])) > 1:
            return "the obstacles leave no gap that the object fits through"
        return "the obstacles leave no room to turn the object, or for the tip to get behind it"

    def _edges(
        self, contacts: Contacts, motions_of: Callable[[Array], Array], layers: int
    ) -> tuple[Array, Array]:
        """The change of cell (T, P, 3) and the stroke about the centroid, by yaw layer and push."""
        places = (np.arange(_PLACES) + 0.5) * contacts.perimeter_m / _PLACES
        actions = np.array(
            [[place, angle, _STEP_CELLS * self._cell[0]] for place in places for angle in _ANGLES_RAD]
        )
        pushes = contacts.pushes(actions)
        pushes = pushes[contacts.are_possible(actions, pushes)]
        motions = motions_of(pushes)
        yaws = self._origin[2] + np.arange(layers)[:, None] * self._cell[2]
        moves = np.empty((layers, len(pushes), 3))
        moves[..., :2] = rotate(from_frame(motions, self._centroid) - self._centroid, yaws)
        moves[..., 2] = motions[:, 2]
        strokes = pushes_from_frame(yaws[..., None] * [0, 0, 1], pushes - np.tile(self._centroid, 2))
        return np.rint(moves / self._cell).astype(int), strokes

    def _within(self, cells: Array) -> Array:
        size_x, size_y, layers = self._costs.shape
        return np.column_stack([np.clip(cells[:, :2], 0, [size_x - 1, size_y - 1]), cells[:, 2] % layers])

    def _places(self, poses: Array) -> Array:
        """The fractional cells of (..., 3) poses."""
        of_centroid = np.concatenate([from_frame(poses, self._centroid), poses[..., 2:]], axis=-1)
        return (of_centroid - self._origin) / self._cell

    def _poses(self, places: Array) -> Array:
        poses = self._origin + places * self._cell
        poses[..., :2] -= rotate(self._centroid, poses[..., 2]) if self._centroid.any() else 0.0
        return poses
