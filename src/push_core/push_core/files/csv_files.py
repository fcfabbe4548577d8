"""Reading CSV files of coordinates as people and spreadsheets save them."""

import csv
import difflib
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from push_core.errors import InputError
from push_core.files.documents import read_limited
from push_core.files.quantities import UNITS, WRAPPING, parse_number

MAX_CSV_BYTES = 50_000_000
MAX_ROWS = 1_000_000
_MAX_COORDINATE_M = 5.0
_MAX_ANGLE_RAD = 4 * math.pi
_MAX_TITLE_LINES = 100
_DELIMITERS = ";\t,| "
_OTHER_NAMES_OF_YAW = (
    "yaw",
    "theta",
    "heading",
    "angle",
    "orientation",
    "rotation",
    "psi",
    "phi",
    "θ",
    "ψ",
    "φ",
)

_Line = tuple[int, list[str]]


class _OpenQuote(InputError):
    """A cell that swallows the rows after it."""


@dataclass(frozen=True)
class Row:
    """`place` names the file and the line. `cells` has the wanted columns that the file has."""

    place: str
    cells: dict[str, str]

    def quantity(self, column: str) -> float:
        """A coordinate in metres, or an angle in radians if the column is a yaw."""
        cell, is_angle = self.cells[column], column.endswith("yaw")
        try:
            value = parse_number(cell, "radians" if is_angle else "metres")
        except ValueError as error:
            raise InputError(f"{self.place}: {column} is {error}") from None
        if abs(value) > (_MAX_ANGLE_RAD if is_angle else _MAX_COORDINATE_M):
            remedy = "radians, not degrees" if is_angle else "metres, not millimetres or centimetres"
            raise InputError(f"{self.place}: {column} is {cell}; use {remedy}")
        return value


def read_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    bare: bool = False,
    max_rows: int = MAX_ROWS,
) -> Iterator[Row]:
    """The rows under the header, passing over titles above it, comments and blank rows.

    With `bare`, a file of nothing but numbers needs no header, and has the columns in the order given.
    """
    content, wanted, closest = read_limited(path, MAX_CSV_BYTES), [*required, *optional], list[str]()
    # Counted before any is parsed, so that the refusal is quick. Titles may hold digits too.
    if next(islice(re.finditer(rb"\d[^\r\n]*", content), max_rows + _MAX_TITLE_LINES, None), None):
        raise InputError(f"{path}: over the limit of {max_rows:,} rows; thin the file out or split it")
    for delimiter in _DELIMITERS:
        top: list[_Line] = []
        with suppress(_OpenQuote):  # With the wrong delimiter, a closing quote may seem to open one.
            top.extend(islice(_lines(path, content, delimiter), _MAX_TITLE_LINES))
        lines = _lines(path, content, delimiter)
        for index, (_, cells) in enumerate(top):
            names = [_column_name(cell) for cell in cells[cells[0] == "#" and delimiter == " " :]]
            # Any title has spaces, so with those a header holds nothing but known names.
            if set(required) <= set(names) and (delimiter != " " or set(names) <= set(wanted)):
                _check_header(path, names, required, optional)
                return _rows(path, names, required, wanted, islice(lines, index + 1, None))
            closest = max(closest, names, key=lambda each: len({_stem(name) for name in each} & {*required}))
        body = [line for line in top if not _is_remark(line[1])]
        width = _count_numbers(body[0][1]) if bare and body else 0
        if len(required) <= width <= len(wanted):
            for number, cells in top[: top.index(body[0])]:
                _check_comment(f"{path}, line {number}", " ".join(cells), required, wanted[:width])
            return _rows(path, wanted[:width], required, wanted, lines)
    _check_header(path, closest, required, optional)
    missing = ", ".join(name for name in required if name not in closest) or "commas"
    otherwise = ", or be left out if the first row is all numbers" if bare else ""
    raise InputError(f"{path}: the header lacks {missing}; it should read {','.join(required)}{otherwise}")


