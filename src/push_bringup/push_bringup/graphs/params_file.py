"""A user's ROS parameters file. ROS matches its sections to nodes, and gives them their values."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Self

import yaml

from push_bringup.graphs.nodes import ros_value
from push_core import InputError
from push_core.files.documents import read_limited
from push_core.files.yaml_text import load_yaml

_MAX_BYTES = 1_000_000
_VALUES = "ros__parameters"
_MISSPELT = 0.85  # How alike two names are, as difflib measures it.


@dataclass(frozen=True)
class ParamsFile:
    """`sections` holds parameters by the pattern of their nodes' full names, such as `/**/tracker`."""

    sections: dict[str, dict[str, Any]]

    @classmethod
    def load(cls, path: Path, node_names: Iterable[str] = ()) -> Self:
        """Refuses a section whose name is a near miss of one in `node_names`, which ROS would pass over."""
        sections, names = {}, list(node_names)
        for keys, values in _sections(load_yaml(read_limited(path, _MAX_BYTES), str(path)), [], path):
            name = keys[-1]
            pattern = f"/**/{name}" if len(keys) == 1 and name.isidentifier() else "/" + "/".join(keys)
            if pattern in sections:
                raise InputError(f"{path}: {name} is given twice; keep one")
            if name not in names and (meant := difflib.get_close_matches(name, names, 1, _MISSPELT)):
                raise InputError(f"{path}: this graph has no node named {name}; did you mean {meant[0]}?")
            sections[pattern] = {key: ros_value(value) for key, value in values.items()}
        return cls(sections)

    @property
    def shared(self) -> list[str]:
        """The names in sections such as `/**`, which not every node need have."""
        return [name for key, values in self.sections.items() if key.endswith("*") for name in values]

    def parameters_of(self, name: str, namespace: str) -> dict[str, Any]:
        """What a launched node would get, for a program that starts it by itself."""
        full_name = Path("/", namespace, name).as_posix()
        given: dict[str, Any] = {}
        for pattern in sorted(self.sections, key=lambda pattern: pattern != "/**"):
            if fnmatch(full_name, pattern.replace("/**/", "*/")):
                given |= self.sections[pattern]
        flat = {key: value for key, value in given.items() if not isinstance(value, dict)}
        return {**flat, "shared_parameters": ",".join(self.shared)}

    def to_yaml(self) -> str:
        """With anchors written out and no empty section, since ROS's parser refuses both."""
        content = {pattern: {_VALUES: values} for pattern, values in self.sections.items() if values}
        return yaml.dump(content, Dumper=_WithoutAnchors, sort_keys=False, allow_unicode=True)


class _WithoutAnchors(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _sections(content: Any, keys: list[str], path: Path) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """ROS allows a node's name to be spread over nested keys."""
    if not isinstance(content, dict):
        raise InputError(f"{path}: {'.'.join(keys) or 'each value'} should stand under a node's {_VALUES}")
    for key, value in content.items():
        if key == _VALUES and keys and isinstance(value, dict | None):
            yield keys, value or {}
        else:
            yield from _sections(value, [*keys, *str(key).strip("/").split("/")], path)
