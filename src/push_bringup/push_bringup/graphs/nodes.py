"""The table of nodes: which processes make a graph, and with what parameters."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from push_controller.planning.limits import check_start
from push_controller.planning.presets import preset_named
from push_core import InputError, Pose2D, Scene

SCENES = Path(__file__).parents[1] / "scenes"
RVIZ_CONFIG = Path(__file__).parents[1] / "push.rviz"
# A namespace does not prefix frames, so each has a TF tree of its own.
TF_REMAPPINGS = [("/tf", "tf"), ("/tf_static", "tf_static")]
# Each node's work is small, and idle pools of threads would spin on the cores that the others need.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_ORIGIN = Pose2D(0.0, 0.0, 0.0)

Overrides = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class NodeSpec:
    """`name` is also the executable's. Its `main` is in `<package>.<module>`."""

    package: str
    name: str
    parameters: Mapping[str, Any]
    module: str = "ros.node"

    def command(self, namespace: str) -> list[str]:
        """Runs the node as a child of this process, which it cannot outlive."""
        module = f"{self.package}.{self.module}"
        words = [sys.executable, "-m", "push_bringup.tethered", str(os.getpid()), module]
        words += ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
        for topic, relative in TF_REMAPPINGS:
            words += ["-r", f"{topic}:={relative}"]
        for key, value in self.parameters.items():
            words += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        return words


def with_overrides(nodes: Sequence[NodeSpec], overrides: Overrides) -> list[NodeSpec]:
    names = [node.name for node in nodes]
    if unknown := sorted(overrides.keys() - names):
        raise InputError(f"this graph has no node named {unknown[0]!r}; choose from {', '.join(names)}")
    return [replace(node, parameters={**node.parameters, **overrides.get(node.name, {})}) for node in nodes]


@dataclass(frozen=True)
class SimulatedGraph:
    """`overrides` holds more parameters, by node. `record` is the folder of a new bag."""

    scene: Path | None = None
    preset: str = "default"
    model: str | None = None
    seed: int = 0
    speed: float = 1.0
    start: Pose2D = _ORIGIN
    use_camera: bool = True
    gui: bool = False
    overrides: Overrides = field(default_factory=dict)
    costs: Sequence[str] = ()
    use_moveit: bool = False
    record: Path | None = None

    @property
    def scene_path(self) -> Path | None:
        path = self.scene or (SCENES / "franka.yaml" if self.use_moveit else None)
        return path.resolve() if path else None

    def load_scene(self) -> Scene:
        return Scene.load(self.scene_path) if self.scene_path else Scene.example()

    def nodes(self) -> list[NodeSpec]:
        """In the order of starting. They stop in reverse, so the goal ends before the arm's node does."""
        scene = self.load_scene()
        check_start(scene, self.start)
        preset = preset_named(self.preset)
        where = {"scene": str(self.scene_path)} if self.scene_path else {}
        model = {"model": self.model or preset.model}
        shared = {**where, "seed": self.seed, "use_camera": self.use_camera}
        start = {f"start_{axis}": value for axis, value in self.start._asdict().items()}

        nodes = [
            NodeSpec("push_dynamics", "dynamics_server", model),
            NodeSpec("push_sim", "sim_bridge", {**shared, **start, "speed": self.speed, "gui": self.gui}),
        ]
        if self.use_camera and scene.camera:
            nodes.append(NodeSpec("push_perception", "tracker", {**where, "reliable": True}))
        for_franka: Overrides = {}
        if self.use_moveit:
            from push_bringup.graphs.franka_nodes import franka_nodes

            arm, for_franka = franka_nodes(self.scene_path, scene)
            nodes += arm
        if self.record:
            nodes.append(
                NodeSpec(
                    "push_recording", "recorder", {"bag": str(self.record.resolve()), **where}, "ros.recorder"
                )
            )
        costs = {"cost": ",".join(self.costs)} if self.costs else {}
        nodes.append(
            NodeSpec("push_controller", "push_server", {**shared, **model, **costs, "preset": self.preset})
        )
        running = {node.name: for_franka.get(node.name, {}) for node in nodes}
        return with_overrides(with_overrides(nodes, running), self.overrides)
