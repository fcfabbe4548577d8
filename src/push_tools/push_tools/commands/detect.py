"""`push detect`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from push_core import InputError
from push_tools import options
from push_tools.output import notes, print_json, print_table

if TYPE_CHECKING:
    from push_perception.detection.objects import Found


def detect(
    frame: Annotated[Path, typer.Argument(help="A depth image (PNG, NPY) or a point cloud (PCD, PLY, NPY).")],
    intrinsics: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="FX FY CX CY", help="Of a depth image, in pixels; by default a Kinect's."),
    ] = None,
    unit: Annotated[
        float | None,
        typer.Option(
            parser=options.unit,
            min=1e-6,
            max=1,
            help="One unit, as mm or 0.001; by default mm for integers, m for floats.",
        ),
    ] = None,
    picture: Annotated[Path, typer.Option(help="Where to draw what was found.")] = Path("out/detect.png"),
    write_scene: Annotated[Path | None, typer.Option(help="Write a new scene file here.")] = None,
    chosen: Annotated[
        list[int] | None,
        typer.Option("--object", min=0, help="An object to push, by number; repeat it for several."),
    ] = None,
    as_objects: Annotated[
        bool, typer.Option("--as-objects", help="Write `objects`, with names and poses, even for one.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Find the table in one depth frame, and measure the objects on it."""
    from push_perception import Intrinsics
    from push_perception.detection.frame_files import read_frame
    from push_perception.detection.objects import detect as find_objects
    from push_perception.detection.picture import draw

    options.check_outputs(frame, picture, write_scene)
    content = read_frame(frame, Intrinsics(*intrinsics) if intrinsics else None, unit)
    if content.intrinsics and not intrinsics:
        notes.print(f"Assuming {content.intrinsics}; sizes are wrong unless --intrinsics match your camera")
    try:
        found = find_objects(content.points)
    except InputError as error:
        raise InputError(f"{frame}: {error}") from None
    picture.parent.mkdir(parents=True, exist_ok=True)
    draw(found).savefig(picture, dpi=110)
    notes.print(f"Drew {picture}")
    if write_scene:
        pushed = list(dict.fromkeys(chosen)) if chosen else found.best_tracked(content)
        is_named = as_objects or len(pushed) != 1
        text = (found.scene_of(pushed) if is_named else found.scene(pushed[0])).to_yaml()
        write_scene.parent.mkdir(parents=True, exist_ok=True)
        write_scene.write_text(text, encoding="utf-8")
        notes.print(f"Wrote {write_scene}; check table.size, which is the part in view, and pusher.radius")
        problems = found.tracking_problems(pushed, content)
        for number in pushed:
            name = f" as {found.name(number)}" if is_named else ""
            problem = f", but in this frame {problems[number]}" if number in problems else ""
            notes.print(f"It pushes object {number}{name}{problem}")

    height_m, objects = found.camera.position[2], [_describe(each) for each in found.objects]
    if as_json:
        table, camera = found.table.model_dump(), found.camera.model_dump()
        print_json({"camera_height": height_m, "camera": camera, "table": table, "objects": objects})
        return
    print_table(
        "Table {:.2f} x {:.2f} m, camera {:.3f} m above it".format(*found.table.size, height_m),
        ["object", "shape", "x m", "y m", "yaw deg", "length mm", "width mm", "height mm"],
        [
            [str(number), each["shape"], *(f"{value:.3f}" for value in each["pose"][:2])]
            + [f"{math.degrees(each['pose'][2]):.1f}"]
            + [f"{size_m * 1000:.1f}" for size_m in (*each["box"], each["height"])]
            for number, each in enumerate(objects)
        ],
    )


def _describe(found: "Found") -> dict[str, Any]:
    """The scene file's keys. Every shape also has `box`, the sides of the smallest rectangle round it."""
    prism = found.prism
    sides_m = (2 * prism.disc,) * 2 if prism.disc else prism.footprint.sides_m
    return {
        "shape": found.shape,
        "box": [round(side_m, 4) for side_m in sides_m],
        **prism.model_dump(exclude_none=True),
    }
