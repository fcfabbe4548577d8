"""Reading CSV files of coordinates as people and spreadsheets save them."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from push_core.documents import read_limited
from push_core.errors import InputError

MAX_CSV_BYTES = 50_000_000
_MAX_COORDINATE_M = 5.0
_MAX_ANGLE_RAD = 4 * math.pi
_UNITS = ("_(m)", "_[m]", "_m", "_(rad)", "_[rad]", "_rad")


@dataclass(frozen=True)
class Row:
    """`place` names the file and the line."""

    place: str
    cells: dict[str, str]

    def quantity(self, column: str) -> float:
        """A coordinate in metres, or an angle in radians if the column is a yaw."""
        cell = self.cells[column]
        if not math.isfinite(value := _number(cell)):
            raise InputError(f"{self.place}: {column} is {cell!r}, which is not a number")
        is_angle = column.endswith("yaw")
        if abs(value) > (_MAX_ANGLE_RAD if is_angle else _MAX_COORDINATE_M):
            remedy = "radians, not degrees" if is_angle else "metres, not millimetres or centimetres"
            raise InputError(f"{self.place}: {column} is {cell}; use {remedy}")
        return value


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), bare: bool = False
) -> list[Row]:
    """The rows under the header, passing over titles above it and blank rows.

    With `bare`, a file of nothing but numbers needs no header, and has the columns in the order given.
    """
    try:
        text = read_limited(path, MAX_CSV_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    wanted, closest = [*required, *optional], set[str]()
    for delimiter in ";\t,":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [
                (reader.line_num, [cell.strip() for cell in cells])
                for cells in reader
                if "".join(cells).strip()
            ]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from None
        for index, (_, cells) in enumerate(lines[:100]):
            names = [_column_name(cell) for cell in cells]
            if set(required) <= set(names):
                return _label(path, names, wanted, lines[index + 1 :])
            closest = max(closest, set(required) & set(names), key=len)
        first = lines[0][1] if lines else []
        if (
            bare
            and len(required) <= len(first) <= len(wanted)
            and all(math.isfinite(_number(cell)) for cell in first)
        ):
            return _label(path, wanted[: len(first)], wanted, lines)
    missing = ", ".join(name for name in required if name not in closest)
    raise InputError(f"{path}: the header lacks {missing}; it should read {','.join(required)}")


def _column_name(cell: str) -> str:
    name = "_".join(cell.lower().replace("-", " ").lstrip("#").split())
    return next((name.removesuffix(unit) for unit in _UNITS if name.endswith(unit)), name)


def _number(cell: str) -> float:
    """No coordinate reaches a thousand, so a comma can only be a decimal one."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _label(path: Path, names: list[str], wanted: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"{path}: the column {name} is given twice; keep one")
    if not lines:
        raise InputError(f"{path}: there are no rows under the header")
    last = max(index for index, name in enumerate(names) if name in wanted)
    for number, cells in lines:
        if len(cells) <= last or any(cells[len(names) :]):
            raise InputError(f"{path}, line {number}: {len(cells)} cells where {len(names)} are expected")
    return [Row(f"{path}, line {number}", dict(zip(names, cells, strict=False))) for number, cells in lines]
