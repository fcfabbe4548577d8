"""Trying a move on the route planner, before anything is pushed."""

from collections.abc import Sequence
from itertools import compress, pairwise

import numpy as np

from push_controller.arranging.floor import Floor, Move, Thing
from push_controller.arranging.order import Obstruction
from push_controller.goals.goal import Aim
from push_controller.planning.limits import Limits, check_destinations
from push_controller.planning.route import Route
from push_core import Pose2D, PushError, Scene
from push_core.geometry.clearance import StaticObstacles
from push_core.geometry.contacts import Contacts
from push_core.pose import Array
from push_dynamics import Dynamics, History, Query

_COARSENESS = 2
_PUSH_S = 1.5
_PUSH_PER_ROOM = 1.5
_NARROW_M = 0.04
_DELAYS_S = 4.0, 30.0  # Less is not worth another order, and more could pay for moving what should stay.


def inspect(
    scene: Scene, model: Dynamics, move: Move, others: Sequence[Thing], trusting: bool = True
) -> Obstruction | None:
    """None if the move has a roomy route. Otherwise the others that narrow it, or the fewest that bar it.

    A route on a coarse grid is ten times as quick to find, and is believed if `trusting`.
    """
    alone = scene.focus(move.name, {})
    footprint, radius_m = alone.object.footprint, alone.contact_radius_m
    contacts, aim = Contacts(footprint, radius_m), Aim(move.end, 0.0, np.inf if footprint.is_disc else 0.0)

    def motions_of(pushes: Array) -> Array:
        return model.rollout(Query(footprint, radius_m, History(), pushes[:, None])).motions[:, 0]

    def route_among(things: Sequence[Thing]) -> Array | str:
        """Its poses, or why there is none."""
        limits = Limits(among := scene.focus(move.name, dict(things)))
        if limits.is_open(move.start, move.end):
            return np.linspace(move.start, move.end, 8)
        for coarseness in (_COARSENESS, 1) if trusting else (1,):
            route = Route(among, limits, contacts, motions_of, move.start, aim, coarseness)
            if np.isfinite(route.pushes(np.array(move.start))):
                return route.poses_from(move.start)
        return route.obstruction(move.start)

    try:
        check_destinations(alone, np.array([move.end]), any_yaw=False)
    except PushError as error:
        return Obstruction(move, (), error.message)
    if not isinstance(cause := route_among(others), str):
        return _narrows(scene, move, others, cause) if trusting else None
    if isinstance(lane := route_among([]), str):
        return Obstruction(move, (), lane)
    blockers = list(others)
    for other in others:
        if len(blockers) > 1 and isinstance(route_among([each for each in blockers if each != other]), str):
            blockers.remove(other)
    return Obstruction(
        move, tuple(blockers), cause, tuple(Thing(move.name, Pose2D.of(pose)) for pose in lane)
    )


def _narrows(scene: Scene, move: Move, others: Sequence[Thing], route: Array) -> Obstruction | None:
    """The time that a route loses to short pushes, and the things at its narrowest place."""
    footprint, rooms_m = scene.prisms[move.name].footprint, np.zeros((len(others), len(route)))
    for row, (name, pose) in enumerate(others):
        solid = StaticObstacles([(scene.prisms[name].footprint, pose)])
        rooms_m[row] = solid.gaps_to_footprint(footprint, route, 1.0) - scene.clearance
    room_m = rooms_m.min(axis=0, initial=_NARROW_M)[1:].clip(0.003)
    steps_m = [footprint.shift_m(*map(Pose2D.of, pair)) for pair in pairwise(route)]
    delays_s = _PUSH_S / _PUSH_PER_ROOM * np.multiply(steps_m, 1 / room_m - 1 / _NARROW_M)
    if delays_s.sum() < _DELAYS_S[0]:
        return None
    blockers = tuple(compress(others, rooms_m[:, 1 + delays_s.argmax()] < _NARROW_M))
    lane = tuple(Thing(move.name, Pose2D.of(pose)) for pose in route[:: len(route) // 8 + 1])
    return Obstruction(move, blockers, "", lane, min(float(delays_s.sum()), _DELAYS_S[1]))


def explain(
    scene: Scene, model: Dynamics, move: Move, others: Sequence[Thing], failure: PushError
) -> list[Obstruction]:
    """What a failed move adds to the obstructions. With no object to blame, it is raised."""
    floor = Floor(scene)
    if floor.covering(Thing(move.name, move.end), others):  # The search sees that by itself.
        return []
    if found := inspect(scene, model, move, others, trusting=False):
        return [found]
    worst = max(others, key=lambda each: floor.seconds(move, [each]), default=None)
    if worst is None or floor.seconds(move, [worst]) <= floor.seconds(move, []):
        raise failure
    return [Obstruction(move, (worst,), failure.message, (Thing(move.name, move.start),))]
