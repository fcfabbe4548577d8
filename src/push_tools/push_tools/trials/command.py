"""`push trials`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_jsonable_python

from push_controller import PoseGoal
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_controller.planning.planner import MAX_PUSHES
from push_core import InputError, Pose2D, PushError, Scene
from push_tools import options, ros_setup
from push_tools.output import notes, print_json
from push_tools.trials.protocol import PAPER_TRIALS, listed_trials, paper_trials
from push_tools.trials.runner import run_series
from push_tools.trials.series import MAX_TRIALS, Series, claimed

_OF_THE_SERIES = (
    *("count", "listed", "start", "seed"),
    *("position_tolerance", "yaw_tolerance", "max_pushes", "namespace"),
)


def trials(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The series' folder; one that holds a series resumes it.")] = Path(
        "out/trials"
    ),
    count: Annotated[
        int, typer.Option(min=1, max=MAX_TRIALS, help="Trials of the paper's kind.")
    ] = PAPER_TRIALS,
    listed: Annotated[
        Path | None, typer.Option("--list", help="Take the x,y,yaw rows of a CSV file instead.")
    ] = None,
    start: options.Start = (0.0, 0.0, 0.0),
    seed: options.Seed = 0,
    position_tolerance: options.PositionTolerance = POSITION_TOLERANCE_M,
    yaw_tolerance: options.YawTolerance = YAW_TOLERANCE_RAD,
    max_pushes: Annotated[int, typer.Option(min=1, help="For each trial.")] = MAX_PUSHES,
    namespace: ros_setup.Namespace = "",
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the graph to appear.")] = 15.0,
    as_json: options.Json = False,
) -> None:
    """Run and record a series of goals on a running graph. After Ctrl-C or a fault, run it again."""
    if listed and _is_given(context, "count"):
        raise InputError("give either --count or --list; a list is always run to its end")
    first = PoseGoal(Pose2D(*start), position_tolerance, yaw_tolerance).target
    asked = to_jsonable_python({name: context.params[name] for name in _OF_THE_SERIES})

    def begin(scene: Scene) -> Series:
        return Series(
            options=asked,
            scene=scene.to_yaml(),
            tolerances=(position_tolerance, yaw_tolerance),
            max_pushes=max_pushes,
            trials=listed_trials(listed, scene, first) if listed else paper_trials(scene, first, count, seed),
        )

    stopped = ""
    with claimed(out):
        if series := Series.load(out):
            _check_options(context, asked, series, out)
            if listed:
                _check_list(listed, series, out)
            namespace = str(series.options.get("namespace", namespace))  # Another graph may be another arm.
            notes.print(f"{out} holds a series with {series.done} of {len(series.trials)} trials done.")
        try:
            if not series or series.done < len(series.trials):
                _work(series, begin, out, namespace, wait)
        except KeyboardInterrupt:
            stopped = "interrupted"
        except (PushError, OSError) as error:
            stopped = str(error)
        if series := Series.load(out):
            _report(series, out, as_json)
    if stopped:
        notes.print(f"push: {stopped}", style="red")
        if series:
            notes.print(
                f"{series.done} of {len(series.trials)} trials are done. Resume with the same command."
            )
        raise typer.Exit(1)


def _is_given(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def _check_options(context: typer.Context, asked: dict[str, Any], series: Series, out: Path) -> None:
    """Refuse to resume a series with a changed option. An option may be left out."""
    for parameter in context.command.params:
        name = parameter.name or ""
        if name in asked and _is_given(context, name) and asked[name] != series.options.get(name):
            raise InputError(
                f"the series in {out} was begun with {parameter.opts[0]} {series.options.get(name)!r};"
                " leave the option out to resume it, or choose another --out"
            )


def _check_list(listed: Path, series: Series, out: Path) -> None:
    """The arm would go to the goals that the series holds, not to those now in the file."""
    start: Any = series.options["start"]
    now = listed_trials(listed, Scene.parse(series.scene), series.goal_at(Pose2D(*start)).target)
    if now != [trial.model_copy(update={"outcome": None, "interruptions": []}) for trial in series.trials]:
        raise InputError(
            f"{listed} has changed since the series in {out} was begun;"
            " leave --list out to resume the old one, or choose another --out"
        )


def _work(
    series: Series | None, begin: Callable[[Scene], Series], out: Path, namespace: str, wait_s: float
) -> None:
    ros_setup.prepare_ros()
    from push_core.ros.spinning import spinning_node
    from push_tools.trials.ros.link import GraphLink

    with spinning_node(namespace) as node, GraphLink(node, wait_s) as graph:
        scene = graph.scene()
        series = series or begin(scene)
        series.check_cell(scene, out)
        series.save(out)
        graph.record(out / "bags")
        run_series(series, out, graph.send)


def _report(series: Series, out: Path, as_json: bool) -> None:
    from push_recording.analysis.tables import write_csv
    from push_tools.trials import results

    rows, table, steps = results.trial_rows(series), results.table_4(series), results.figure_15(series)
    interruptions = [why for trial in series.trials for why in trial.interruptions]
    if as_json:
        counts = {"planned": len(series.trials), "done": series.done, "interruptions": interruptions}
        print_json({**counts, "trials": rows, "table_4": table, "figure_15": steps})
    elif rows:
        results.print_results(table, steps)
    if interruptions:
        notes.print(f"Attempts broken off and not counted: {len(interruptions)}; trials.csv says why.")
    if rows:
        write_csv(out / "trials.csv", rows)
        results.draw_figure_15(steps).savefig(out / "fig15.png", dpi=110)
        notes.print(f"Saved in {out}. For the whole report, run `push analyze {shlex.quote(str(out))}`.")
