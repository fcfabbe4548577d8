"""What a relay between the camera and the tracker can do to the images, which are in CDR."""

import itertools
import struct
from collections import deque
from collections.abc import Callable, Sequence

from push_recording.bags.messages import stamp_of

_STAMP, _STAMP_AT = struct.Struct("<iI"), 4

Tamper = Callable[[bytes], Sequence[bytes]]
"""The images to pass on when one comes."""
Tampering = Callable[[Sequence[bytes]], Tamper]
"""Begins to tamper, given the latest images that were passed on."""


def restamped(image: bytes, stamp_s: float) -> bytes:
    stamp = _STAMP.pack(*divmod(round(stamp_s * 1e9), 10**9))
    return image[:_STAMP_AT] + stamp + image[_STAMP_AT + _STAMP.size :]


def untouched(image: bytes) -> Sequence[bytes]:
    return [image]


def lose_all(_: Sequence[bytes]) -> Tamper:
    return lambda image: []


def lose_three_in_four(_: Sequence[bytes]) -> Tamper:
    copies = itertools.cycle([0, 0, 0, 1])
    return lambda image: [image] * next(copies)


def delay(delay_s: float, _: Sequence[bytes]) -> Tamper:
    held: deque[bytes] = deque()

    def tamper(image: bytes) -> Sequence[bytes]:
        held.append(image)
        due = sum(stamp_of(each) <= stamp_of(image) - delay_s for each in held)
        return [held.popleft() for _ in range(due)]

    return tamper


def double(_: Sequence[bytes]) -> Tamper:
    return lambda image: [image, image]


def repeat_one(past: Sequence[bytes]) -> Tamper:
    return lambda image: [past[-1]]


def restamp_one(past: Sequence[bytes]) -> Tamper:
    return lambda image: [restamped(past[-1], stamp_of(image))]


def replay(past: Sequence[bytes]) -> Tamper:
    loop = itertools.cycle(past)
    return lambda image: [next(loop)]


def mix_in_old(past: Sequence[bytes]) -> Tamper:
    loop, is_old = itertools.cycle(past), itertools.cycle([True, False, False])
    return lambda image: [next(loop) if next(is_old) else image]


def restart_clock(past: Sequence[bytes]) -> Tamper:
    return advance_clock(-stamp_of(past[0]), past)


def advance_clock(by_s: float, _: Sequence[bytes]) -> Tamper:
    return lambda image: [restamped(image, stamp_of(image) + by_s)]
