"""Push tables: recorded pushes as CSV."""

import csv
import io
import math
from pathlib import Path

import numpy as np

from push_core.documents import read_limited
from push_core.episodes import COLUMNS, Episode
from push_core.errors import InputError
from push_core.scene import Scene

MAX_TABLE_BYTES = 50_000_000
_MAX_COORDINATE_M = 5.0
_MAX_ANGLE_RAD = 4 * math.pi


def read_columns(
    path: Path, required: tuple[str, ...], optional: tuple[str, ...] = ()
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and cells by column. Titles above the header and blank rows are passed over."""
    try:
        text = read_limited(path, MAX_TABLE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    closest: set[str] = set()
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            for header in reader:
                names = ["_".join(cell.lower().replace("-", " ").split()) for cell in header]
                if set(required) <= set(names):
                    rows = [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
                    return _by_column(path, names, (*required, *optional), rows)
                closest = max(closest, set(required) & set(names), key=len)
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    missing = ", ".join(name for name in required if name not in closest)
    raise InputError(f"{path}: the header lacks {missing}; it should read {','.join(required)}")


def _by_column(
    path: Path, names: list[str], wanted: tuple[str, ...], rows: list[tuple[int, list[str]]]
) -> list[tuple[int, dict[str, str]]]:
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"{path}: the column {name} is given twice; keep one")
    if not rows:
        raise InputError(f"{path}: there are no rows under the header")
    places = {name: names.index(name) for name in wanted if name in names}
    for line, row in rows:
        if len(row) <= max(places.values()) or any(cell.strip() for cell in row[len(names) :]):
            raise InputError(f"{path}, line {line}: {len(row)} cells under a header of {len(names)}")
    return [(line, {name: row[place].strip() for name, place in places.items()}) for line, row in rows]


def read_quantity(path: Path, line: int, column: str, cell: str) -> float:
    """A coordinate in metres, or an angle in radians if the column is a yaw. A decimal comma is a point."""
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{path}, line {line}: {column} is {cell!r}, which is not a number")
    is_angle = column.endswith("yaw")
    if abs(value) > (_MAX_ANGLE_RAD if is_angle else _MAX_COORDINATE_M):
        remedy = "radians, not degrees" if is_angle else "metres, not millimetres or centimetres"
        raise InputError(f"{path}, line {line}: {column} is {cell}; use {remedy}")
    return value


def read_push_table(path: Path, scene: Scene) -> list[Episode]:
    """The episodes of a table of pushes on the scene's object, in order of first appearance."""
    episodes: dict[str, list[list[float]]] = {}
    for line, cells in read_columns(path, ("episode", *COLUMNS)):
        if not cells["episode"]:
            raise InputError(f"{path}, line {line}: episode is empty; give it in every row")
        row = [read_quantity(path, line, column, cells[column]) for column in COLUMNS]
        episodes.setdefault(cells["episode"], []).append(row)
    return [
        Episode(scene.object.footprint, scene.contact_radius_m, np.array(rows)) for rows in episodes.values()
    ]
