"""Numbers and units as people type them."""

import math
from typing import NamedTuple

_PLAIN = str.maketrans(",\N{FULLWIDTH FULL STOP}\N{MINUS SIGN}\N{EN DASH}\N{FULLWIDTH HYPHEN-MINUS}", "..---")
WRAPPING = "'\"\u2018\u2019\u201c\u201d\u200b\ufeff \u00a0"
"""Quotes and invisible characters that may surround a name or a number."""


class Unit(NamedTuple):
    """One of it is `factor` of the `si` unit."""

    si: str
    factor: float


UNITS = {
    spelling: Unit(si, factor)
    for si, factor, spellings in [
        ("metres", 1.0, "m metres meters"),
        ("metres", 0.01, "cm"),
        ("metres", 0.001, "mm"),
        ("metres", 0.0254, "in inch inches"),
        ("radians", 1.0, "rad radians"),
        ("radians", math.pi / 180, "° deg degrees"),
        ("kilograms", 1.0, "kg"),
        ("kilograms", 0.001, "g"),
    ]
    for spelling in spellings.split()
}


def parse_quantity(text: str, si: str) -> float:
    """A finite number, in the unit `si` or in another that follows it, such as `150mm` for metres."""
    value, unit = _split(text, si)
    return value * unit.factor


def parse_number(text: str, si: str = "") -> float:
    """A finite number, perhaps followed by the unit `si` and by no other."""
    value, unit = _split(text, si)
    if unit.factor != 1:
        raise ValueError(f"{text[:40]!r}; use {si}, and write {value * unit.factor:.6g}")
    return value


def _split(text: str, si: str) -> tuple[float, Unit]:
    """The number and its unit, or a `ValueError` that ends the sentence `X is ...`.

    No quantity here reaches a thousand, so a comma can only be a decimal one.
    """
    typed = text.strip(WRAPPING).lower()
    digits = typed.rstrip("abcdefghijklmnopqrstuvwxyz°")
    unit = UNITS.get(typed[len(digits) :]) if digits != typed else Unit(si, 1.0)
    try:
        value = float(digits.translate(_PLAIN))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or unit is None or unit.si != si:
        raise ValueError(f"{text[:40]!r}, which is not a number{f' of {si}' if si else ''}")
    return value, unit
