"""First drafts of push sequences, pieced together from a library of single pushes.

A push moves the object the same way wherever it lies, so one rollout of single pushes prices millions of
sequences. A beam grows their beginnings, and a nearest-neighbour search finds the push that ends each.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from push_controller.mppi.costs import CostToGo
from push_controller.planning.problem import Problem
from push_controller.planning.rollout import Rollout
from push_core.pose import Array, compose, into_frame, motion_between
from push_core.push import pushes_from_frame
from push_dynamics import Prediction

MAX_ANGLE_RAD = 1.2
JOINABLE_M = 0.007
"""Two pushes that miss each other by less than this are moved so that they join."""
_ANGLE_STD_RAD = 0.45
_CUTS = 8  # A power of two.
_FAR_PUSHES = 1.8  # From farther than this, only whole pushes are worth trying.
_SHORTEST_LIBRARY_M = 0.008
_SAFE_PER_ROOM = 5.0
_EVERY_JOINED = 13
_SPENT_SHARE = 0.5
_ENDINGS = 3  # Several pushes may end a sequence near the target, from places that take more or less time.
_PUSHES_PER_GAP_M = 30.0
_NEARBY_M = 0.008


@dataclass(frozen=True)
class Library:
    """N single pushes and their predicted outcomes. The last is no push at all, to pad sequences with.

    A row of `spreads` holds the prediction's three `stds`, three `typical_stds` and `centroid_stds`.
    `allowed` tells which pushes keep the limits from the object's present pose.
    """

    actions: Array
    pushes: Array
    motions: Array
    spreads: Array
    allowed: Array

    @classmethod
    def draw(cls, problem: Problem, cost_to_go: CostToGo, count: int, rng: np.random.Generator) -> "Library":
        """Roll out `count` pushes in one call. Each, cut short along its way, gives several."""
        contacts = problem.contacts
        start, target = np.array(problem.start.pose), np.array(cost_to_go.milestone.target)
        longest_m = 2 * float(cost_to_go.distance_m(start, target)) + _SHORTEST_LIBRARY_M
        places = (np.arange(count) + rng.uniform(size=count)) * contacts.perimeter_m / count
        aimed = contacts.angles_to_centroid(places) * rng.uniform(size=count).round()
        angles = np.clip(aimed + rng.normal(0, _ANGLE_STD_RAD, count), -MAX_ANGLE_RAD, MAX_ANGLE_RAD)
        if problem.joint is not None:
            joined = slice(None, None, _EVERY_JOINED)
            places[joined], angles[joined] = problem.joint, np.linspace(-1, 1, len(places[joined]))
        lengths = np.minimum(
            min(longest_m, problem.max_push_m) * rng.uniform(0.7, 1.5, count), problem.max_push_m
        )
        # In a tight place only short pushes are safe, so half of them are.
        room_m = min(map(float, problem.limits.room(start).values()))
        lengths[::2] = np.minimum(lengths[::2], max(_SAFE_PER_ROOM * room_m, _SHORTEST_LIBRARY_M))
        whole = np.column_stack([places, angles, lengths])
        pushes = contacts.pushes(whole)
        possible = contacts.are_possible(whole, pushes)
        whole, prediction = whole[possible], problem.predict(pushes[possible, None], _CUTS).prediction

        shares = np.arange(1, _CUTS + 1)[:, None] / _CUTS
        actions = np.repeat(whole[:, None], _CUTS, axis=1)
        actions[..., 2:] *= shares
        spreads = np.dstack([prediction.stds, prediction.typical_stds, prediction.centroid_stds]) * shares
        parts = (actions, contacts.pushes(actions), prediction.along[:, 0], spreads)
        actions, pushes, motions, spreads = (
            np.vstack([part.reshape(-1, part.shape[-1]), np.zeros(part.shape[-1])]) for part in parts
        )
        singles = _prediction(motions[:-1, None], spreads[:-1, None], along=1)
        keeps_limits = (
            problem.shortfall_m(problem.rollout(pushes[:-1, None], singles)).reshape(-1, _CUTS) == 0
        )
        return cls(actions, pushes, motions, spreads, np.logical_and.accumulate(keeps_limits, axis=1).ravel())

    def rollout(self, problem: Problem, sequences: Array) -> Rollout:
        """What (K, H) sequences of indices would do, with no call to the model."""
        prediction = _prediction(self.motions[sequences], self.spreads[sequences], problem.along)
        return problem.rollout(self.pushes[sequences], prediction)


def _prediction(motions: Array, spreads: Array, along: int) -> Prediction:
    """Rows of a library as a prediction, in which the object moves evenly during each push."""
    on_the_way = motions[:, :, None] * (np.arange(1, along + 1)[:, None] / along)
    return Prediction(motions, spreads[..., :3], on_the_way, spreads[..., 3:6], spreads[..., 6])


class _Delays:
    """The time of the ways to a library's pushes, in typical pushes. Without a pace, no way costs any."""

    def __init__(self, problem: Problem, library: Library) -> None:
        self._pace, self._count = problem.pace, len(library.allowed)
        if pace := self._pace:
            self._contacts = pace.contacts(library.pushes, library.actions[:, 2])
            self._met = pace.places(self._contacts)
            self._left = pace.places(into_frame(library.motions, library.pushes[:, 2:]))

    def first(self, indices: Array) -> Array:
        pace = self._pace
        return pace.first_s(self._contacts[indices]) / pace.typical_s if pace else np.zeros(len(indices))

    def between(self, before: Array, after: Array) -> Array:
        if pace := self._pace:
            offsets_m = pace.offsets_m(self._left[before], self._met[after])
            return pace.between_s(offsets_m, JOINABLE_M) / pace.typical_s
        return np.zeros(len(after))

    def draw_next(self, before: Array, rng: np.random.Generator) -> Array:
        """A push to follow each of these. With a pace, every other one starts near where the last ended."""
        nexts = rng.integers(self._count, size=len(before))
        if self._pace:
            order = np.argsort(self._met[:-1:_CUTS])
            wanted = (
                self._left[before[::2]] + rng.normal(0, _NEARBY_M, len(nexts[::2]))
            ) % self._pace.perimeter_m
            nearby = order[np.searchsorted(self._met[order * _CUTS], wanted) % len(order)]
            nexts[::2] = nearby * _CUTS + nexts[::2] % _CUTS
        return nexts


