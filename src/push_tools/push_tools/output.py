"""What commands print: results on standard output, progress and errors on standard error."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic_core import to_json
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

Item = TypeVar("Item")

notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_json(content: Any) -> None:
    """Print strict JSON, in which a missing number is null."""
    print(to_json(content, indent=2, inf_nan_mode="null").decode())


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.overflow = "fold"
    Console(markup=False, highlight=False, emoji=False, width=None if results.is_terminal else 200).print(
        table
    )


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    yield from track(items, description, total=total, console=notes)
