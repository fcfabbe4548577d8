"""A ROS parameters file as overrides for the table of nodes, so that a misplaced key is named."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, RootModel

from push_bringup.nodes import Overrides
from push_core.documents import parse_yaml, read_limited

_MAX_BYTES = 1_000_000


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ros__parameters: dict[str, Any]


def read_overrides(path: Path) -> Overrides:
    """Each top-level key is a node's name, alone or after `/**/`."""
    sections = parse_yaml(RootModel[dict[str, _Section]], read_limited(path, _MAX_BYTES), str(path)).root
    return {key.removeprefix("/**/"): section.ros__parameters for key, section in sections.items()}