def draft_sequences(
    problem: Problem,
    cost_to_go: CostToGo,
    library: Library,
    horizon: int,
    width: int,
    rng: np.random.Generator,
) -> Array:
    """(K, H) indices into the library, padded with -1, for sequences of every useful length."""
    start, target = np.array(problem.start.pose), np.array(cost_to_go.milestone.target)
    firsts = np.flatnonzero(library.allowed)
    if not len(firsts):
        return np.zeros((0, 1), int)
    tree = cKDTree(cost_to_go.coordinates(library.motions[:-1]), balanced_tree=False, compact_nodes=False)
    fewest = math.ceil(0.8 * float(cost_to_go.direct_pushes(start, target)))
    horizon, kept = min(horizon, max(fewest + 2, 3)), width // 12

    delays = _Delays(problem, library)
    beginnings, poses = firsts[:, None], compose(start, library.motions[firsts])
    spent = delays.first(firsts)
    drafts = [beginnings[np.argsort(cost_to_go.pushes(poses) + spent / 4)[: kept // 2]]]
    if problem.costs:  # The user's terms may favour pushes that do not look like progress.
        drafts.append(rng.permutation(beginnings)[:width])
    for length in range(2, horizon + 1):
        # Noise in the ranking keeps the beam from narrowing onto the greediest pushes.
        left = cost_to_go.pushes(poses)
        order = np.argsort(left + _SPENT_SHARE * spent + rng.exponential(0.25, len(poses)))[:width]
        beginnings, poses, spent, left = beginnings[order], poses[order], spent[order], left[order]
        if length >= min(fewest, horizon):
            ways = cost_to_go.coordinates(motion_between(poses, target))
            gaps_m, lasts = (np.ravel(part) for part in tree.query(ways, _ENDINGS, eps=0.5))
            rows = np.repeat(np.arange(len(poses)), _ENDINGS)
            scores = _PUSHES_PER_GAP_M * gaps_m + spent[rows] + delays.between(beginnings[rows, -1], lasts)
            close = np.argsort(scores)[: 3 * kept]
            close = close[np.sort(np.unique(rows[close], return_index=True)[1])]
            close = close[_have_room(problem, library, poses[rows[close]], lasts[close])][:kept]
            drafts.append(np.column_stack([beginnings[rows[close]], lasts[close]]))
        if length < horizon:
            parents = rng.integers(min(len(poses), kept), size=3 * width)
            nexts = delays.draw_next(beginnings[parents, -1], rng)
            nexts[left[parents] > _FAR_PUSHES] |= _CUTS - 1
            fits = _have_room(problem, library, poses[parents], nexts)
            parents, nexts = parents[fits], nexts[fits]
            if not len(parents):
                break
            spent = spent[parents] + delays.between(beginnings[parents, -1], nexts)
            beginnings = np.column_stack([beginnings[parents], nexts])
            poses = compose(poses[parents], library.motions[nexts])
    return np.vstack(
        [np.pad(part, ((0, 0), (0, horizon - part.shape[1])), constant_values=-1) for part in drafts]
    )


def _have_room(problem: Problem, library: Library, poses: Array, indices: Array) -> Array:
    """Whether library pushes, made from other poses, end within the limits. Uncertainty is left out."""
    if not problem.limits.has_obstacles:
        return np.ones(len(poses), bool)
    rooms = problem.limits.room(compose(poses, library.motions[indices]), enough_m=0.001).values()
    tip_room = problem.limits.tip_room(pushes_from_frame(poses, library.pushes[indices]))
    return np.min([*rooms, tip_room], axis=0) > 0
