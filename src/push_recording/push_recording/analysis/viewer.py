"""Films as the data that the report's viewer.js plays."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic_core import to_json

from push_core import Scene
from push_core.pose import from_frame
from push_recording.analysis import wording
from push_recording.analysis.study import StudiedGoal
from push_recording.films import style
from push_recording.films.film import Cue, Film, Moment

_MAX_WAYPOINTS, _MAX_KEYS = 500, 3000


def viewer_data(cases: Sequence[StudiedGoal], films: Sequence[Film]) -> Any:
    """Each film is a list of keys, between which the viewer interpolates. Cues name their scene by index."""
    scenes: dict[str, int] = {}
    goals = [_film(case, film, scenes) for case, film in zip(cases, films, strict=True)]
    return json.loads(to_json({"scenes": [*map(json.loads, scenes)], "goals": goals}, inf_nan_mode="null"))


def _short(values: ArrayLike | None) -> Any:
    return None if values is None else np.asarray(values).round(4).tolist()


def _scene(scene: Scene, film: Film) -> str:
    objects = [
        {
            "outline": _short(prism.footprint.outline),
            "heading": _short(style.heading_of(prism.footprint, film.goals.get(name))),
            "colours": [*style.object_colours(index), style.goal_colour(index, len(scene.prisms))],
        }
        for index, (name, prism) in enumerate(scene.prisms.items())
    ]
    obstacles = [_short(from_frame(each.pose, each.footprint.outline)) for each in scene.obstacles]
    table = {"table": scene.table.size, "table_radius": scene.table.disc or 0.0}
    tip = {"radius": scene.pusher.radius, "level": scene.tip_height_m, "height": scene.object.height}
    return json.dumps({**table, **tip, "objects": objects, "obstacles": obstacles})


def _film(case: StudiedGoal, film: Film, scenes: dict[str, int]) -> dict[str, Any]:
    whole = case.goal.scene
    names, start_s = list(whole.prisms), film.moments[0].time_s if film.moments else 0.0
    moments = film.moments or [Moment(0.0, {}, None, Cue(whole, case.goal.moving))]
    cues: list[dict[str, Any]] = []
    keys, shown, number = [], None, 0
    for cue, group in groupby(moments, lambda moment: moment.cue):
        if cue.scene is not shown:
            shown, number = cue.scene, scenes.setdefault(_scene(cue.scene, film), len(scenes))
        *earlier, last = group
        for each in (*earlier[:: len(moments) // _MAX_KEYS + 1], last):
            poses = [_short(each.poses.get(name)) for name in names]
            keys.append([round(each.time_s - start_s, 3), len(cues), _short(each.tip), poses])
        cues.append({"scene": number, "moving": names.index(cue.moving), **_plan(case, cue)})
    path = np.vstack([film.path[:: len(film.path) // _MAX_WAYPOINTS + 1], film.path[-1:]])
    return {
        "title": f"{case.group}, goal {case.number}: {case.outcome}",
        "bounds": _short(film.bounds() if film.moments else np.outer([-0.55, 0.55], whole.table.size)),
        "targets": [_short(goal.target) if (goal := film.goals.get(name)) else None for name in names],
        "path": _short(path[:, :2]),
        "cues": cues,
        "keys": keys,
    }


def _plan(case: StudiedGoal, cue: Cue) -> dict[str, Any]:
    if not cue.push:
        return {"words": f"pushes made: {cue.number}"}
    other, left = case.alternatives.get(cue.number), case.left.get(cue.number)
    outcome = f"leaves {wording.offset(*left)}" if left else "not seen after it"
    return {
        "words": f"push {cue.number}{f' of {cue.moving}' if case.goal.objects else ''}: {outcome}",
        "push": _short(cue.push.array),
        "predicted": _short(cue.predicted),
        "route": _short(cue.route[:, :2]),
        "other": _short(other.chosen.array) if other and other.chosen else None,
    }
