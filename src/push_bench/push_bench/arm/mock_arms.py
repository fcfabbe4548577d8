"""`real.launch.py` with each arm whose driver the user starts, on ros2_control's mock hardware."""

import os

from push_arm.jointed.description import scene_robot
from push_bench.arm.goals import new_folder, series, targets, totals
from push_bench.report import Options, Report, Section
from push_bringup.graphs.mock import NAMESPACE
from push_bringup.graphs.nodes import SCENES
from push_core import Scene
from push_core.ros.domains import private_graph
from push_perception.camera import scene_camera
from push_tools import ros_setup

_GOALS = 10
_CAMERA_ERROR_M = 0.0002
_ARMS = (("franka", 1.0, 1), ("ur5e", 1.0, 1), ("ur5e", 0.3, 5))
"""The example scene, the speed slider, and by how much the count of goals is divided."""


def drive_each(options: Options) -> Report:
    ros_setup.prepare_ros()
    from push_bench.arm.ros.operator import Operator, launch
    from push_core.ros.spinning import spinning_node

    os.environ.update(private_graph()[1])
    arguments = [f"depth_topic:=/{NAMESPACE}/depth/image_raw", f"wrench:=/{NAMESPACE}/wrench"]
    folder, each = new_folder("mock-arms"), []
    with spinning_node(NAMESPACE) as node:
        operator = Operator(node, cell := folder.resolve() / "cell.yaml", folder, arguments)
        for example, slider, divisor in _ARMS:
            scene = Scene.load(SCENES / f"{example}.yaml")
            robot, camera = dict(scene_robot(scene)), dict(scene_camera(scene))
            scene = scene.replace(
                robot=robot | {"calibrated": True}, camera=camera | {"error": _CAMERA_ERROR_M}
            )
            cell.write_text(scene.to_yaml(), encoding="utf-8")
            name, count = f"{robot['model']}-{slider:g}", max((options.count or _GOALS) // divisor, 1)
            mock = [f"scene:={cell}", f"speed_scaling:={slider}"]
            with (
                launch("mock.launch.py", mock, folder / f"mock-{name}.log"),
                operator.launched(name, "confirm:=false"),
            ):
                operator.check_and_park()
                each.append(series(operator, targets(scene, operator, options.seed), name, count))
    goals = Section("Goals", [row for rows in each for row in rows])
    return Report([goals, Section("By arm and speed slider, with mean seconds", list(map(totals, each)))])
