"""The report: one HTML file that needs nothing beside it."""

import base64
import io
import math
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL.Image import Image

from push_recording.analysis import plots, wording
from push_recording.analysis.arm_faults import timeline
from push_recording.analysis.study import Study
from push_recording.analysis.tables import Row, object_rows, rate_of
from push_recording.analysis.viewer import viewer_data
from push_recording.bags.reader import Recording
from push_recording.films.depth import depth_pictures
from push_recording.films.recorded import read_films, sketch
from push_recording.films.style import object_colours

_FEWEST_PLOTTED_PUSHES = 6
_MAX_DRAWN_FAULTS = 20


def render_report(study: Study, tables: Mapping[str, list[Row]]) -> str:
    environment = Environment(
        loader=PackageLoader("push_recording.analysis", "page"), autoescape=True, undefined=StrictUndefined
    )
    cases, figures = study.cases, _figures(study, tables)
    only, frames = cases[0] if len(cases) == 1 else None, []
    if only:
        (film,) = read_films(Path(only.bag), [only.goal])
        films, start_s = [film], film.moments[0].time_s if film.moments else only.goal.started_s
        frames = [
            (max(stamp_s - start_s, 0.0), pushes, _embedded_photo(image))
            for stamp_s, pushes, image in depth_pictures(Path(only.bag), only.goal)
        ]
    else:  # Every recorded pose of many goals would take long to read, and make a large page.
        films = [sketch(case.goal) for case in cases]
    return environment.get_template("report.html").render(
        study=study,
        tables=tables,
        summary=wording.summary_lines(tables["summary"], is_one_goal=bool(only)),
        setups={letter: _setups(recording) for letter, recording in study.recordings.items()},
        colours={group: plots.colour(index) for index, group in enumerate(study.groups)},
        figures={name: _embedded(figure) for name, figure in figures.items()},
        only=only,
        is_true=films[0].is_true,
        has_route=any(len(moment.cue.route) for moment in films[0].moments),
        frames=frames,
        films=viewer_data(cases, films),
        scenes=list(dict.fromkeys(case.goal.scene_yaml for case in cases)),
        number=wording.number,
        offset=wording.offset,
        rate_of=rate_of,
        object_rows=object_rows,
        object_colours=object_colours,
        timeline=timeline,
    )


def _figures(study: Study, tables: Mapping[str, list[Row]]) -> dict[str, Figure]:
    """Those that have enough to show. One goal has no rates and no distributions."""
    cases, figures = study.cases, {"time": plots.time_spent(tables["summary"])}
    if len(cases) > 1:
        figures["effort"] = plots.effort(study)
    if len(cases) > len(study.groups):
        figures["success"] = plots.success(study, tables["thresholds"])
    if sum(math.isfinite(case.goal.noise[0]) for case in cases) > 1:
        figures["noise"] = plots.noise(study)
    if sum(len(case.goal.steps) for case in cases) >= _FEWEST_PLOTTED_PUSHES:
        figures["predictions"] = plots.predictions(study)
        if study.what_if:
            figures["what_if"] = plots.predictions(study, what_if=True)
    traces = [(index, case.arm_trace) for index, case in enumerate(cases) if case.arm_trace]
    for index, trace in traces[:_MAX_DRAWN_FAULTS]:
        if trace.forces or trace.tracking_errors:
            figures[f"fault {index}"] = plots.arm_fault(trace)
    return figures


def _embedded_photo(picture: Image) -> str:
    image = io.BytesIO()
    picture.save(image, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(image.getvalue()).decode()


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
