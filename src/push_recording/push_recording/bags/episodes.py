"""Recorded pushes as material for a model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from push_controller.planning.sensing import is_plausible
from push_core import InputError, Pose2D, Push, Scene
from push_core.data.episodes import Episode
from push_core.pose import motion_between
from push_core.push import pushes_into_frame
from push_recording.bags.goals import distinct
from push_recording.bags.reader import Recording


def episodes_of(recordings: Sequence[Recording]) -> tuple[Scene, list[Episode], int]:
    """The first goal's scene, an episode of the measured pushes of each goal, and how many were left out.

    A goal that is in two bags counts once. A steered stroke gives a push for each stretch between two
    sightings. One is left out if it was bent, or the object was not seen after it or was also moved by hand.
    Raises `InputError` if the bags hold different objects, or no push.
    """
    paths = {move.id: each.path for each in recordings for task in each.goals for move in task.moves}
    first: tuple[Path, Scene] | None = None
    episodes, left_out = [], 0
    for goal in distinct(move for each in recordings for task in each.goals for move in task.moves):
        path, scene = paths[goal.id], goal.scene
        pieces = [(step, *piece) for step in goal.steps.values() for piece in step.pieces]
        rows = [
            [*before, *push.array, *after]
            for step, before, push, after in pieces
            if after
            and _is_the_push_alone(scene, before, push, after, after if step.stretches else step.predicted)
        ]
        left_out += len(pieces) - len(rows)
        if not rows:
            continue
        first = first or (path, scene)
        if not are_pushed_alike(scene, first[1]):
            where = f"{first[0]} and {path} hold" if path != first[0] else f"{path} holds"
            raise InputError(f"{where} different objects or pushers; give recordings of one")
        episodes.append(Episode(scene.object.footprint, scene.contact_radius_m, np.array(rows)))
    if first is None:
        names = ", ".join(str(recording.path) for recording in recordings)
        raise InputError(f"{names}: no push was made and seen to its end")
    return first[1], episodes, left_out


def are_pushed_alike(one: Scene, other: Scene) -> bool:
    return (one.object, one.contact_radius_m) == (other.object, other.contact_radius_m)


def _is_the_push_alone(scene: Scene, before: Pose2D, push: Push, after: Pose2D, expected: Pose2D) -> bool:
    motions, local = (
        motion_between(before, np.array([after, expected])),
        pushes_into_frame(before, push.array),
    )
    return is_plausible(scene.object.footprint, scene.contact_radius_m, local, *motions)
