"""The table of nodes: which processes make a graph, and with what parameters."""

import json
import random
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from push_controller.limits import check_start
from push_controller.presets import preset_named
from push_core import InputError, Pose2D, Scene

_ORIGIN = Pose2D(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class NodeSpec:
    """`name` is also the executable's. Its `main` is in the module `<package>.ros.node`."""

    package: str
    name: str
    parameters: Mapping[str, Any]

    def ros_arguments(self, namespace: str) -> list[str]:
        arguments = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
        for key, value in self.parameters.items():
            arguments += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments


@dataclass(frozen=True)
class SimulatedGraph:
    """`overrides` holds more parameters, by node."""

    scene: Path | None = None
    preset: str = "default"
    model: str | None = None
    seed: int = 0
    speed: float = 1.0
    start: Pose2D = _ORIGIN
    use_camera: bool = True
    gui: bool = False
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def nodes(self) -> list[NodeSpec]:
        """In the order of starting. They stop in reverse, so the goal ends before the arm's node does."""
        scene = Scene.load(self.scene) if self.scene else Scene.example()
        check_start(scene, self.start)
        preset = preset_named(self.preset)
        where = {"scene": str(self.scene.resolve())} if self.scene else {}
        model = {"model": self.model or preset.model}
        shared = {**where, "seed": self.seed, "use_camera": self.use_camera}
        start = {f"start_{axis}": value for axis, value in self.start._asdict().items()}

        table: list[tuple[str, str, dict[str, Any]]] = [
            ("push_dynamics", "dynamics_server", model),
            ("push_sim", "sim_bridge", {**shared, **start, "speed": self.speed, "gui": self.gui}),
        ]
        if self.use_camera and scene.camera:
            table.append(("push_perception", "tracker", {**where, "reliable": True}))
        table.append(("push_controller", "push_server", {**shared, **model, "preset": self.preset}))

        names = [name for _, name, _ in table]
        if unknown := sorted(self.overrides.keys() - names):
            raise InputError(f"this graph has no node named {unknown[0]!r}; choose from {', '.join(names)}")
        return [
            NodeSpec(package, name, {**parameters, **self.overrides.get(name, {})})
            for package, name, parameters in table
        ]


def private_graph() -> tuple[str, dict[str, str]]:
    """A namespace and an environment in which a graph meets no other, on this machine or any."""
    environment = {
        "ROS_DOMAIN_ID": str(random.randint(1, 100)),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }
    return f"private_{uuid.uuid4().hex[:8]}", environment
