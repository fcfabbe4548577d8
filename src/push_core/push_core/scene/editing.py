"""Changing values in a user's scene file, and not a byte besides.

The parser says where each value stands in the text, and only those places are rewritten. Loading and dumping
the document, even by a round-trip library, would move comments and re-indent.
"""

import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from push_core.errors import InputError
from push_core.files.documents import read_limited, write_whole
from push_core.scene.schema import MAX_SCENE_BYTES, Scene

Changes = Mapping[str, Any]
"""Nested as the file is, with plain values and lists of them as leaves. Keys that it lacks are added."""
_Splice = tuple[int, int, str]
_ONE_LINE = 10_000


def changed_scene(scene: Scene, changes: Changes) -> Scene:
    return scene.replace(**_merged(scene.model_dump(), changes))


def edited_content(path: Path, changes: Changes) -> bytes:
    """What `update_scene_file` would write, or the `InputError` that it would raise."""
    content, real = read_limited(path, MAX_SCENE_BYTES), path.resolve()
    wanted = changed_scene(Scene.parse(content, str(path)), changes)
    if not (os.access(real, os.W_OK) and os.access(real.parent, os.W_OK)):
        raise InputError(f"{path}: the file or its folder is read-only; work on a copy")
    encoding = str(yaml.reader.Reader(content).encoding)
    text = content.decode(encoding)
    line_end = next(iter(re.findall("\r\n?", text)), "\n")
    for start, end, new in sorted(_splices(text, yaml.compose(text), changes), reverse=True):
        text = text[:start] + new.replace("\n", line_end) + text[end:]
    with suppress(InputError):
        if Scene.parse(text) == wanted:
            return text.encode(encoding)
    raise InputError(
        f"{path}: {' and '.join(changes)} cannot be changed in place; write them out without YAML anchors"
    )


def update_scene_file(path: Path, changes: Changes) -> None:
    write_whole(path, edited_content(path, changes))


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}


def _splices(text: str, node: Any, new: Any) -> Iterator[_Splice]:
    if isinstance(node, yaml.MappingNode):
        present = {key.value: value for key, value in node.value}
        for key in present.keys() & new.keys():
            yield from _splices(text, present[key], new[key])
        if missing := {key: value for key, value in new.items() if key not in present}:
            yield _addition(text, node, missing)
    elif isinstance(node, yaml.SequenceNode):
        for item, value in zip(node.value, new, strict=True):
            yield from _splices(text, item, value)
    else:
        start, end = node.start_mark.index, node.end_mark.index
        gap = " " if start == end else ""  # An empty value begins right after its colon.
        yield start, end, gap + _inline([new])


def _addition(text: str, section: yaml.MappingNode, entries: Changes) -> _Splice:
    """New entries after a section's last, in its style."""
    end = _end(section.value[-1][1])
    if section.flow_style:
        return end, end, f", {_inline(entries)}"
    end += len(re.split("[\r\n]", text[end:])[0])
    return end, end, textwrap.indent(_block(entries), " " * section.value[0][0].start_mark.column)


def _block(entries: Changes) -> str:
    """Each entry on a new line."""
    return "".join(
        f"\n{key}:{textwrap.indent(_block(value), '  ')}"
        if isinstance(value, Mapping)
        else f"\n{_inline({key: value})}"
        for key, value in entries.items()
    )


def _end(node: yaml.Node) -> int:
    """Where a value's own text ends. The parser lets a block run on over the comments after it."""
    if isinstance(node, yaml.ScalarNode) or getattr(node, "flow_style", False):
        return node.end_mark.index
    last = node.value[-1]
    return _end(last[1] if isinstance(node, yaml.MappingNode) else last)


def _inline(collection: Any) -> str:
    """A list or a mapping on one line, without its brackets."""
    return yaml.safe_dump(collection, sort_keys=False, default_flow_style=True, width=_ONE_LINE).strip()[1:-1]
