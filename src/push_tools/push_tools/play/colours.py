"""The page's colours. Each object has the one that it has in videos."""

from typing import Any

from PIL import ImageColor

BACKDROP = ((30, 36, 48), (13, 16, 23))
TABLE, GRID, OBSTACLE, OBSTACLE_EDGE, STEEL = "#465263", "#55627a", "#97a3b3", "#dfe6ee", "#d5dbe3"
GOAL, TIP, CHOSEN, ROUTE, FAULT, QUIET = "#2fd695", "#4da3ff", "#ffffff", "#b884ff", "#ff7b72", "#9aa5b1"
COSTS = ("#00d5ff", "#7a4dff", "#ff2e6e")
"""From the cheapest candidate to the costliest."""


def rgb(colour: str) -> Any:
    return ImageColor.getrgb(colour)
