"""`push check`."""

from pathlib import Path
from typing import Annotated

import typer

from push_controller.goals.pose_goal import POSITION_TOLERANCE_M
from push_core import InputError, Scene
from push_tools import options, ros_setup
from push_tools.output import print_json, print_table


def check(
    scene: Annotated[Path | None, typer.Option(help="Scene file; by default the running graph's.")] = None,
    namespace: ros_setup.Namespace = "",
    position_tolerance: Annotated[
        float, typer.Option(parser=options.length, help="What your goals will ask for: metres, or as 3mm.")
    ] = POSITION_TOLERANCE_M,
    wait: Annotated[int, typer.Option(min=1, max=600, help="Seconds to wait for what stays silent.")] = 6,
    as_json: options.Json = False,
) -> None:
    """Check that the robot, the camera and the object are ready for a goal. Nothing moves."""
    if not position_tolerance > 0:
        raise InputError(f"--position-tolerance {position_tolerance:g} should be a positive length in metres")
    given = Scene.load(scene) if scene else None
    with ros_setup.connected(namespace) as node:
        from push_tools.check.findings import judge
        from push_tools.check.ros.listener import gather

        snapshot = gather(node, wait)
    findings = judge(snapshot, given, position_tolerance)
    ready = all(finding.passed for finding in findings.values())
    if as_json:
        print_json(
            {"ready": ready, "checks": [{"name": name, **vars(each)} for name, each in findings.items()]}
        )
    else:
        rows = [
            [name, each.status if each.passed else each.status.upper(), each.message]
            for name, each in findings.items()
        ]
        print_table(
            "Ready" if ready else "Not ready", ["check", "status", "what was found, and what to do"], rows
        )
    raise typer.Exit(0 if ready else 1)
