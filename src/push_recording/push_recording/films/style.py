"""The colours of every picture of the table."""

INK, PAPER, TABLE, GRID = "#22303c", "#ffffff", "#f4f1ea", "#e2ddd0"
GOAL, TIP, OBSTACLE, ROUTE = "#1b9e6b", "#2563d9", "#77808a", "#9256d9"
GRID_M = 0.05
_OBJECTS = (
    ("#f6b545", "#a8690a"),
    ("#f2806b", "#ad3a25"),
    ("#5cc6c0", "#16766f"),
    ("#b79bea", "#6842b0"),
    ("#a5cf63", "#587f1b"),
    ("#f29ac6", "#ad3b73"),
    ("#86b6f2", "#2f64a8"),
    ("#cfa982", "#7d5630"),
)


def object_colours(index: int) -> tuple[str, str]:
    """The fill and the edge of a scene's `index`th object."""
    return _OBJECTS[index % len(_OBJECTS)]


def goal_colour(index: int, count: int) -> str:
    """Green for an only object. Among several, each goal has the colour of its object."""
    return GOAL if count == 1 else object_colours(index)[1]
