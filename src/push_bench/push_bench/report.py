"""What a benchmark suite is given and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Options:
    """`count` is episodes or frames a row, or None for the suite's own. `data` is a folder of real data."""

    seed: int = 0
    count: int | None = None
    model: str | None = None
    data: Path | None = None
    scheduler: str | None = None
    thorough: bool = False
    film: Path | None = None


@dataclass(frozen=True)
class Section:
    """One table. Each row maps column names to numbers or text, and is printed and saved as it is."""

    title: str
    rows: list[dict[str, Any]]


@dataclass(frozen=True)
class Report:
    """Tables, and plots by file stem."""

    sections: list[Section]
    plots: "dict[str, Figure]" = field(default_factory=dict)


Suite = Callable[[Options], Report]
