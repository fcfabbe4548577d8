"""The table of nodes for a real cell, and what must hold before any of them starts."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from push_arm.models import arm_model
from push_bringup.graphs.cameras import CAMERAS, CameraDriver
from push_bringup.graphs.nodes import SERVER_WITH_ARM, NodeSpec, arm_nodes, force_limit
from push_controller.planning.presets import preset_named
from push_core import InputError, Scene

CONTROLLERS = Path(__file__).parents[1] / "fr3_controllers.yaml"
_GUIDE = "see docs/robot.md"
_DRIVER = "install franka_ros2 for Jazzy as an underlay, and source it before setup.bash"
_PACKAGES = {
    "franka_bringup": _DRIVER,
    "franka_description": _DRIVER,
    "controller_manager": "install ros-jazzy-controller-manager",
    "joint_trajectory_controller": "install ros-jazzy-joint-trajectory-controller",
}
_ONE_BUILD = ("controller_manager", "joint_trajectory_controller")  # They run in one process.
_BUFFER_CAP = Path("/proc/sys/net/core/rmem_max")  # Older kernels hide it in a network namespace.
_BUFFER_BYTES = 4_000_000


@dataclass(frozen=True)
class RealGraph:
    """`camera` is one of `CAMERAS`, or else the depth images are already published on `depth_topic`.

    A scene with a marker needs neither. `robot_ip` and `controllers` are for an arm whose driver we start,
    and `wrench` for any other.
    """

    scene: Path
    robot_ip: str = ""
    camera: str = "kinect"
    depth_topic: str = ""
    confirm: bool = True
    calibrate: bool = False
    controllers: Path = CONTROLLERS
    wrench: str = ""
    preset: str = "default"
    model: str | None = None
    costs: Sequence[str] = ()
    record: Path | None = None

    @cached_property
    def has_camera(self) -> bool:
        return Scene.load(self.scene).marker is None

    @cached_property
    def starts_driver(self) -> bool:
        return arm_model(Scene.load(self.scene)).driver is not None

    @property
    def camera_driver(self) -> CameraDriver | None:
        return CAMERAS.get(self.camera) if self.has_camera else None

    def check(self, is_installed: Callable[[str], bool]) -> Scene:
        """The scene, or an `InputError` that names all that is missing."""
        scene, packages = Scene.load(self.scene), dict(_PACKAGES if self.starts_driver else {})
        if driver := self.camera_driver:
            packages[driver.package] = f"{driver.remedy}, or choose another `camera`"
        problems = [
            f"{name} is not installed; {fix}" for name, fix in packages.items() if not is_installed(name)
        ]
        if self.starts_driver and not self.robot_ip.strip():
            problems.append("robot_ip is empty; give the address at which the robot's Desk opens")
        if not self.controllers.is_file():
            problems.append(f"{self.controllers} does not exist; leave `controllers` out for our own")
        if scene.robot is None:
            problems.append(f"{self.scene} has no robot section; copy the one of the example fr3.yaml")
        elif not self.starts_driver:
            problems += self._own_driver_problems(scene)
        if not (self.calibrate or scene.is_calibrated):
            problems.append(
                f"{self.scene} is not calibrated, as it lacks robot.calibrated, or both camera.error and a "
                "marker; launch with calibrate:=true, and run `push calibrate`"
            )
        if problems:
            raise InputError("\n".join(["nothing was started:", *problems, _GUIDE]))
        return scene

    def warnings(self, prefixes: Mapping[str, str]) -> list[str]:
        """What may go wrong on this computer, though it need not. `prefixes` says where each package lies."""
        warnings = []
        if self.starts_driver and len({prefixes[name].startswith("/opt/ros/") for name in _ONE_BUILD}) > 1:
            warnings.append(
                f"only one of {' and '.join(_ONE_BUILD)} is Jazzy's release, and the two builds may crash "
                "the driver; rebuild franka_ros2's workspace without ros2_control, as docs/install.md shows"
            )
        cap = int(_BUFFER_CAP.read_text()) if _BUFFER_CAP.exists() else _BUFFER_BYTES
        if self.has_camera and self.camera != "kinect" and cap < _BUFFER_BYTES:
            warnings.append(
                f"net.core.rmem_max is {cap}, under {_BUFFER_BYTES}, so images larger than 640 x 480 may be "
                "lost; run `sudo sysctl net.core.rmem_max=16777216`"
            )
        if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
            warnings.append(
                "Zenoh ignores LOCALHOST, so whoever reaches its router can move the arm; "
                "close TCP port 7447, as docs/install.md shows"
            )
        return warnings

    def nodes(self, namespace: str, remappings: Sequence[tuple[str, str]] = ()) -> list[NodeSpec]:
        """In the order of starting. For calibration, only those that leave the arm free to be guided."""
        where, driver = {"scene": str(self.scene)}, self.camera_driver
        source = driver.depth_topic if driver else self.depth_topic
        franka = NodeSpec("push_arm", "franka", {**where, "command": self._driver(namespace, remappings)})
        nodes = [franka] if self.starts_driver else []
        sensor = NodeSpec("push_perception", "pose_relay", where)
        if self.has_camera:
            nodes.append(NodeSpec("push_bringup", "depth_relay", {"source": source}))
            sensor = NodeSpec("push_perception", "tracker", {**where, "reliable": True, "real_camera": True})
        if self.calibrate:
            return nodes
        model = {"model": self.model or preset_named(self.preset).model}
        server = {**where, **model, **SERVER_WITH_ARM, "preset": self.preset, "confirm": self.confirm}
        nodes += [
            NodeSpec("push_dynamics", "dynamics_server", model),
            sensor,
            *arm_nodes(self.scene, **force_limit(Scene.load(self.scene), self.wrench)),
        ]
        if self.record:
            nodes.append(NodeSpec("push_recording", "recorder", {"bag": str(self.record), **where}))
        return [*nodes, NodeSpec("push_controller", "push_server", {**server, "cost": ",".join(self.costs)})]

    def _own_driver_problems(self, scene: Scene) -> Iterator[str]:
        if self.robot_ip.strip():
            yield f"you start the {arm_model(scene).name}'s driver yourself; leave robot_ip out"
        if self.calibrate and not self.has_camera:
            yield "with your own driver and a marker, `push calibrate` needs no launch; just run it"
        try:
            force_limit(scene, self.wrench)
        except InputError as error:
            yield str(error)

    def _driver(self, namespace: str, remappings: Sequence[tuple[str, str]]) -> str:
        """A launch of its own, so that `franka` can start it again."""
        words = ["ros2", "launch", "push_bringup", "driver.launch.py", f"robot_ip:={self.robot_ip.strip()}"]
        words.append(f"controllers:={self.controllers}")
        if name := namespace.strip("/"):
            words.append(f"namespace:={name}")
        if remappings:
            words.append("remappings:=" + ",".join(f"{old}={new}" for old, new in remappings))
        return shlex.join(words)