def _lines(path: Path, content: bytes, delimiter: str) -> Iterator[_Line]:
    """The cells of each row that has any, with the number of the line on which it begins."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
    # The added line ends up as an empty row, unless an open quote swallows it.
    reader = csv.reader(chain(text, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    number, following, cells = 0, 1, list[str]()
    try:
        for cells in reader:
            number, following = following, reader.line_num + 1
            if "".join(cells).strip():
                yield number, [cell.strip() for cell in cells]
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise _OpenQuote(f"{path}, line {following}: {error}; is a quote left open?") from None
    if cells:
        raise _OpenQuote(f"{path}, line {number}: a quote is never closed; close or remove it")


def _column_name(cell: str) -> str:
    """`Start X (m)` is start_x, and `Start X (mm)` is start_x_mm."""
    words = re.sub(r"[-_/()\[\]]|(?=°)", " ", cell.strip(WRAPPING).lstrip("#").lower()).split()
    is_si = len(words) > 1 and words[-1] in UNITS and UNITS[words[-1]].factor == 1
    return "_".join(words[:-1] if is_si else words)


def _stem(name: str) -> str:
    stem, _, unit = name.rpartition("_")
    return stem if unit in UNITS else name


def _is_remark(cells: list[str]) -> bool:
    """A comment, or Excel's note of the delimiter."""
    return cells[0].split()[:1] == ["#"] or (cells[0].startswith(("#", "sep=")) and not any(cells[1:]))


def _check_comment(place: str, comment: str, required: Sequence[str], assumed: list[str]) -> None:
    """A header with another delimiter than its rows passes for a comment, and must not be overruled."""
    names = [_column_name(word) for word in re.split(r"[\s;,|]+(?![\s(\[])", comment.lstrip("# "))]
    if len(names) == len(assumed) and set(required) <= set(map(_stem, names)) and names != assumed:
        raise InputError(f"{place}: this header has another delimiter than the rows; use the same in both")


def _count_numbers(cells: list[str]) -> int:
    """How many cells precede the empty ones at the end; 0 unless each is a number."""
    count = max(index for index, cell in enumerate(cells, 1) if cell)
    try:
        return len([parse_number(cell) for cell in cells[:count]])
    except ValueError:
        return 0


def _check_header(path: Path, names: list[str], required: Sequence[str], optional: Sequence[str]) -> None:
    """A column that is misnamed must not pass for one that was left out."""
    wanted = [*required, *optional]
    others = [name for name in names if name not in wanted]
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"{path}: the column {name} is given twice; keep one")
    for name in (name for name in wanted if name not in names):
        for other in others:
            if _stem(other) == name:
                unit = other.rpartition("_")[2]
                raise InputError(f"{path}: the column {name} is in {unit}; convert it to {UNITS[unit].si}")
            if name == "yaw" and other.startswith(_OTHER_NAMES_OF_YAW):
                raise InputError(f"{path}: name the column {other} yaw, and give it in radians")
        # One wrong letter in three is still a slip.
        if name in optional and (
            close := difflib.get_close_matches(name, others, 1, 0.8 if name[3:] else 0.65)
        ):
            raise InputError(f"{path}: the column {close[0]} is unknown; did you mean {name}?")


def _rows(
    path: Path, names: list[str], required: Sequence[str], wanted: list[str], lines: Iterable[_Line]
) -> Iterator[Row]:
    columns = {name: index for index, name in enumerate(names) if name in wanted}
    least, count = max(columns[name] for name in required) + 1, 0
    for number, cells in lines:
        place = f"{path}, line {number}"
        if _is_remark(cells):
            continue
        if len(cells) < least or any(cells[len(names) :]):
            hint = "; with decimal commas, put semicolons between the cells" * (len(cells) > len(names))
            raise InputError(f"{place}: {len(cells)} cells where {len(names)} are expected{hint}")
        count += 1
        cells += [""] * (len(names) - len(cells))
        yield Row(place, {name: cells[index] for name, index in columns.items()})
    if not count:
        raise InputError(f"{path}: there are no rows under the header")
