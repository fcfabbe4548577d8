"""`push rehearse`."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from push_core import InputError, Scene
from push_core.waiting import Interrupt, wait_until
from push_tools import ros_setup
from push_tools.output import notes

_CAMERA_ERROR_M = 0.0002
_START_UP_S = 180.0
_HAS_DOMAIN = "PUSH_REHEARSAL"
# In place of the user's own, which might set the ROS domain of a real cell.
_BASHRC = r"""PS1='(rehearsal) \w\$ '
trap 'for job in $(jobs -p); do kill -INT -- -$job; done; wait' EXIT
"""
_ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def rehearse(
    command: Annotated[
        list[str] | None, typer.Argument(help="Run this, after --, instead of a shell.")
    ] = None,
    scene: Annotated[
        Path | None, typer.Option(help="The cell to simulate; by default the FR3 example.")
    ] = None,
    param: ros_setup.NodeParameters = None,
) -> None:
    """Open a shell that has no network but a simulated FR3 at 127.0.0.1, to try `real.launch.py` on."""
    ros_setup.prepare_ros()
    from push_bringup.graphs.nodes import SCENES, NodeSpec, with_overrides
    from push_bringup.supervisor import Supervisor
    from push_core.ros.domains import private_graph
    from push_sim.rehearsal.network import ADDRESS, interfaces_up

    if not (find_spec("franka_sim") and find_spec("franka_msgs") and shutil.which("ip")):
        raise InputError("a rehearsal needs franka_ros2, franka-sim and iproute2; see docs/rehearsal.md")
    cell = _as_if_calibrated(scene or SCENES / "fr3.yaml")
    if _HAS_DOMAIN not in os.environ:  # Only from outside the namespace can the domains in use be seen.
        os.environ.update(private_graph()[1], **{_HAS_DOMAIN: "1"})
    if interfaces_up() != ["lo"]:
        os.dup2(sys.stdout.fileno(), 1)
        os.execvp(_ISOLATED[0], [*_ISOLATED, sys.executable, *sys.orig_argv[1:]])

    with tempfile.TemporaryDirectory(prefix="push-rehearsal-") as folder:
        (path := Path(folder, "scene.yaml")).write_text(cell.to_yaml(), encoding="utf-8")
        (start_up := Path(folder, "bashrc")).write_text(_BASHRC, encoding="utf-8")
        robot = NodeSpec("push_sim", "rehearsal", {"scene": str(path)})
        with Supervisor(with_overrides([robot], ros_setup.by_node(param))) as simulator:
            _await_robot(simulator.check)
            if not command:
                launch = f"real.launch.py scene:=$REHEARSAL_SCENE robot_ip:={ADDRESS} camera:=topics"
                notes.print("A simulated FR3 is waiting. Try this, and leave with `exit`:")
                notes.print(f"  ros2 launch push_bringup {launch} > launch.log &")
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for what runs in the shell.
            status = subprocess.call(
                command or ["bash", "--rcfile", start_up, "-i"],
                env=os.environ | {"REHEARSAL_SCENE": str(path)},
                stdout=sys.stdout,
            )
            simulator.check()
    raise typer.Exit(status)


def _as_if_calibrated(path: Path) -> Scene:
    """The simulated cell is exactly as this scene says. Its lens differs from its `camera_info`."""
    from push_sim.kinect.camera import LAB_LENS

    scene = Scene.load(path)
    if scene.camera is None or scene.robot is None or scene.robot.model != "fr3":
        raise InputError(f"{path}: a rehearsal needs a camera section, and a robot whose model is fr3")
    given = scene.camera.model_dump(exclude_unset=True)
    camera = {**LAB_LENS, **given, "error": scene.camera.error or _CAMERA_ERROR_M}
    return scene.replace(camera=camera, robot={**dict(scene.robot), "calibrated": True})


def _await_robot(check: Interrupt) -> None:
    from push_core.ros.spinning import spinning_node

    with spinning_node("") as node:
        if not wait_until(lambda: bool(node.count_publishers("ground_truth/tip")), _START_UP_S, check):
            raise TimeoutError(f"the simulated robot has not started within {_START_UP_S:g} s")
