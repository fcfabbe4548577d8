"""`push calibrate`."""

import math
import os
import sys
import termios
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from push_core import InputError, Scene
from push_tools import options, ros_setup
from push_tools.output import notes, print_json, progress, results

if TYPE_CHECKING:
    from push_arm.arm import Position
    from push_tools.calibration.procedure import Calibration


def calibrate(
    scene: Annotated[Path, typer.Option(help="The scene file to correct.")],
    keep_base: Annotated[
        bool, typer.Option("--keep-base", help="Only the camera has moved, so skip the corners.")
    ] = False,
    params_file: Annotated[
        Path | None, typer.Option(help="The launch's parameters file, for moveit_arm and watchdog.")
    ] = None,
    wrench: Annotated[
        str, typer.Option(help="As the launch's argument, for an arm with your own driver.")
    ] = "",
    log: Annotated[Path, typer.Option(help="Where those two nodes' output goes.")] = Path(
        "out/calibrate.log"
    ),
    namespace: ros_setup.Namespace = "",
    as_json: options.Json = False,
) -> None:
    """Measure where the robot and the camera stand, and write that to the scene file. The arm will move."""
    ros_setup.prepare_ros()
    from push_arm.jointed.kinematics import Chain
    from push_arm.jointed.ros.parameters import ArmParameters
    from push_bringup.graphs.nodes import NodeSpec, arm_nodes, force_limit, with_overrides
    from push_bringup.graphs.params_file import ParamsFile
    from push_core.files.documents import validate
    from push_core.ros.spinning import spinning_node
    from push_core.scene.editing import edited_content, update_scene_file
    from push_tools.calibration.procedure import Procedure, sample_changes
    from push_tools.calibration.ros.cell import RemoteCell

    if (copy := os.environ.get("REHEARSAL_SCENE")) and scene.resolve().parent != Path(copy).parent:
        raise InputError(f"a simulated robot must not calibrate {scene}; give --scene $REHEARSAL_SCENE")
    old, given = Scene.load(scene), ParamsFile.load(params_file) if params_file else ParamsFile({})
    limit = force_limit(old, wrench)
    overrides = {node.name: given.parameters_of(node.name, namespace) for node in arm_nodes(scene)}
    for parameters in overrides.values():
        parameters.pop("scene", None)

    def nodes(path: Path) -> list[NodeSpec]:
        return with_overrides(arm_nodes(path, **limit), overrides)

    robot = validate(ArmParameters, {**overrides["moveit_arm"], "scene": str(scene)}, str(params_file))
    chain = Chain(robot.description(old))
    edited_content(scene, sample_changes(old))  # Refuses a file that cannot take the result, before the work.
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as output, spinning_node(namespace) as node:
        cell = RemoteCell(node, chain.names, robot.joint_states, nodes, output)
        try:
            result = Procedure(old, chain, cell, Terminal(), progress).run(keep_base)
        except BaseException:
            notes.print(f"{scene} is unchanged.")
            raise
    update_scene_file(scene, result.changes)
    _report(scene, old, result, as_json)


class Terminal:
    """The `Person` at the keyboard."""

    def guide(self, instruction: str, place: "Position") -> None:
        self._ask(f"{instruction} Let go, and press Enter.")

    def permit(self, instruction: str) -> None:
        if self._ask(f"{instruction} Type yes to start; Ctrl-C stops the arm.").lower() != "yes":
            raise InputError("the answer was not yes, so the arm has not moved")

    @staticmethod
    def _ask(question: str) -> str:
        if sys.stdin.isatty():  # What was typed ahead is no answer to this question.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        notes.print(f"\n{question}", soft_wrap=False)
        if not (answer := sys.stdin.readline()):
            raise InputError("the input has ended; calibration needs a person at the keyboard")
        return answer.strip()


def _report(path: Path, old: Scene, result: "Calibration", as_json: bool) -> None:
    from push_arm.jointed.description import scene_robot
    from push_perception.calibration.transforms import separation

    base, camera, fit = scene_robot(result.scene).base, result.scene.camera, result.fit
    views = len(fit.misses_m) if fit else 0
    if as_json:
        content: dict[str, Any] = {"base": base, "camera": camera, "views": views}
        print_json({**content, "held_out_error": fit and fit.held_out_error_m, "skipped": result.skipped})
        return
    for name, before, after in [("robot.base", scene_robot(old).base, base), ("camera", old.camera, camera)]:
        if before and after and before != after:
            shift_m, turn_rad = separation(before.matrix, after.matrix)
            results.print(f"{name} was off by {shift_m * 1000:.1f} mm and {math.degrees(turn_rad):.2f}°.")
    if camera:
        results.print(
            f"The focal length is {camera.focal_scale:.4f} times the driver's, and depth"
            f" {camera.depth_scale:.4f} times. The distortion that the driver leaves out is"
            f" {list(camera.radial)}."
        )
        skipped = "".join(f"; {count} more {flaw}" for flaw, count in result.skipped.items())
        results.print(f"camera.error is {camera.error * 1000:.2f} mm, from {views} views{skipped}.")
    results.print(f"Wrote {path}. Launch again without calibrate:=true, then `push home` and `push check`.")
