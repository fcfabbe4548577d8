"""Push tables and paths: the two kinds of CSV file."""

from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np

from push_core.data.episodes import COLUMNS, Episode
from push_core.errors import InputError
from push_core.files.csv_files import MAX_ROWS, read_rows
from push_core.pose import Array
from push_core.push import stroke_lengths
from push_core.scene.schema import Scene

_OUTCOME = COLUMNS[-3:]
_SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean")
_LONGEST_STROKE_M = 1.0
_LEAST_EVIDENCE = 3


def read_push_table(path: Path, scene: Scene) -> list[Episode]:
    """The episodes of a table of pushes on the scene's object, in order of first appearance.

    A row with no pose after its push, as `push analyze` writes when the object was lost, is passed over.
    So are a spreadsheet's totals, in its last rows.
    """
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    summaries: list[str] = []
    for row in read_rows(path, ("episode", *COLUMNS)):
        if not (name := row.cells["episode"]):
            raise InputError(f"{row.place}: episode is empty; give it in every row")
        is_summary = name.lower().rstrip(": ") in _SUMMARIES
        if summaries and (name in summaries or not is_summary):
            raise InputError(
                f"{row.place}: {summaries[-1]!r} above may be an episode or a sum; rename it, or delete it"
            )
        if is_summary:
            summaries.append(name)
        elif any(row.cells[column] for column in _OUTCOME):
            values[name].extend(map(row.quantity, COLUMNS))
    if not values:
        raise InputError(
            f"{path}: {', '.join(_OUTCOME)} are empty in every row; give the pose after each push"
        )
    tables = [np.reshape(each, (-1, len(COLUMNS))) for each in values.values()]
    _check_plausible(path, Episode(scene.object.footprint, scene.contact_radius_m, np.vstack(tables)))
    return [Episode(scene.object.footprint, scene.contact_radius_m, rows) for rows in tables]


def _check_plausible(path: Path, whole: Episode) -> None:
    """A few odd pushes are to be expected of a recording. Most being odd is a mistake in the file."""
    footprint, pushes = whole.footprint, whole.pushes
    strokes_m = stroke_lengths(pushes)
    swings_m = np.abs(whole.motions[:, 2]) * (0.0 if footprint.is_disc else footprint.gyration_radius_m)
    faults = {
        f"are over {_LONGEST_STROKE_M:g} m long; use metres, not centimetres": strokes_m > _LONGEST_STROKE_M,
        "turn the object more than such a stroke can; use radians, not degrees": swings_m > strokes_m,
        "start inside the object; give the --scene that they were made in, and all in the table frame": (
            footprint.distances(pushes[:, :2]) < 0
        ),
    }
    for fault, found in faults.items():
        if found.sum() >= _LEAST_EVIDENCE and found.mean() > 0.5:
            raise InputError(f"{path}: {found.sum()} of {len(found)} pushes {fault}")


def read_path(path: Path, max_rows: int = MAX_ROWS) -> Array:
    """Waypoints, (N, 2) or (N, 3), from columns x, y and optionally yaw."""
    rows = list(read_rows(path, ("x", "y"), ("yaw",), bare=True, max_rows=max_rows))
    columns = ("x", "y", "yaw") if any(row.cells.get("yaw") for row in rows) else ("x", "y")
    return np.array([[row.quantity(column) for column in columns] for row in rows])
