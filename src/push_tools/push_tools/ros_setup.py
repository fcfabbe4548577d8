"""What the commands that talk to a graph do before they import ROS."""

import os
import signal
from importlib.util import find_spec
from typing import Annotated

import typer

from push_core import InputError

Namespace = Annotated[str, typer.Option(help="The graph's ROS namespace.")]
Speed = Annotated[float, typer.Option(min=0, help="Simulated seconds for each real one; 0 runs flat out.")]
Camera = Annotated[
    bool, typer.Option(help="Track the object with the scene's camera, or take the simulator's own pose.")
]


def prepare_ros() -> None:
    """Check for ROS, keep it on this machine by default, and treat any request to end as Ctrl-C."""
    if not (find_spec("rclpy") and find_spec("push_msgs")):
        raise InputError("this command needs ROS 2: in a checkout, run `make setup` and `source setup.bash`")
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
