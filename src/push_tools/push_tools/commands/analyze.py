"""`push analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from push_tools import options
from push_tools.output import notes, print_json, print_table, progress, results


def analyze(
    bags: Annotated[
        list[Path], typer.Argument(help="Bags to compare: each a folder, a single file or a folder of bags.")
    ],
    out: Annotated[Path, typer.Option(help="Folder for the report and the tables.")] = Path("out/analysis"),
    model: Annotated[str | None, typer.Option(help="Ask what this model would have done.")] = None,
    preset: Annotated[str | None, typer.Option(help="Ask what this preset would have done.")] = None,
    costs: options.Costs = None,
    video: options.Video = None,
    as_json: options.Json = False,
) -> None:
    """Write an HTML report and CSV tables from recordings."""
    from push_recording.analysis.report import render_report
    from push_recording.analysis.study import Study
    from push_recording.analysis.tables import PUSH_TABLE_COLUMNS, tables_of, write_csv
    from push_recording.analysis.what_if import WhatIf
    from push_recording.analysis.wording import summary_lines
    from push_recording.bags.messages import printable
    from push_recording.bags.reader import read_recording
    from push_recording.films.animation import check_video
    from push_tools.videos import write_video

    if video:
        check_video(video)
    what_if = WhatIf(preset, model, costs or []) if preset or model or costs else None
    study = Study([read_recording(bag) for bag in progress(bags, "Reading")])
    if what_if:
        study.what_if = what_if.description
        for case in progress(study.cases, "Planning again"):
            case.alternatives = what_if.alternatives(case.goal)
    tables = tables_of(study)

    out.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        write_csv(out / f"{name}.csv", rows, PUSH_TABLE_COLUMNS if name == "pushes" else ())
    (out / "report.html").write_text(render_report(study, tables), encoding="utf-8")

    recordings = study.recordings.values()
    if video:
        write_video(video, recordings)
    if as_json:
        about = [{"path": each.path, "complete": not each.flaws, "flaws": each.flaws} for each in recordings]
        print_json({"bags": about, "report": out / "report.html", **tables})
    else:
        title = ", ".join(f"{letter}: {each.path}" for letter, each in study.recordings.items())
        print_table(title, ["", *study.groups], summary_lines(tables["summary"]))
        for case in study.cases:
            if case.arm_trace and (result := case.goal.result):
                results.print(f"{case.group}, goal {case.number}: ARM_FAULT: {printable(result.error_msg)}")
                for fact in case.diagnosis():
                    results.print(f"  {printable(fact)}")
    for warning in filter(None, [*(recording.warning for recording in recordings), study.what_if_warning]):
        notes.print(warning, style="yellow")
    notes.print(f"Report: {out / 'report.html'}")
