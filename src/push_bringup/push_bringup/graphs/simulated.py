"""The table of nodes for a simulated cell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from push_arm.jointed.description import scene_robot
from push_bringup.graphs.nodes import SCENES, SERVER_WITH_ARM, NodeSpec, Overrides, arm_nodes, with_overrides
from push_controller.planning.limits import check_starts
from push_controller.planning.presets import preset_named
from push_core import Pose2D, Scene
from push_sim.starts import launched_poses

_ORIGIN = Pose2D(0.0, 0.0, 0.0)
# The simulator renders between joint states, and a busy machine slows it down. Its arm feels no force.
_SIMULATED_ARM = {
    "joint_states": "joint_states",
    "wrench": "",
    "lag_s2": 0.0,
    "silence_timeout_s": 2.0,
    "controller_timeout_s": 10.0,
}
PATIENT_SERVER = dict.fromkeys(
    [
        "camera_timeout_s",
        "unseen_timeout_s",
        "look_timeout_s",
        "dynamics_timeout_s",
        "arm_timeout_s",
        "lease_s",
    ],
    60.0,
)
"""Parameters with which `push_server` does not take a busy computer for a dead node. Only for simulations."""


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
        check_starts(scene, launched_poses(scene, self.start))
        preset = preset_named(self.preset)
        where = {"scene": str(self.scene_path)} if self.scene_path else {}
        model = {"model": self.model or preset.model}
        shared = {**where, "seed": self.seed, "use_camera": self.use_camera}
        start = {f"start_{axis}": value for axis, value in self.start._asdict().items()}
        bridge = {**shared, **start, "speed": self.speed, "gui": self.gui}
        server: dict[str, object] = {**shared, **model, "preset": self.preset, "cost": ",".join(self.costs)}
        if self.use_moveit:
            scene_robot(scene)
            bridge |= {"franka": True, "joint_states": _SIMULATED_ARM["joint_states"]}
            server |= SERVER_WITH_ARM

        nodes = [
            NodeSpec("push_dynamics", "dynamics_server", model),
            NodeSpec("push_sim", "sim_bridge", bridge),
        ]
        if self.use_camera and scene.camera:
            nodes.append(NodeSpec("push_perception", "tracker", {**where, "reliable": True}))
        if self.use_camera and scene.marker:
            nodes.append(NodeSpec("push_perception", "pose_relay", where))
        if self.use_moveit:
            nodes += arm_nodes(self.scene_path, **_SIMULATED_ARM)
        if self.record:
            nodes.append(NodeSpec("push_recording", "recorder", {"bag": str(self.record.resolve()), **where}))
        nodes.append(NodeSpec("push_controller", "push_server", server))
        return with_overrides(nodes, self.overrides)
