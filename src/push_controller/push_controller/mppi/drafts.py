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
from push_core.pose import Array, compose, motion_between
from push_core.push import pushes_from_frame
from push_dynamics import Prediction

MAX_ANGLE_RAD = 1.2
_ANGLE_STD_RAD = 0.45
_CUTS = 8  # A power of two.
_FAR_PUSHES = 1.8  # From farther than this, only whole pushes are worth trying.
_SHORTEST_LIBRARY_M = 0.008
_SAFE_PER_ROOM = 5.0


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

    beginnings, poses = firsts[:, None], compose(start, library.motions[firsts])
    drafts = [beginnings[np.argsort(cost_to_go.pushes(poses))[: kept // 2]]]
    if problem.costs:  # The user's terms may favour pushes that do not look like progress.
        drafts.append(rng.permutation(beginnings)[:width])
    for length in range(2, horizon + 1):
        # Noise in the ranking keeps the beam from narrowing onto the greediest pushes.
        order = np.argsort(cost_to_go.pushes(poses) + rng.exponential(0.25, len(poses)))[:width]
        beginnings, poses = beginnings[order], poses[order]
        if length >= min(fewest, horizon):
            gaps_m, lasts = tree.query(cost_to_go.coordinates(motion_between(poses, target)), eps=0.5)
            close = np.argsort(gaps_m)[: 2 * kept]
            close = close[_have_room(problem, library, poses[close], lasts[close])][:kept]
            drafts.append(np.column_stack([beginnings[close], lasts[close]]))
        if length < horizon:
            parents = rng.integers(min(len(poses), kept), size=3 * width)
            nexts = rng.integers(len(library.allowed), size=3 * width)
            nexts[cost_to_go.pushes(poses[parents]) > _FAR_PUSHES] |= _CUTS - 1
            fits = _have_room(problem, library, poses[parents], nexts)
            parents, nexts = parents[fits], nexts[fits]
            if not len(parents):
                break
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
