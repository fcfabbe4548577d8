"""A row of the table of nodes, and the rows that the simulated and the real graph share."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from push_arm.models import arm_model
from push_core import InputError, Scene

SCENES = Path(__file__).parents[1] / "scenes"
RVIZ_CONFIG = Path(__file__).parents[1] / "push.rviz"
EXIT_S = 6.0
"""How long a node may take to exit."""
# A namespace does not prefix frames, so each has a TF tree of its own.
TF_REMAPPINGS = [("/tf", "tf"), ("/tf_static", "tf_static")]
# The wrist may hide the object for a whole push, and the arm's node is silent while MoveIt plans.
SERVER_WITH_ARM = {"unseen_timeout_s": 8.0, "arm_timeout_s": 10.0}
NO_FORCE_LIMIT = "no-force-limit"
"""What must stand in place of a wrench topic for an arm to move without one."""

Overrides = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class NodeSpec:
    """`name` is the node's, and that of its console script in the package's `setup.py`."""

    package: str
    name: str
    parameters: Mapping[str, Any]

    def command(self, namespace: str) -> list[str]:
        from ament_index_python import get_package_prefix

        executable = Path(get_package_prefix(self.package), "lib", self.package, self.name)
        return [str(executable), *self.ros_arguments(namespace)]

    def ros_arguments(self, namespace: str) -> list[str]:
        words = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
        for topic, relative in TF_REMAPPINGS:
            words += ["-r", f"{topic}:={relative}"]
        for key, value in self.parameters.items():
            words += ["-p", f"{key}:={json.dumps(ros_value(value), ensure_ascii=False, default=str)}"]
        return words


def ros_value(value: Any) -> Any:
    """A list of ROS holds one type, so the integers in `[0, -0.5]` become floats."""
    if isinstance(value, list) and {type(item) for item in value} == {int, float}:
        return [float(item) for item in value]
    return value


def node_environment() -> dict[str, str]:
    """Each node's work is small, and idle pools of threads would spin on the cores that the others need."""
    return {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ}


def with_overrides(nodes: Sequence[NodeSpec], overrides: Overrides) -> list[NodeSpec]:
    names = [node.name for node in nodes]
    if unknown := sorted(overrides.keys() - names):
        raise InputError(f"this graph has no node named {unknown[0]!r}; choose from {', '.join(names)}")
    return [replace(node, parameters={**node.parameters, **overrides.get(node.name, {})}) for node in nodes]


def force_limit(scene: Scene, wrench: str) -> dict[str, object]:
    """The parameters with which `moveit_arm` watches a real arm's force. `wrench` replaces the arm's own."""
    model = arm_model(scene)
    if model.driver:
        return {"use_driver": True}
    if not (topic := wrench or model.wrench):
        raise InputError(
            f"nothing tells the {model.name}'s force; give `wrench` its WrenchStamped topic, or "
            f"{NO_FORCE_LIMIT} to move with no limit on force but the robot's own"
        )
    return {"wrench": "" if topic == NO_FORCE_LIMIT else topic}


def arm_nodes(scene_path: Path | None, **arm_parameters: object) -> list[NodeSpec]:
    """The nodes that move an arm by MoveIt, in the order of starting."""
    if not (find_spec("moveit") and find_spec("control_msgs")):
        raise InputError("a jointed arm needs a full ROS 2 with moveit_py and control_msgs; see docs/arm.md")
    where = {"scene": str(scene_path)}
    return [
        NodeSpec("push_arm", "watchdog", where),
        NodeSpec("push_arm", "moveit_arm", {**where, **arm_parameters}),
    ]
