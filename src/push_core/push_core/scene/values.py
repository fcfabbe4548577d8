"""The kinds of number in a scene file, each with the limit that catches a wrong unit."""

import math
import re
from numbers import Real
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from push_core.files.quantities import parse_number

MAX_VERTICES = 256
_MISTAKEN = {"metres": "millimetres or centimetres", "radians": "degrees", "kilograms": "grams"}


def _quantity(limit: float = math.inf, unit: str = "") -> BeforeValidator:
    """Reads a number, even one that YAML has taken for text. One over `limit` is in the wrong unit."""

    def read(value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, str | Real):
            raise ValueError("expected a number")
        try:
            number = parse_number(value, unit) if isinstance(value, str) else float(value)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"it is {error}") from None
        if abs(number) > limit:
            raise ValueError(
                f"{number:g} is over the limit of {limit:g} {unit}; use {unit}, not {_MISTAKEN[unit]}"
            )
        return number

    return BeforeValidator(read)


def listed(*names: str) -> BeforeValidator:
    """Shows the form of a list of numbers to whoever gave another."""

    def check(value: Any) -> Any:
        is_list = isinstance(value, list | tuple)
        if isinstance(value, str | dict | float | int) or (is_list and len(value) != len(names)):
            hint = "; write decimals with a point" if is_list and len(value) > len(names) else ""
            raise ValueError(f"expected {len(names)} numbers, as [{', '.join(names)}]{hint}")
        return value

    return BeforeValidator(check)


def at_most(limit: int, things: str, remedy: str) -> BeforeValidator:
    """Counts a list before anything in it is looked at."""

    def check(value: Any) -> Any:
        if hasattr(value, "__len__") and not isinstance(value, str) and len(value) > limit:
            raise ValueError(f"{len(value)} {things} are over the limit of {limit}; {remedy}")
        return value

    return BeforeValidator(check)


def _unit_quaternion(values: tuple[float, ...]) -> tuple[float, ...]:
    norm = math.hypot(*values)
    if abs(norm - 1) > 0.05:
        raise ValueError(f"expected a unit quaternion x y z w, but its length is {norm:.3g}")
    return values


def _object_name(name: Any) -> Any:
    """Names are also used in topics, which allow no more than this."""
    if not isinstance(name, str):
        raise ValueError(f"YAML reads this name as {name!r}; begin it with a letter, and put it in quotes")
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,40}", name):
        raise ValueError("a name is a letter from A to Z and up to 40 letters or digits, as in red_box2")
    return name


ObjectName = Annotated[str, BeforeValidator(_object_name)]
Coordinate = Annotated[float, _quantity(5.0, "metres")]
Size = Annotated[float, Field(gt=0), _quantity(5.0, "metres")]
Height = Annotated[float, Field(gt=0), _quantity(1.0, "metres")]
Radius = Annotated[float, Field(gt=0), _quantity(0.1, "metres")]
PushLength = Annotated[float, Field(gt=0), _quantity(0.5, "metres")]
Spread = Annotated[float, _quantity(0.05, "metres")]
Angle = Annotated[float, _quantity(6.3, "radians")]
Mass = Annotated[float, _quantity(3.0, "kilograms")]
Speed = Annotated[float, Field(ge=0.005, le=1), _quantity()]
Acceleration = Annotated[float, Field(ge=0.05, le=10), _quantity()]
Number = Annotated[float, _quantity()]
Name = Annotated[str, Field(pattern=r"^\S+$", max_length=200)]
Sides = Annotated[tuple[Size, Size], listed("along x", "along y")]
Vertex = Annotated[tuple[Coordinate, Coordinate], listed("x", "y")]
Ring = Annotated[tuple[Vertex, ...], at_most(MAX_VERTICES, "vertices", "simplify the outline")]
Pose = Annotated[tuple[Coordinate, Coordinate, Angle], listed("x", "y", "yaw")]
Position = Annotated[tuple[Coordinate, Coordinate, Coordinate], listed("x", "y", "z")]
Quaternion = Annotated[
    tuple[Number, Number, Number, Number], listed("x", "y", "z", "w"), AfterValidator(_unit_quaternion)
]
ViewAngle = Annotated[Angle, Field(gt=0, lt=3)]
