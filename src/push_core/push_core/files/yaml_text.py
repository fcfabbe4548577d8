"""YAML as plain data of bounded size."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import yaml

from push_core.errors import InputError

MAX_VALUES = 500_000
"""The most values in a document. An alias counts as all the values that it stands for."""
MAX_DEPTH = 32
_STRAYS = {
    r"^ *\t": "is indented with a tab; use spaces",
    r"^[^#]*\xa0": "has a no-break space, as text copied from a web page may; type a plain one",
    r"^ *```": "is a Markdown fence; remove it",
}


def load_yaml(text: str | bytes, source: str) -> Any:
    """Parse YAML, or raise `InputError` with the line. No tag makes an object or runs code."""
    try:
        _check_structure(yaml.parse(text, yaml.CSafeLoader))
        return yaml.load(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        begun = f" ({error.context} at line {error.context_mark.line + 1})" if error.context_mark else ""
        is_tag = "constructor for the tag" in str(error.problem)
        remedy = "; remove the tag, or write plain lists and numbers with yaml.safe_dump" if is_tag else ""
        raise InputError(f"{source}{line}: {error.problem}{begun}{remedy or _stray(text, error)}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{source}: {error.reason} at byte {error.position}; save it as UTF-8 text"
        ) from None
    except (ValueError, LookupError, AttributeError) as error:  # PyYAML's, for a date such as 2025-13-01.
        raise InputError(f"{source}: a value is not the date or number that it looks like: {error}") from None


def _stray(text: str | bytes, error: yaml.MarkedYAMLError) -> str:
    """Names what pasting or an editor left at or just above a syntax error, which PyYAML does not."""
    lines = (text if isinstance(text, str) else text.decode(errors="replace")).splitlines()
    last = error.problem_mark.line if error.problem_mark else -1
    for index, line in list(enumerate(lines[: last + 1]))[-2:]:
        for pattern, advice in _STRAYS.items():
            if re.match(pattern, line):
                return f"; line {index + 1} {advice}"
    return ""


@dataclass
class _OpenCollection:
    """A list or a mapping whose end has yet to come. `before` counts the values that preceded it."""

    start: Any
    before: int
    children: int = 0
    keys: set[str] = field(default_factory=set)

    def add(self, event: Any) -> None:
        is_key = isinstance(self.start, yaml.MappingStartEvent) and self.children % 2 == 0
        self.children += 1
        if is_key and isinstance(event, yaml.ScalarEvent):
            if event.value in self.keys:
                raise _refusal(event, f"{event.value} is given twice; keep one")
            self.keys.add(event.value)


def _check_structure(events: Iterable[Any]) -> None:
    """Refuse repeated keys and oversized documents, both of which PyYAML would accept."""
    stack: list[_OpenCollection] = []
    sizes: dict[str | None, int] = {}
    values = 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            sizes[closed.start.anchor] = values - closed.before
        elif isinstance(event, yaml.NodeEvent):
            if stack:
                stack[-1].add(event)
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_OpenCollection(event, values))
                sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor has no end.
            values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if values > MAX_VALUES:
                raise _refusal(event, f"over the limit of {MAX_VALUES:,} values, with aliases written out")
            if len(stack) > MAX_DEPTH:
                raise _refusal(event, f"nested deeper than the limit of {MAX_DEPTH}; check the brackets")


def _refusal(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, problem, event.start_mark)
