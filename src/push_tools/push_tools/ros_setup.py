"""What the commands that talk to a graph do before they import ROS."""

import os
import re
import signal
from collections import defaultdict
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import Annotated, Any

import typer
import yaml

from push_core import InputError

Namespace = Annotated[str, typer.Option(help="The graph's ROS namespace.")]
Speed = Annotated[float, typer.Option(min=0, help="Simulated seconds for each real one; 0 runs flat out.")]
Camera = Annotated[
    bool, typer.Option(help="Track the object with the scene's camera, or take the simulator's own pose.")
]
NodeParameters = Annotated[
    list[str] | None, typer.Option(metavar="NODE.NAME=VALUE", help="Set a node's parameter; repeatable.")
]


def prepare_ros() -> None:
    """Check for ROS, keep it on this machine by default, and treat any request to end as Ctrl-C."""
    if not (find_spec("rclpy") and find_spec("push_msgs")):
        raise InputError("this command needs ROS 2: in a checkout, run `make setup` and `source setup.bash`")
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def connected(namespace: str) -> AbstractContextManager[Any]:
    """A spinning node of the command's own, after `prepare_ros`."""
    prepare_ros()
    from push_core.ros.spinning import spinning_node

    return spinning_node(namespace)


def by_node(settings: list[str] | None) -> dict[str, dict[str, Any]]:
    overrides: dict[str, dict[str, Any]] = defaultdict(dict)
    for setting in settings or ():
        if not (parts := re.fullmatch(r"(\w+)\.(\w+)=(.+)", setting)):
            raise InputError(f"--param {setting}: expected NODE.NAME=VALUE, as in sim_bridge.mass_kg=0.3")
        try:
            overrides[parts[1]][parts[2]] = yaml.safe_load(parts[3])
        except yaml.YAMLError:
            raise InputError(f"--param {setting}: the value is not valid YAML") from None
    return overrides
