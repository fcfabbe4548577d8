"""The report: one HTML file that needs nothing beside it."""

import base64
import io
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from pydantic_core import to_json

from push_core import Scene
from push_core.pose import from_frame
from push_core.push import pushes_into_frame
from push_recording.analysis import plots, wording
from push_recording.analysis.arm_faults import timeline
from push_recording.analysis.study import StudiedGoal, Study
from push_recording.analysis.tables import Row, rate_of
from push_recording.bags.reader import Recording

_MAX_DRAWN_WAYPOINTS = 500
_MAX_DRAWN_FAULTS = 20


def render_report(study: Study, tables: Mapping[str, list[Row]]) -> str:
    environment = Environment(
        loader=PackageLoader("push_recording.analysis", "page"), autoescape=True, undefined=StrictUndefined
    )
    figures = {
        "success": plots.success(study, tables["thresholds"]),
        "effort": plots.effort(study),
        "time": plots.time_spent(tables["summary"]),
        "predictions": plots.predictions(study),
    }
    if study.what_if:
        figures["what_if"] = plots.predictions(study, what_if=True)
    if any(math.isfinite(case.goal.noise[0]) for case in study.cases):
        figures["noise"] = plots.noise(study)
    traces = [(index, case.arm_trace) for index, case in enumerate(study.cases) if case.arm_trace]
    for index, trace in traces[:_MAX_DRAWN_FAULTS]:
        if trace.forces or trace.tracking_errors:
            figures[f"fault {index}"] = plots.arm_fault(trace)
    scenes = {case.goal.scene_yaml: case.goal.scene for case in study.cases}
    numbers = {text: index for index, text in enumerate(scenes)}
    films = {
        "scenes": [_stage(scene) for scene in scenes.values()],
        "goals": [_film(case, numbers[case.goal.scene_yaml]) for case in study.cases],
    }
    return environment.get_template("report.html").render(
        study=study,
        tables=tables,
        summary=wording.summary_lines(tables["summary"]),
        setups={letter: _setups(recording) for letter, recording in study.recordings.items()},
        colours={group: plots.colour(index) for index, group in enumerate(study.groups)},
        figures={name: _embedded(figure) for name, figure in figures.items()},
        films=json.loads(to_json(films, inf_nan_mode="null")),
        scenes=list(scenes),
        number=wording.number,
        offset=wording.offset,
        rate_of=rate_of,
        timeline=timeline,
    )


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", dpi=200)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _setups(recording: Recording) -> list[str]:
    known = [goal for goal in recording.goals if goal.model_identity] or recording.goals
    setups = (
        [f"preset {goal.preset}", f"model {goal.model} ({goal.model_identity or 'not loaded'})", *goal.costs]
        for goal in known
    )
    return list(dict.fromkeys(map(", ".join, setups)))


def _short(values: ArrayLike | None) -> Any:
    return None if values is None else np.asarray(values).round(5).tolist()


def _stage(scene: Scene) -> dict[str, Any]:
    return {
        "table": scene.table.size,
        "table_radius": scene.table.disc or 0.0,
        "outline": _short(scene.object.footprint.outline),
        "radius": scene.pusher.radius,
        "obstacles": [_short(from_frame(each.pose, each.footprint.outline)) for each in scene.obstacles],
    }


def _film(case: StudiedGoal, scene_index: int) -> dict[str, Any]:
    goal, scene, steps = case.goal, case.goal.scene, []
    for number, step in sorted(goal.steps.items()):
        other, left = case.alternatives.get(number), case.errors.get(number)
        afters = [*(each.pose for each in step.stretches[1:]), step.after]
        for (before, push, _), after in zip(step.pieces, afters, strict=True):
            local = pushes_into_frame(before, push.array)
            free_m = float(scene.object.footprint.free_travels(local, scene.contact_radius_m))
            steps.append(
                {
                    "number": number,
                    "before": _short(before),
                    "after": _short(after),
                    "predicted": _short(step.predicted),
                    "push": _short(push.array),
                    "contact": min(free_m / (push.length_m or 1.0), 0.99),
                    "other": _short(other.chosen.array) if other and other.chosen else None,
                    "left": wording.offset(*left) if left else None,
                }
            )
    stride = len(goal.waypoints) // _MAX_DRAWN_WAYPOINTS + 1
    return {
        "title": f"{case.group}, goal {case.number}: {case.outcome}",
        "scene": scene_index,
        "target": _short(goal.target) if np.isfinite(goal.target).all() else None,
        "path": _short(np.vstack([goal.waypoints[::stride], goal.waypoints[-1:]])[:, :2]),
        "start": _short(goal.looks[min(goal.looks)].estimate.pose) if goal.looks else None,
        "steps": steps,
    }
