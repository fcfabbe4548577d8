"""The kinds of number in a scene file, each with the limit that catches a wrong unit."""

import math
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from push_core.files.quantities import parse_number

MAX_VERTICES = 256


def _typed(unit: str = "") -> BeforeValidator:
    """Reads a number that YAML has taken for text."""

    def read(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            raise ValueError("expected a number")
        try:
            return parse_number(value, unit) if isinstance(value, str) else value
        except ValueError as error:
            raise ValueError(f"it is {error}") from None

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


def _quantity(limit: float, unit: str, mistake: str, positive: bool = False) -> Any:
    """A float of at most `limit` either way; a larger one was probably typed in the wrong unit."""

    def check(value: float) -> float:
        if abs(value) > limit:
            raise ValueError(f"{value:g} is over the limit of {limit:g} {unit}; use {unit}, not {mistake}")
        return value

    return Annotated[float, Field(gt=0 if positive else None), _typed(unit), AfterValidator(check)]


def _metres(limit: float, positive: bool = True) -> Any:
    return _quantity(limit, "metres", "millimetres or centimetres", positive)


def _unit_quaternion(values: tuple[float, ...]) -> tuple[float, ...]:
    norm = math.hypot(*values)
    if abs(norm - 1) > 0.05:
        raise ValueError(f"expected a unit quaternion x y z w, but its length is {norm:.3g}")
    return values


if TYPE_CHECKING:
    Coordinate = float
    Size = float
    Height = float
    Radius = float
    PushLength = float
    Spread = float
    Angle = float
    Mass = float
else:
    Coordinate = _metres(5.0, positive=False)
    Size = _metres(5.0)
    Height = _metres(1.0)
    Radius = _metres(0.1)
    PushLength = _metres(0.5)
    Spread = _metres(0.05, positive=False)
    Angle = _quantity(6.3, "radians", "degrees")
    Mass = _quantity(3.0, "kilograms", "grams")
Number = Annotated[float, _typed()]
Sides = Annotated[tuple[Size, Size], listed("along x", "along y")]
Vertex = Annotated[tuple[Coordinate, Coordinate], listed("x", "y")]
Ring = Annotated[tuple[Vertex, ...], at_most(MAX_VERTICES, "vertices", "simplify the outline")]
Position = Annotated[tuple[Coordinate, Coordinate, Coordinate], listed("x", "y", "z")]
Quaternion = Annotated[
    tuple[Number, Number, Number, Number], listed("x", "y", "z", "w"), AfterValidator(_unit_quaternion)
]
ViewAngle = Annotated[Angle, Field(gt=0, lt=3)]
