"""The rows of the table of nodes that put a whole Franka, planned by MoveIt, in the free tip's place."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from push_arm.jointed.description import scene_robot
from push_bringup.graphs.nodes import NodeSpec
from push_core import InputError, Scene

# The wrist may hide the object for a whole push, and the arm's node is silent while MoveIt plans.
SERVER_WITH_ARM = {"unseen_timeout_s": 8.0, "arm_timeout_s": 10.0}


def real_arm_nodes(scene_path: Path | None) -> list[NodeSpec]:
    """In the order of starting."""
    if not (find_spec("moveit") and find_spec("control_msgs")):
        raise InputError("the Franka needs a full ROS 2 with moveit_py and control_msgs; see docs/arm.md")
    where = {"scene": str(scene_path)}
    return [
        NodeSpec("push_arm", "watchdog", where, "jointed.ros.watchdog"),
        NodeSpec("push_arm", "moveit_arm", {**where, "use_driver": True}, "moveit.node"),
    ]


def franka_nodes(scene_path: Path | None, scene: Scene) -> tuple[list[NodeSpec], dict[str, dict[str, Any]]]:
    """The nodes of the simulator's arm, and what the graph's parameters become."""
    scene_robot(scene)
    # The simulator renders between joint states, and a busy machine slows it down.
    patient = {"silence_timeout_s": 2.0, "controller_timeout_s": 10.0}
    joints = {"joint_states": "joint_states"}
    return real_arm_nodes(scene_path), {
        "sim_bridge": {"franka": True, **joints},
        "moveit_arm": {"use_driver": False, **joints, **patient},
        "push_server": SERVER_WITH_ARM,
    }
