"""The rows of the table of nodes that put a whole Franka, planned by MoveIt, in the free tip's place."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from push_arm.description import scene_robot
from push_bringup.nodes import NodeSpec
from push_core import InputError, Scene


def franka_nodes(scene_path: Path | None, scene: Scene) -> tuple[list[NodeSpec], dict[str, dict[str, Any]]]:
    """The arm's nodes in the order of starting, and what the other nodes' parameters become."""
    scene_robot(scene)
    if not (find_spec("moveit") and find_spec("control_msgs")):
        raise InputError("the Franka needs a full ROS 2 with moveit_py and control_msgs; see docs/arm.md")
    # The simulator renders between joint states, and a busy machine slows it down.
    patient = {"silence_timeout_s": 2.0, "controller_timeout_s": 10.0}
    nodes = [
        NodeSpec("push_arm", "watchdog", {}, module="watchdog"),
        NodeSpec("push_arm", "moveit_arm", {"scene": str(scene_path), **patient}, module="moveit_arm"),
    ]
    # The wrist may hide the object for a whole push, and the arm's node is silent while MoveIt plans.
    server = {"unseen_timeout_s": 8.0, "arm_timeout_s": 10.0}
    return nodes, {"sim_bridge": {"franka": True}, "push_server": server}
