"""A ROS parameters file as overrides for the table of nodes, so that a misplaced key is named."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, RootModel

from push_bringup.graphs.nodes import Overrides
from push_core import InputError
from push_core.files.documents import parse_yaml, read_limited

_MAX_BYTES = 1_000_000


def _plain(value: Any) -> Any:
    if not all(
        isinstance(item, str | float | int) for item in (value if isinstance(value, list) else [value])
    ):
        raise ValueError("expected a number, true, false, text in quotes, or a list of those")
    return value


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ros__parameters: Annotated[
        dict[str, Annotated[Any, AfterValidator(_plain)]],
        BeforeValidator(lambda value: {} if value is None else value),
    ]


def read_overrides(path: Path) -> Overrides:
    """Each top-level key is a node's name, alone or after `/` or `/**/`."""
    sections = parse_yaml(RootModel[dict[str, _Section]], read_limited(path, _MAX_BYTES), str(path)).root
    overrides = {}
    for key, section in sections.items():
        name = key.removeprefix("/**/").removeprefix("/")
        if not name.isidentifier():
            raise InputError(f"{path}: {key} is not one node; name each, as in /**/push_server")
        if name in overrides:
            raise InputError(f"{path}: {name} is given twice; keep one")
        overrides[name] = section.ros__parameters
    return overrides
