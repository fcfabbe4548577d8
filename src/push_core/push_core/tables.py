"""Push tables and paths: the two kinds of CSV file."""

from pathlib import Path

import numpy as np

from push_core.csv_files import read_rows
from push_core.episodes import COLUMNS, Episode
from push_core.errors import InputError
from push_core.pose import Array
from push_core.scene import Scene

_OTHER_NAMES_OF_YAW = ("yaw", "theta", "heading", "angle", "orientation")


def read_push_table(path: Path, scene: Scene) -> list[Episode]:
    """The episodes of a table of pushes on the scene's object, in order of first appearance."""
    episodes: dict[str, list[list[float]]] = {}
    for row in read_rows(path, ("episode", *COLUMNS)):
        if not row.cells["episode"]:
            raise InputError(f"{row.place}: episode is empty; give it in every row")
        episodes.setdefault(row.cells["episode"], []).append([row.quantity(column) for column in COLUMNS])
    return [
        Episode(scene.object.footprint, scene.contact_radius_m, np.array(rows)) for rows in episodes.values()
    ]


def read_path(path: Path) -> Array:
    """Waypoints, (N, 2) or (N, 3), from columns x, y and optionally yaw."""
    rows = read_rows(path, ("x", "y"), ("yaw",), bare=True)
    for name in rows[0].cells:
        if name != "yaw" and name.startswith(_OTHER_NAMES_OF_YAW):
            raise InputError(f"{path}: name the column {name} yaw, and give it in radians")
    columns = ("x", "y", "yaw") if any(row.cells.get("yaw") for row in rows) else ("x", "y")
    return np.array([[row.quantity(column) for column in columns] for row in rows])
