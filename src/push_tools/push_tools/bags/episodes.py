"""Recorded pushes as material for a model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from push_controller.outcomes import is_plausible
from push_core import InputError, Scene
from push_core.episodes import Episode
from push_core.pose import motion_between
from push_core.push import pushes_into_frame
from push_tools.bags.goals import Step
from push_tools.bags.reader import read_recording


def read_episodes(paths: Sequence[Path]) -> tuple[Scene, list[Episode]]:
    """The first goal's scene, and an episode of the measured pushes of each goal, in time order.

    A goal that is in two bags counts once. A push is left out if the object was not seen after it, or was
    also moved by hand. Raises `InputError` if the bags hold different objects, or no push.
    """
    found = {goal.id: (path, goal) for path in paths for goal in read_recording(path).goals}
    first: tuple[Path, Scene] | None = None
    episodes = []
    for path, goal in sorted(found.values(), key=lambda pair: pair[1].started_s):
        scene = goal.scene
        rows = [
            [*step.before, *step.measured.array, *step.after]
            for step in goal.steps.values()
            if step.after and _is_the_push_alone(scene, step)
        ]
        if not rows:
            continue
        first = first or (path, scene)
        if (scene.object, scene.contact_radius_m) != (first[1].object, first[1].contact_radius_m):
            where = f"{first[0]} and {path} hold" if path != first[0] else f"{path} holds"
            raise InputError(f"{where} different objects or pushers; give recordings of one")
        episodes.append(Episode(scene.object.footprint, scene.contact_radius_m, np.array(rows)))
    if first is None:
        raise InputError(f"{', '.join(map(str, paths))}: no push was made and seen to its end")
    return first[1], episodes


def _is_the_push_alone(scene: Scene, step: Step) -> bool:
    push = pushes_into_frame(step.before, step.measured.array)
    motion, expected = motion_between(step.before, np.array([step.after, step.predicted]))
    return is_plausible(scene.object.footprint, scene.contact_radius_m, push, motion, expected)
