"""`push bench`."""

import importlib
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json

from push_bench.report import Options, Suite
from push_core import InputError
from push_tools import options
from push_tools.output import notes, print_json, print_table

SUITES = {
    "models": "planning.models:table_2",
    "paper": "planning.paper:reproduce",
    "seconds": "planning.seconds:seconds",
    "pushes": "planning.pushes:all_rows",
    "categories-5cm": "planning.pushes:categories_5cm",
    "categories": "planning.pushes:categories",
    "straight": "planning.pushes:straight",
    "fine": "planning.pushes:fine",
    "far": "planning.pushes:far",
    "physics": "planning.pushes:physics",
    "shapes": "planning.pushes:shapes",
    "sizes": "planning.sizes:sizes",
    "mujoco": "planning.pushes:mujoco",
    "paths": "planning.tasks:paths",
    "obstacles": "planning.tasks:obstacles",
    "traps": "planning.tasks:traps",
    "limits": "planning.near_limits:near_limits",
    "arrange": "arrangements.suite:arrange",
    "arrange-growth": "arrangements.suite:growth",
    "arrange-rehearsal": "arrangements.rehearsal:arrange",
    "routes": "planning.tasks:routes",
    "push-t": "outside.push_t:push_t",
    "multimodal": "outside.multimodal:multimodal",
    "speed": "planning.speed:compare",
    "scaling": "scaling.suite:tenfold",
    "commands": "scaling.commands:cold_and_warm",
    "tuning": "planning.tuning:gains",
    "real-pushes": "planning.models:real_pushes",
    "tracking": "perception.tracking:accuracy",
    "camera-loop": "perception.camera_loop:closed_loop",
    "arrange-camera": "perception.several:arrange_by_camera",
    "markers": "perception.markers:closed_loop",
    "unlisted": "perception.safety:unlisted",
    "clean-table": "perception.safety:clean_table",
    "false-successes": "perception.safety:false_successes",
    "arm": "arm.episodes:episodes",
    "calibration": "calibration.suite:cells",
    "arm-stops": "arm.stops:stopping",
    "rehearsal": "arm.rehearsal:follow_guide",
    "mock-arms": "arm.mock_arms:drive_each",
    "faults": "faults.suite:inject",
    "soak": "faults.soak:soak",
    "real-frames": "perception.real_frames:detection",
}


def suite_named(name: str) -> Suite:
    """Suites are imported only when asked for, as some need MuJoCo, torch or ROS."""
    if name not in SUITES:
        raise InputError(f"no suite is named {name!r}; choose from {', '.join(SUITES)}")
    module, function = SUITES[name].split(":")
    return getattr(importlib.import_module(f"push_bench.{module}"), function)


def bench(
    suite: Annotated[str, typer.Argument(help=f"One of: {', '.join(SUITES)}.")],
    count: Annotated[
        int | None, typer.Option("--count", "--episodes", min=1, help="Episodes or frames a row.")
    ] = None,
    seed: options.Seed = 0,
    model: options.Model = None,
    data: Annotated[
        Path | None,
        typer.Option(exists=True, help="Folder of the real-* suites' data, or of multimodal's code."),
    ] = None,
    out: Annotated[Path, typer.Option(help="Folder for the JSON file and the plots.")] = Path("out/bench"),
    thorough: Annotated[
        bool,
        typer.Option("--thorough", help="Run every planner on every path or obstacle scene, not on a few."),
    ] = False,
    film: Annotated[
        Path | None, typer.Option(metavar="GIF", help="Draw episodes of arm or push-t to this file.")
    ] = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Run a seeded benchmark, and write its tables, JSON and plots."""
    run = suite_named(suite)
    if film and suite not in ("arm", "push-t"):
        raise InputError(f"--film draws only the suites arm and push-t, not {suite}")
    out.mkdir(parents=True, exist_ok=True)
    report = run(Options(seed, count, model, data, scheduler, thorough, film))

    content = {"suite": suite, "seed": seed, "sections": report.sections}
    (out / f"{suite}.json").write_bytes(to_json(content, indent=2, inf_nan_mode="null"))
    for name, figure in report.plots.items():
        figure.savefig(out / f"{name}.png", dpi=110)
    if as_json:
        print_json(content)
    else:
        for section in report.sections:
            print_table(
                section.title, list(section.rows[0]), [list(map(_cell, row.values())) for row in section.rows]
            )
    notes.print(f"Saved in {out}")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)
