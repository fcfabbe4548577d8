"""`push outline`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from push_core import InputError, PushError, Scene
from push_core.pose import Array
from push_dynamics.support import check_slides
from push_tools import options
from push_tools.outline.mesh_files import read_triangles
from push_tools.outline.shadow import UPRIGHT_M, Shadow, Up, shadow_of
from push_tools.output import notes, print_json, results

_POSSIBLE_M, _USUAL_M = (0.005, 1.0), (0.02, 0.5)
_UNITS = {"1m": 1.0, "1cm": 0.01, "1mm": 0.001, "1in": 0.0254}
_SLIM_TIP = {"radius": 0.005, "shape": "cylinder"}


def outline(
    mesh: Annotated[Path, typer.Argument(help="An STL, OBJ or PLY file of the object.")],
    unit: Annotated[
        float, typer.Option(parser=options.unit, min=1e-6, max=1, help="The file's unit, as mm or 0.001.")
    ] = 1.0,
    up: Annotated[Up, typer.Option(help="The mesh's axis that points up from the table.")] = "z",
    write_scene: Annotated[Path | None, typer.Option(help="Write a new scene file here.")] = None,
    scene_file: Annotated[
        Path | None, typer.Option("--scene", help="Take all but the object from this scene.")
    ] = None,
    picture: Annotated[Path, typer.Option(help="Where to draw what was found.")] = Path("out/outline.png"),
    as_json: options.Json = False,
) -> None:
    """Take an object's outline and height from its mesh."""
    from push_tools.outline.picture import draw

    options.check_outputs(mesh, picture, write_scene)
    triangles = read_triangles(mesh)
    try:
        warnings = list(_about_size(triangles, unit))
        shadow = shadow_of(unit * triangles, up)
    except ValueError as error:
        raise InputError(f"{mesh}: {error}") from None
    picture.parent.mkdir(parents=True, exist_ok=True)
    draw(shadow).savefig(picture, dpi=110)
    notes.print(f"Drew {picture}")
    warnings += _about_walls(shadow, unit * triangles, up)
    if write_scene:
        scene = _scene_with(shadow, scene_file, warnings)
        write_scene.parent.mkdir(parents=True, exist_ok=True)
        write_scene.write_text(scene.to_yaml(), encoding="utf-8")
        notes.print(f"Wrote {write_scene}" + ("" if scene_file else "; check its table and its pusher"))

    prism, origin_m = shadow.prism, shadow.origin_m.tolist()
    if as_json:
        print_json({"object": prism.model_dump(exclude_none=True), "origin": origin_m, "warnings": warnings})
    else:
        kind = "A disc" if prism.disc else f"An outline of {len(prism.footprint.points)} vertices"
        sizes = " x ".join(f"{1000 * side_m:.1f}" for side_m in (*prism.footprint.sides_m, prism.height))
        results.print(f"{kind}, {sizes} mm. In its frame the mesh's origin is at {origin_m} m.")
    for warning in warnings:
        notes.print(f"Warning: {warning}", style="yellow")


def _about_size(triangles: Array, unit_m: float) -> Iterator[str]:
    """Raises `InputError` for a size that no pushed object has."""
    length = float(np.ptp(triangles.reshape(-1, 3), axis=0).max())
    if _USUAL_M[0] <= round(length * unit_m, 4) <= _USUAL_M[1]:
        return
    others = [
        f"--unit {name} would make it {100 * length * factor:.3g} cm"
        for name, factor in _UNITS.items()
        if _USUAL_M[0] <= round(length * factor, 4) <= _USUAL_M[1]
    ]
    found = f"the mesh is {length * unit_m:.3g} m long, and the default model serves 2 to 50 cm"
    message = "; ".join([found, *(others or ["check --unit"])])
    if not _POSSIBLE_M[0] <= length * unit_m <= _POSSIBLE_M[1]:
        raise InputError(message)
    yield message


def _about_walls(shadow: Shadow, triangles_m: Array, up: Up) -> Iterator[str]:
    gap_m, height_m = shadow.worst_wall
    if gap_m <= UPRIGHT_M:
        return
    remedy = (
        "the tip will meet it later than planned, so set pusher.height to where the wall is on the outline"
    )
    axes: tuple[Up, ...] = ("x", "y", "z")
    for other in (axis for axis in axes if axis not in up):
        with suppress(ValueError):
            if shadow_of(triangles_m, other).worst_wall[0] <= UPRIGHT_M:
                remedy = f"with --up {other} every wall is upright"
    yield (
        f"a wall is not upright: {height_m * 1000:.0f} mm above the table it lies {gap_m * 1000:.1f} mm"
        f" inside the outline; {remedy}"
    )


def _scene_with(shadow: Shadow, scene_file: Path | None, warnings: list[str]) -> Scene:
    """The user's scene, or else the example's table and a tip that suits the object. Adds to `warnings`."""
    base = Scene.load(scene_file) if scene_file else Scene.example().replace(camera=None)
    scene = base.replace(object=shadow.prism)
    if problem := next(scene.contradictions(), None):
        raise InputError(f"{problem}, and a scene with a larger table as --scene")
    if not scene_file and _refusal(scene):
        scene = scene.replace(pusher=_SLIM_TIP)
        warnings.append("the example's ball does not suit this object, so the scene has a slim cylinder")
    warnings += filter(None, [_refusal(scene)])
    return scene


def _refusal(scene: Scene) -> str:
    try:
        check_slides(scene)
    except PushError as error:
        return error.message
    return ""
