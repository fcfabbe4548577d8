"""Reading CSV files of coordinates as people and spreadsheets save them."""

import csv
import difflib
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product, takewhile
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
_DECIMAL_COMMA_HINT = "; with decimal commas, put semicolons between the cells"
_OTHER_NAMES_OF_YAW = re.compile("yaw|theta|heading|angle|orientation|rotation|psi|phi|θ|ψ|φ")


@dataclass(frozen=True)
class CsvRow:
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
) -> Iterator[CsvRow]:
    """The rows under the header, without comments and blank rows.

    The header is the first line with the required names, and what separates those is the delimiter.
    With `bare`, a file of nothing but numbers needs no header, and has the columns in the order given.
    """
    saved, wanted = read_limited(path, MAX_CSV_BYTES), [*required, *optional]
    # Rows are counted before any is parsed, so that the refusal is quick. Titles may hold digits too.
    if next(islice(re.finditer(rb"\d[^\r\n]*", saved), max_rows + _MAX_TITLE_LINES, None), None):
        raise InputError(f"{path}: over the limit of {max_rows:,} rows; thin the file out or split it")
    try:
        lines = io.TextIOWrapper(io.BytesIO(saved), "utf-8-sig").readlines()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    top = list(islice(filter(_has_content, lines), _MAX_TITLE_LINES))
    comments = list(takewhile(_is_comment, top))
    first_row = next(iter(top[len(comments) :]), "") if bare else ""
    widths = {
        each: count for each in _DELIMITERS if (count := _count_numbers(first_row, each)) >= len(required)
    }

    closest: list[str] = []
    for line, delimiter in product(top, widths or _DELIMITERS):
        names = [_column_name(cell) for cell in _cells(line.lstrip("# "), delimiter)]
        # Any title has spaces, so a header that is split by them may hold nothing but known names.
        if set(required) <= set(names) and (delimiter != " " or set(names) <= set(wanted)):
            _check_header(path, names, required, optional)
            return _rows(path, lines, lines.index(line) + 1, delimiter, names, required, wanted)
        closest = max(closest, names, key=lambda each: len({_stem(name) for name in each} & {*required}))
    _check_header(path, closest, required, optional)
    for delimiter, width in widths.items():
        if width <= len(wanted):
            _check_comments(path, comments, required, wanted[:width])
            return _rows(path, lines, 0, delimiter, wanted[:width], required, wanted)
    missing = ", ".join(name for name in required if name not in closest) or "commas"
    otherwise = ", or be left out if the first row is all numbers" if bare else ""
    raise InputError(f"{path}: the header lacks {missing}; it should read {','.join(required)}{otherwise}")


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])


def _has_content(line: str) -> bool:
    return bool(line.strip(_DELIMITERS + '"\n'))


def _is_comment(line: str) -> bool:
    """Whether a line is a `#` comment or Excel's note of the delimiter.

    A row may begin with `#1`, or with a spreadsheet's error such as `#REF!`.
    """
    return bool(re.match(r'[ "]*(#(?!\w.*\d[\s;,|"]+-?\d|(N/A|[A-Z/0]+[!?])"?[;,|\t])|sep=)', line))


def _column_name(cell: str) -> str:
    """`Start X (m)` is start_x, and `Start X (mm)` is start_x_mm."""
    words = re.sub(r"[-_/()\[\]]|(?=°)", " ", cell.strip(WRAPPING).lstrip("#").lower()).split()
    is_si = len(words) > 1 and words[-1] in UNITS and UNITS[words[-1]].factor == 1
    return "_".join(words[:-1] if is_si else words)


def _stem(name: str) -> str:
    stem, _, unit = name.rpartition("_")
    return stem if unit in UNITS else name


def _check_comments(path: Path, comments: list[str], required: Sequence[str], assumed: list[str]) -> None:
    """A header with another delimiter than its rows passes for a comment, and must not be overruled."""
    for comment in comments:
        names = [_column_name(word) for word in re.split(r"[\s;,|]+(?![\s(\[])", comment.strip("# \n"))]
        if len(names) == len(assumed) and set(required) <= set(map(_stem, names)) and names != assumed:
            raise InputError(f"{path}: the header has another delimiter than the rows; use the same in both")


def _count_numbers(line: str, delimiter: str) -> int:
    """How many cells a line has, without the empty ones at its end; 0 unless each is a number."""
    try:
        return len([parse_number(cell) for cell in _cells(line.rstrip(delimiter + " \n"), delimiter)])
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
            if name == "yaw" and _OTHER_NAMES_OF_YAW.match(other):
                raise InputError(f"{path}: name the column {other} yaw, and give it in radians")
        # One wrong letter in three is still a slip.
        if name in optional and (
            close := difflib.get_close_matches(name, others, 1, 0.8 if name[3:] else 0.65)
        ):
            raise InputError(f"{path}: the column {close[0]} is unknown; did you mean {name}?")


def _rows(
    path: Path,
    lines: list[str],
    start: int,
    delimiter: str,
    names: list[str],
    required: Sequence[str],
    wanted: list[str],
) -> Iterator[CsvRow]:
    columns = {name: index for index, name in enumerate(names) if name in wanted}
    least, count = max(columns[name] for name in required) + 1, 0
    # The added line ends up as an empty row, unless an open quote swallows it.
    body = chain(("" if _is_comment(line) else line for line in lines[start:]), ["\n"])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    next_number = start + 1
    try:
        for cells in reader:
            place, next_number = f"{path}, line {next_number}", start + reader.line_num + 1
            if not "".join(cells).strip():
                continue
            if reader.line_num > len(lines) - start:
                raise InputError(f"{place}: a quote is never closed; close or remove it")
            if len(cells) < least or "".join(cells[len(names) :]).strip():
                hint = _DECIMAL_COMMA_HINT if len(cells) > len(names) else ""
                raise InputError(f"{place}: {len(cells)} cells where {len(names)} are expected{hint}")
            count += 1
            cells += [""] * (len(names) - len(cells))
            yield CsvRow(place, {name: cells[index].strip() for name, index in columns.items()})
    except csv.Error as error:
        raise InputError(f"{path}, line {next_number}: {error}; is a quote left open?") from None
    if not count:
        raise InputError(f"{path}: there are no rows under the header")
