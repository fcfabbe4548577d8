"""`push compare`."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from push_bench.cases import Case, far_cases, paper_cases, physics_cases, shape_cases
from push_bench.compare.contenders import contenders_of, episode_row, scene_cases
from push_bench.compare.plots import save_plots
from push_bench.compare.statistics import MEASURES, difference_columns, summary_row
from push_controller import PoseGoal
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_core import ErrorCode, InputError, PushError, Scene
from push_recording.analysis.tables import Row, write_csv
from push_tools import options
from push_tools.output import notes, print_json, print_table
from push_tools.parallel import run_jobs

_CASES: dict[str, Callable[[int, int], list[Case]]] = {
    "categories": paper_cases,
    "far": far_cases,
    "physics": physics_cases,
    "shapes": shape_cases,
}


def compare(
    models: Annotated[
        list[str] | None, typer.Option("--model", help="A name, a weights file or MODULE:CLASS; repeatable.")
    ] = None,
    presets: Annotated[
        list[str] | None, typer.Option("--preset", help="A name or MODULE:CLASS; repeatable.")
    ] = None,
    cases: Annotated[
        Literal["categories", "far", "physics", "shapes"] | None,
        typer.Option(help="The benchmarks' seeded cases; by default the paper's categories."),
    ] = None,
    scene_file: Annotated[
        Path | None, typer.Option("--scene", help="Draw goals in this scene instead.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=100_000, help="Episodes for each contender.")] = 60,
    seed: options.Seed = 0,
    position_tolerance: options.PositionTolerance = POSITION_TOLERANCE_M,
    yaw_tolerance: options.YawTolerance = YAW_TOLERANCE_RAD,
    camera: Annotated[bool, typer.Option("--camera", help="See through the simulated Kinect.")] = False,
    out: Annotated[Path, typer.Option(help="Folder for the tables and the plots.")] = Path("out/compare"),
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Run every preset with every model on the same seeded cases. The first is the baseline."""
    if cases and scene_file:
        raise InputError("give either --cases or --scene")
    contenders = contenders_of(presets or [], models or [])
    draw = partial(scene_cases, Scene.load(scene_file)) if scene_file else _CASES[cases or "categories"]
    drawn = [
        replace(case, goal=PoseGoal(case.goal.target, position_tolerance, yaw_tolerance))
        for case in draw(seed, count)
    ]
    if camera and drawn[0].scene.camera is None:
        raise InputError("--camera needs a scene with a camera section")
    out.mkdir(parents=True, exist_ok=True)

    jobs = [(number, case, each) for number, case in enumerate(drawn) for each in contenders]
    run = partial(episode_row, camera)
    for row in map(run, jobs[: len(contenders)]):  # Code that fails at once is named before the long wait.
        if not row["pushes"] and row["error_code"] in ("DYNAMICS_UNAVAILABLE", "INVALID_GOAL"):
            raise PushError(ErrorCode[row["error_code"]], row["error_msg"])
    rows = run_jobs(run, jobs, "Comparing", scheduler)
    episodes = {each.name: rows[index :: len(contenders)] for index, each in enumerate(contenders)}
    summaries = [summary_row(own, episodes[contenders[0].name]) for own in episodes.values()]

    write_csv(out / "episodes.csv", rows)
    write_csv(out / "summary.csv", summaries)
    save_plots(out, episodes, summaries)
    if as_json:
        print_json({"seed": seed, "summary": summaries, "episodes": rows})
    else:
        _print_tables(summaries)
    for name, own in episodes.items():
        for code, times in Counter(row["error_code"] for row in own if row["error_msg"]).items():
            first = next(row["error_msg"] for row in own if row["error_code"] == code)
            notes.print(f"{name}: {times} ended in {code}, the first with: {first}", style="yellow")
    notes.print(f"Saved in {out}")


def _print_tables(summaries: Sequence[Row]) -> None:
    print_table(
        "Seconds and pushes are means over the goals that were reached",
        ["contender", "reached", "false successes", *MEASURES, "ms a plan"],
        [
            [row["contender"], f"{row['successes']} of {row['episodes']}", str(row["false_successes"])]
            + [_number(value, ".2f") for value in (row["seconds"], row["pushes"])]
            + [_number(1000 * row["planning_s"], ".0f")]
            for row in summaries
        ],
    )
    print_table(
        f"Paired differences from {summaries[0]['contender']}, with 95% intervals",
        ["contender", "success rate", *MEASURES, "both reached"],
        [
            [row["contender"], _interval(row, "success", "+.0%")]
            + [_interval(row, measure, "+.2f") for measure in MEASURES]
            + [str(row["pairs"])]
            for row in summaries[1:]
        ],
    )


def _interval(row: Row, measure: str, form: str) -> str:
    return "{} ({} to {})".format(*(_number(row[name], form) for name in difference_columns(measure)))


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)
