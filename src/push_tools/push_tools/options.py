"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from push_core import InputError, Scene
from push_core.files.quantities import parse_quantity


def length(typed: object) -> float:
    return _quantity(typed, "metres", "0.15, 150mm or 15cm")


def unit(typed: object) -> float:
    """A length, or the bare name of a unit such as `mm`."""
    return length(f"1{typed}" if str(typed).strip().isalpha() else typed)


def angle(typed: object) -> float:
    return _quantity(typed, "radians", "0.5 or 30deg")


def _quantity(typed: object, si: str, examples: str) -> float:
    try:
        return parse_quantity(str(typed).strip(), si)
    except ValueError as error:
        raise typer.BadParameter(f"it is {error}; write it like {examples}") from None


def _pose(typed: tuple[str, str, str]) -> tuple[float, float, float]:
    return length(typed[0]), length(typed[1]), angle(typed[2])


def pose_option(about: str) -> Any:
    """An option of two lengths and an angle."""
    return typer.Option(parser=str, callback=_pose, metavar="X Y YAW", help=about)


X = Annotated[
    float | None, typer.Argument(parser=length, help="Target x in the table frame: metres, or as 150mm.")
]
Y = Annotated[float | None, typer.Argument(parser=length, help="Target y.")]
Yaw = Annotated[float | None, typer.Argument(parser=angle, help="Target yaw: radians, or as 30deg.")]
PathFile = Annotated[
    Path | None, typer.Option("--path", help="Follow the x,y[,yaw] rows of a CSV file instead.")
]
GoalsFile = Annotated[
    Path | None, typer.Option("--goals", help="Arrange several objects instead, as a YAML file says.")
]
Costs = Annotated[
    list[str] | None, typer.Option("--cost", metavar="MODULE:CLASS", help="Add a cost term of yours.")
]
Start = Annotated[tuple[float, float, float], pose_option("Where an only object starts.")]
SceneFile = Annotated[
    Path | None, typer.Option("--scene", help="Scene file; by default the packaged example.")
]
Preset = Annotated[str, typer.Option(help="default, paper-basic, paper-improved or MODULE:CLASS.")]
Model = Annotated[
    str | None, typer.Option(help="A name, a weights file or MODULE:CLASS; by default the preset's.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of everything random.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
PositionTolerance = Annotated[float, typer.Option(parser=length, help="In metres, or as 3mm.")]
YawTolerance = Annotated[
    float, typer.Option(parser=angle, show_default=False, help="In radians, or as 2deg, the default.")
]
MaxPushes = Annotated[
    int | None, typer.Option(min=1, max=1_000_000, help="By default 100, and more for a path.")
]
IgnoreYaw = Annotated[bool, typer.Option("--ignore-yaw", help="Any final yaw will do, so give none.")]
AnySymmetricYaw = Annotated[
    bool, typer.Option("--any-symmetric-yaw", help="Any yaw that looks the same will do.")
]
Video = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it in this .gif or .mp4 file.")]
Region = Annotated[
    tuple[float, float, float, float] | None,
    typer.Option(
        parser=str,
        callback=lambda typed: typed and tuple(map(length, typed)),
        metavar="X0 Y0 X1 Y1",
        help="Two corners between which --random draws; by default anywhere.",
    ),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def load_scene(path: Path | None) -> Scene:
    return Scene.load(path) if path else Scene.example()


def check_outputs(source: Path, picture: Path, new_scene: Path | None) -> None:
    """Refuse a `--picture` or a `--write-scene` that would overwrite the user's work."""
    if (
        picture.suffix.lower() not in (".png", ".jpg", ".svg", ".pdf")
        or picture.resolve() == source.resolve()
    ):
        raise InputError(f"--picture {picture} should be a PNG, JPG, SVG or PDF file other than {source}")
    if new_scene and new_scene.exists():
        raise InputError(f"{new_scene} exists; remove it or choose another name")
