"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from push_core import Scene

X = Annotated[float | None, typer.Argument(help="Target x in the table frame, in metres.")]
Y = Annotated[float | None, typer.Argument(help="Target y, in metres.")]
Yaw = Annotated[float | None, typer.Argument(help="Target yaw, in radians.")]
PathFile = Annotated[
    Path | None, typer.Option("--path", help="Follow the x,y[,yaw] rows of a CSV file instead.")
]
Costs = Annotated[
    list[str] | None, typer.Option("--cost", metavar="MODULE:CLASS", help="Add a cost term of yours.")
]
Start = Annotated[
    tuple[float, float, float], typer.Option(metavar="X Y YAW", help="Where the object starts.")
]
SceneFile = Annotated[
    Path | None, typer.Option("--scene", help="Scene file; by default the packaged example.")
]
Preset = Annotated[str, typer.Option(help="default, paper-basic or paper-improved.")]
Model = Annotated[
    str | None, typer.Option(help="A shipped model's name or a weights file; by default the preset's.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of everything random.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
PositionTolerance = Annotated[float, typer.Option(help="In metres.")]
YawTolerance = Annotated[float, typer.Option(help="In radians.")]
MaxPushes = Annotated[
    int | None, typer.Option(min=1, max=1_000_000, help="By default 100, and more for a path.")
]
IgnoreYaw = Annotated[bool, typer.Option("--ignore-yaw", help="Any final yaw will do.")]
AnySymmetricYaw = Annotated[
    bool, typer.Option("--any-symmetric-yaw", help="Any yaw that looks the same will do.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def load_scene(path: Path | None) -> Scene:
    return Scene.load(path) if path else Scene.example()
