"""Which goals a series holds: those of the paper's section 4.2, or a user's list."""

import math
import re
from pathlib import Path

import numpy as np

from push_controller.planning.limits import Limits, check_destinations
from push_core import InputError, Pose2D, PushError, Scene
from push_core.files.csv_files import read_rows
from push_core.pose import Array, rotate, wrap
from push_tools.trials.series import MAX_TRIALS, RETURN_LABEL, Trial

PAPER_TRIALS = 320
_CATEGORIES = {"short": ((0.09, 0.15), (0, 60)), "long": ((0.15, 0.20), (60, 90))}
_RANDOM_EVERY = 16  # The paper's 300 trials from one start came with 20 from anywhere.
_RANDOM_RANGES = ((0.09, 0.20), (0, 90))
_RANDOM_START = (0.1, 0.1, math.pi / 2)
_ROOM_M = 0.01
_DRAWS = 500
_START_COLUMNS = ("start_x", "start_y", "start_yaw")


def paper_trials(scene: Scene, start: Pose2D, count: int, seed: int) -> list[Trial]:
    """The categories take turns, so that a series that is cut short is still balanced."""
    _check_reachable(scene, start, "--start")
    limits, trials = Limits(scene), []
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        starts = np.tile(start, (_DRAWS, 1))
        if (index + 1) % _RANDOM_EVERY:
            category = list(_CATEGORIES)[(index - index // _RANDOM_EVERY) % 2]
            distances_m, turns_deg = _CATEGORIES[category]
        else:
            category, (distances_m, turns_deg) = "random", _RANDOM_RANGES
            starts = starts + rng.uniform(-1, 1, (_DRAWS, 3)) * _RANDOM_START
        # Distance and turn are drawn once, so that they stay uniform however little room there is.
        shifts = rotate([rng.uniform(*distances_m), 0.0], rng.uniform(0, math.tau, _DRAWS))
        turns = math.radians(rng.uniform(*turns_deg)) * rng.choice([-1, 1], _DRAWS)
        pairs = np.stack([starts, starts + np.column_stack([shifts, turns])], axis=1)
        pairs[..., 2] = wrap(pairs[..., 2])
        rooms_m = _least_room_m(limits, pairs)
        fits = (rooms_m[:, 1] >= _ROOM_M) & (rooms_m[:, 0] >= (_ROOM_M if category == "random" else 0))
        if not fits.any():
            raise InputError(
                f"the working region has no room for a {category} trial from {tuple(start)};"
                " choose another --start, or give a --list"
            )
        first, target = map(Pose2D.of, pairs[fits.argmax()])
        trials.append(Trial(category=category, start=first, target=target))
    return trials


def listed_trials(path: Path, scene: Scene, start: Pose2D) -> list[Trial]:
    """Trials from a CSV file with the columns x, y and yaw, and optionally a category and a start."""
    rows = list(read_rows(path, Pose2D._fields, ("category", *_START_COLUMNS), True, MAX_TRIALS))
    trials = []
    for row in rows:
        first = start
        if any(row.cells.get(column) for column in _START_COLUMNS):
            if not all(column in row.cells for column in _START_COLUMNS):
                raise InputError(f"{row.place}: a start needs all of {', '.join(_START_COLUMNS)}")
            first = Pose2D(*map(row.quantity, _START_COLUMNS))
        target = Pose2D(*map(row.quantity, Pose2D._fields))
        if (category := row.cells.get("category") or "listed") == RETURN_LABEL:
            raise InputError(f"{row.place}: the category {category} is kept for the way back to the start")
        if re.search(r"[\x00\x1b]", category):
            raise InputError(f"{row.place}: the category {category!r} holds a control character; retype it")
        trials.append(Trial(category=category, start=first, target=target))
    pairs = np.array([(trial.start, trial.target) for trial in trials])
    for index, end in np.argwhere(_least_room_m(Limits(scene), pairs) < 0):
        _check_reachable(scene, Pose2D.of(pairs[index, end]), rows[index].place)
    return trials


def _least_room_m(limits: Limits, poses: Array) -> Array:
    return np.min(list(limits.room(poses, enough_m=2 * _ROOM_M).values()), axis=0)


def _check_reachable(scene: Scene, pose: Pose2D, place: str) -> None:
    try:
        check_destinations(scene, np.array([pose]), any_yaw=False)
    except PushError as error:
        raise InputError(f"{place}: {error.message}") from None
