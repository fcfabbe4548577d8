"""The order of the moves: a beam search on rough times, which learns from moves that prove hard."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from push_controller.arranging.floor import Floor, Move, Thing
from push_core import ErrorCode, Pose2D, PushError

_BEAM_WIDTH = 24
_MOVES_PER_OBJECT = 3
_ATTEMPTS_PER_OBJECT = 5
_UNBLOCKING_S = 3.0
_UPROOTING_S = 60.0  # So that an object in its place is moved only if it must be.


class Obstruction(NamedTuple):
    """A move that is held up while all the `blockers` stand. `lane` is the room that it needs.

    With no finite `delay_s` it cannot be made at all.
    """

    move: Move
    blockers: tuple[Thing, ...]
    cause: str
    lane: tuple[Thing, ...] = ()
    delay_s: float = math.inf


Inspector = Callable[[Move, tuple[Thing, ...]], Obstruction | None]
"""Tries a move among the other things, more thoroughly than `Floor` can."""


@dataclass(frozen=True)
class _State:
    things: tuple[Thing, ...]
    waiting: frozenset[str]
    moves: tuple[Move, ...] = ()
    seconds: float = 0.0

    def others(self, name: str) -> tuple[Thing, ...]:
        return tuple(thing for thing in self.things if thing.name != name)

    def after(self, move: Move) -> tuple[Thing, ...]:
        return tuple(Thing(move.name, move.end) if each.name == move.name else each for each in self.things)


class Order:
    """Finds moves that bring each `waiting` object to its site, and leave every other with a site there.

    A move ends at the object's site, or at a spot aside if the object is in the way. `obstructions` grows
    with the moves that the inspector finds impossible.
    """

    def __init__(
        self, floor: Floor, sites: Mapping[str, Pose2D], obstructions: list[Obstruction], inspect: Inspector
    ) -> None:
        self._floor, self._sites = floor, sites
        self._impossible, self._obstructions, self._inspect = obstructions, list(obstructions), cache(inspect)

    def moves(self, poses: Mapping[str, Pose2D], waiting: frozenset[str]) -> tuple[Move, ...]:
        """The quickest sequence found whose every move passes the inspector, or `UNREACHABLE`."""
        start, best = _State(tuple(map(Thing, poses, poses.values())), waiting), tuple[Move, ...]()
        for _ in range(_ATTEMPTS_PER_OBJECT * len(poses)):
            if not (moves := self._search(start)):
                break
            state, slow = start, []
            for move in moves:
                found = self._inspect(move, others := state.others(move.name))
                if found and math.isinf(found.delay_s):
                    self._impossible.append(found)
                    self._obstructions.append(found)
                    break
                if found and found.delay_s > self._delay_s(move, others):
                    slow.append(found)
                state = _State(state.after(move), waiting)
            else:
                best, self._obstructions = moves, self._obstructions + slow
                if not slow or len(self._obstructions) - len(self._impossible) > 2 * len(poses):
                    break
        if not best:
            raise PushError(ErrorCode.UNREACHABLE, self._cause(start))
        return best

    def _search(self, start: _State) -> tuple[Move, ...]:
        beam, best = [start], None
        for _ in range(_MOVES_PER_OBJECT * len(start.things)):
            reached: dict[object, _State] = {}
            for state in sorted(
                (new for old in beam for new in self._following(old)), key=lambda each: each.seconds
            ):
                if best is None or state.seconds < best.seconds:
                    best = best if state.waiting else state
                    reached.setdefault((state.things, state.waiting), state)
            beam = sorted((each for each in reached.values() if each.waiting), key=self._outlook_s)[
                :_BEAM_WIDTH
            ]
            beam = [each for each in beam if best is None or self._outlook_s(each) < best.seconds]
        return best.moves if best else ()

    def _following(self, state: _State) -> Iterator[_State]:
        in_the_way = {
            each.name
            for found in self._obstructions
            for each in self._among(found.blockers, state.things)
            if each.name in state.waiting or math.isinf(found.delay_s)  # None is uprooted just to save time.
        }
        for name in state.waiting:
            covering = self._floor.covering(Thing(name, self._sites[name]), state.others(name))
            in_the_way |= {each.name for each in covering}
        tip = state.moves[-1].end if state.moves else None
        for name, pose in state.things:
            site, others = self._sites.get(name), state.others(name)
            is_waiting, ends = name in state.waiting, []
            if site and (is_waiting or (name in in_the_way and pose != site)):
                ends.append(site)
            if name in in_the_way and (spot := self._spot(state, Thing(name, pose))):
                ends.append(spot)
            for move in (Move(name, pose, end) for end in ends):
                if (seconds := self._delay_s(move, others)) < math.inf:
                    seconds += self._floor.seconds(move, others)
                    seconds += _UPROOTING_S * (move.end != site and not is_waiting)
                    seconds += (
                        math.dist(tip[:2], pose[:2]) / self._floor.scene.pusher.free_speed if tip else 0.0
                    )
                    waiting = state.waiting - {name} if site in (move.end, None) else state.waiting | {name}
                    yield _State(state.after(move), waiting, (*state.moves, move), state.seconds + seconds)

    def _outlook_s(self, state: _State) -> float:
        """The time so far, and what is left given the objects that are in their places."""
        seconds, placed = state.seconds, [each for each in state.things if each.name not in state.waiting]
        for name, pose in state.things:
            if name in state.waiting:
                move = Move(name, pose, self._sites[name])
                seconds += self._floor.seconds(move, placed) + min(self._delay_s(move, placed), _UPROOTING_S)
                seconds += min(self._delay_s(move, state.others(name)), _UNBLOCKING_S)
        return seconds

    def _delay_s(self, move: Move, others: Sequence[Thing]) -> float:
        """What the others are known to add to a move's rough time."""
        if self._floor.covering(Thing(move.name, move.end), others):
            return math.inf
        delays_s = (
            found.delay_s
            for found in self._obstructions
            if self._is_like(found.move, move)
            and len(self._among(found.blockers, others)) == len(found.blockers)
        )
        return max(delays_s, default=0.0)

    def _is_like(self, one: Move, other: Move) -> bool:
        return one.name == other.name and all(
            self._floor.is_same(Thing(one.name, a), Thing(one.name, b))
            for a, b in zip(one[1:], other[1:], strict=True)
        )

    def _among(self, things: Sequence[Thing], others: Sequence[Thing]) -> list[Thing]:
        return [thing for thing in things if any(self._floor.is_same(thing, other) for other in others)]

    def _spot(self, state: _State, thing: Thing) -> Pose2D | None:
        own = [found for found in self._obstructions if found.move.name == thing.name]
        avoided = [
            *state.others(thing.name),
            *(Thing(name, self._sites[name]) for name in state.waiting - {thing.name}),
            *(each for found in self._obstructions if found not in own for each in found.lane),
        ]
        barred = [found.move.end for found in own if not found.blockers]
        return self._floor.spot(thing, self._sites.get(thing.name), avoided, barred)

    def _cause(self, start: _State) -> str:
        if hopeless := [each for each in self._obstructions if not each.blockers] or self._obstructions:
            move, blockers, cause, *_ = hopeless[0]
            past = f" past {' and '.join(each.name for each in blockers)}" if blockers else ""
            return f"{move.name} cannot be brought{past} to ({move.end.x:.3f}, {move.end.y:.3f}): {cause}"
        for name in sorted(start.waiting):
            for other in self._floor.covering(Thing(name, self._sites[name]), start.others(name)):
                if other.name in self._sites.keys() - start.waiting:
                    return f"the place of {name} is nearer to {other.name} than the clearance"
                return f"{other.name} stands on the goal of {name}, and there is no room to put it aside"
        return "no order of moves was found"
