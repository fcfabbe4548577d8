"""What can be done to a sensor's frames on their way, be they images or poses."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_KEPT_FRAMES = 30


class Frame(NamedTuple):
    """`data` is an image as its message's bytes, or a pose as an array of x, y, z and yaw."""

    stamp_s: float
    data: Any
    frame_id: str = "table"


Tamper = Callable[[Frame], Sequence[Frame]]
"""The frames to pass on when one comes."""
Tampering = Callable[[Sequence[Frame]], Tamper]
"""Begins to tamper, given the latest frames that were passed on."""


class Feed:
    def __init__(self) -> None:
        self._past: deque[Frame] = deque(maxlen=_KEPT_FRAMES)
        self._tamper: Tamper | None = None

    @contextmanager
    def tampering(self, tampering: Tampering) -> Iterator[None]:
        self._tamper = tampering(self._past.copy())
        try:
            yield
        finally:
            self._tamper = None

    def pass_on(self, frame: Frame) -> Sequence[Frame]:
        self._past.append(frame)
        return tamper(frame) if (tamper := self._tamper) else [frame]


def lose_all(_: Sequence[Frame]) -> Tamper:
    return lambda frame: []


def lose_three_in_four(_: Sequence[Frame]) -> Tamper:
    copies = itertools.cycle([0, 0, 0, 1])
    return lambda frame: [frame] * next(copies)


def delay(delay_s: float, _: Sequence[Frame]) -> Tamper:
    held: deque[Frame] = deque()

    def tamper(frame: Frame) -> Sequence[Frame]:
        held.append(frame)
        due = sum(each.stamp_s <= frame.stamp_s - delay_s for each in held)
        return [held.popleft() for _ in range(due)]

    return tamper


def double(_: Sequence[Frame]) -> Tamper:
    return lambda frame: [frame, frame]


def repeat_one(past: Sequence[Frame]) -> Tamper:
    return lambda frame: [past[-1]]


def restamp(count: int, past: Sequence[Frame]) -> Tamper:
    loop = itertools.cycle(list(past)[-count:])
    return lambda frame: [frame._replace(data=next(loop).data)]


def replay(past: Sequence[Frame]) -> Tamper:
    loop = itertools.cycle(past)
    return lambda frame: [next(loop)]


def mix_in_old(past: Sequence[Frame]) -> Tamper:
    loop, is_old = itertools.cycle(past), itertools.cycle([True, False, False])
    return lambda frame: [next(loop) if next(is_old) else frame]


def restart_clock(past: Sequence[Frame]) -> Tamper:
    return advance_clock(-past[0].stamp_s, past)


def advance_clock(by_s: float, _: Sequence[Frame]) -> Tamper:
    return lambda frame: [frame._replace(stamp_s=frame.stamp_s + by_s)]


def rename_frame(_: Sequence[Frame]) -> Tamper:
    return lambda frame: [frame._replace(frame_id="elsewhere")]


def scale_pose(factors: ArrayLike, _: Sequence[Frame]) -> Tamper:
    return lambda frame: [frame._replace(data=frame.data * factors)]


def offset_poses(offsets: ArrayLike, _: Sequence[Frame]) -> Tamper:
    """Add the next of (N, 4) offsets to each pose, and begin again after the last."""
    loop = itertools.cycle(np.asarray(offsets))
    return lambda frame: [frame._replace(data=frame.data + next(loop))]
