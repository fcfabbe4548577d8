"""What `real.launch.py` would start, and when it refuses. No driver is run."""

import io
import shlex
from dataclasses import replace

import pytest
import yaml

from push_arm.models import model_named
from push_bringup.graphs.cameras import CAMERAS
from push_bringup.graphs.nodes import SCENES, NodeSpec
from push_bringup.graphs.real import CONTROLLERS, RealGraph
from push_bringup.supervisor import Supervisor
from push_core import InputError, Scene
from push_core.waiting import wait_until

DEADLINE_S = 120


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.setattr("push_bringup.graphs.nodes.find_spec", lambda name: True)
    scene = Scene.load(SCENES / "fr3.yaml")
    measured = scene.replace(camera={**dict(scene.camera), "error": 0.0004})
    assert not measured.is_calibrated, "a camera's error that was typed in says nothing of the base"
    calibrated = measured.replace(robot={**dict(scene.robot), "calibrated": True})
    (tmp_path / "cell.yaml").write_text(calibrated.to_yaml())
    return RealGraph(tmp_path / "cell.yaml", "127.0.0.1")


def parameters(graph, namespace=""):
    return {node.name: node.parameters for node in graph.nodes(namespace)}


def test_by_default_each_push_is_confirmed_and_the_drivers_node_runs_at_the_given_address(graph):
    assert graph.check(lambda package: True).robot.model == "fr3"
    nodes = parameters(graph, "/left")
    assert nodes["push_server"]["confirm"] is True
    assert nodes["moveit_arm"]["use_driver"] is True
    assert {"watchdog", "moveit_arm", "tracker", "dynamics_server"} < nodes.keys()
    assert {"robot_ip:=127.0.0.1", "namespace:=left"} < set(shlex.split(nodes["franka"]["command"]))


@pytest.mark.parametrize(
    ("changes", "missing", "remedy"),
    [
        ({}, "franka_bringup", "install franka_ros2"),
        ({}, "kinect_ros2", "choose another `camera`"),
        ({"camera": "realsense"}, "realsense2_camera", "ros-jazzy-realsense2-camera"),
        ({"robot_ip": " "}, "", "robot_ip is empty"),
        ({"scene": SCENES / "fr3.yaml"}, "", "not calibrated.*push calibrate"),
        ({"scene": SCENES / "franka.yaml"}, "", "give `wrench` its WrenchStamped topic, or no-force-limit"),
        ({"scene": SCENES / "ur5e.yaml"}, "", "leave robot_ip out"),
        ({"scene": SCENES / "disc.yaml", "calibrate": True}, "", "no robot section"),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(graph, changes, missing, remedy):
    with pytest.raises(InputError, match=remedy):
        replace(graph, **changes).check(lambda package: package != missing)


def test_a_marker_takes_the_place_of_the_camera_and_its_driver(graph):
    graph.scene.write_text(Scene.load(graph.scene).replace(camera=None, marker={"frame": "tag"}).to_yaml())
    graph.check(lambda package: package != "kinect_ros2")
    assert graph.camera_driver is None
    assert parameters(graph).keys() & {"pose_relay", "tracker", "depth_relay"} == {"pose_relay"}
    assert parameters(replace(graph, calibrate=True)).keys().isdisjoint({"pose_relay", "depth_relay"})


@pytest.mark.parametrize(
    ("wrench", "watched"),
    [("", "force_torque_sensor_broadcaster/wrench"), ("ft", "ft"), ("no-force-limit", "")],
)
def test_an_arm_with_the_users_own_driver_needs_no_franka_package_and_watches_a_wrench(
    graph, wrench, watched
):
    graph.scene.write_text(graph.scene.read_text().replace("fr3", "ur5e"))
    graph = RealGraph(graph.scene, camera="topics", wrench=wrench)
    graph.check(lambda package: False)
    assert "franka" not in parameters(graph)
    assert parameters(graph)["moveit_arm"] == {"scene": str(graph.scene), "wrench": watched}


def test_a_realsense_is_asked_for_depth_alone():
    switches = CAMERAS["realsense"].parameters
    assert [switches[f"enable_{stream}"] for stream in ("color", "gyro", "accel")] == [False] * 3
    assert "enable_depth" not in switches


def test_calibrating_needs_no_calibration_and_starts_nothing_that_commands_the_arm(graph):
    graph = replace(graph, scene=SCENES / "fr3.yaml", calibrate=True, camera="topics", depth_topic="/d/image")
    graph.check(lambda package: package != "kinect_ros2")
    assert parameters(graph).keys() == {"franka", "depth_relay"}
    assert parameters(graph)["depth_relay"] == {"source": "/d/image"}


def test_the_profile_names_a_controller_that_the_driver_is_given():
    sections = yaml.safe_load(CONTROLLERS.read_text())
    assert (
        model_named("fr3").controller.split("/")[0] in sections["/**/controller_manager"]["ros__parameters"]
    )


def test_the_relay_hears_reliable_and_best_effort_drivers_alike(namespace):
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import CameraInfo, Image

    from push_core.ros.spinning import spinning_node

    relay = NodeSpec("push_bringup", "depth_relay", {"source": "camera/depth/image_raw"})
    image, info, heard = Image(width=2, data=b"abcd"), CameraInfo(width=2), {}
    with Supervisor([relay], namespace) as graph, spinning_node(namespace) as node:
        images = node.create_publisher(Image, "camera/depth/image_raw", qos_profile_sensor_data)
        infos = node.create_publisher(CameraInfo, "camera/depth/camera_info", 1)
        node.create_subscription(Image, "depth/image_raw", lambda m: heard.update(image=m), 1)
        node.create_subscription(CameraInfo, "depth/camera_info", lambda m: heard.update(info=m), 1)

        def both_came():
            images.publish(image)
            infos.publish(info)
            return len(heard) == 2

        assert wait_until(both_came, DEADLINE_S, graph.check)
    assert heard == {"image": image, "info": info}


def test_the_relay_unpacks_rectified_compressed_depth_and_repeats_a_latched_info(namespace):
    import PIL.Image
    from sensor_msgs.msg import CameraInfo, CompressedImage, Image

    from push_core.ros.node import LATCHED
    from push_core.ros.spinning import spinning_node

    PIL.Image.new("I;16", (2, 1), 900).save(png := io.BytesIO(), "PNG")
    packed = CompressedImage(format="16UC1; compressedDepth png", data=bytes(12) + png.getvalue())
    info = CameraInfo(d=[0.1] * 5, p=[500.0, 0.0, 1.0, 0.0, 0.0, 500.0, 0.5, 0.0, 0.0, 0.0, 1.0, 0.0])
    source, images, infos = "camera/depth/image_rect/compressedDepth", [], []
    with spinning_node(namespace) as node:
        node.create_publisher(CameraInfo, "camera/depth/camera_info", LATCHED).publish(info)
        driver = node.create_publisher(CompressedImage, source, 1)
        node.create_timer(0.05, lambda: driver.publish(packed))
        node.create_subscription(Image, "depth/image_raw", lambda m: images.append(m), 1)
        node.create_subscription(CameraInfo, "depth/camera_info", lambda m: infos.append(m), 1)
        with Supervisor([NodeSpec("push_bringup", "depth_relay", {"source": source})], namespace) as graph:
            assert wait_until(lambda: images and len(infos) > 2, DEADLINE_S, graph.check)
    assert (images[0].encoding, list(images[0].data)) == ("16UC1", [132, 3, 132, 3])
    assert (infos[-1].k[0], any(infos[-1].d)) == (500, False)


def test_the_relay_names_a_topic_of_another_type(namespace, tmp_path):
    from sensor_msgs.msg import PointCloud2

    from push_core.ros.spinning import spinning_node

    relay, path = NodeSpec("push_bringup", "depth_relay", {"source": "camera/points"}), tmp_path / "log"
    with (
        path.open("w") as log,
        Supervisor([relay], namespace, log) as graph,
        spinning_node(namespace) as node,
    ):
        node.create_publisher(PointCloud2, "camera/points", 1)
        assert wait_until(lambda: "sensor_msgs/msg/PointCloud2" in path.read_text(), DEADLINE_S, graph.check)


def test_the_example_scene_is_the_pandas_with_an_fr3():
    panda, fr3 = (Scene.load(SCENES / name).robot for name in ("franka.yaml", "fr3.yaml"))
    assert fr3 == panda.model_copy(update={"model": "fr3"})


def test_a_mixed_ros2_control_small_buffers_and_zenoh_are_each_named(graph, tmp_path, monkeypatch):
    released = dict.fromkeys(["controller_manager", "joint_trajectory_controller"], "/opt/ros/jazzy")
    monkeypatch.setattr("push_bringup.graphs.real._BUFFER_CAP", cap := tmp_path / "rmem_max")
    monkeypatch.delenv("RMW_IMPLEMENTATION", raising=False)
    cap.write_text("212992\n")
    assert graph.warnings(released) == []
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    mixed = {**released, "controller_manager": "/home/lab/franka_ros2_ws/install/controller_manager"}
    builds, buffers, zenoh = replace(graph, camera="realsense").warnings(mixed)
    assert "without ros2_control" in builds
    assert "rmem_max is 212992" in buffers
    assert "7447" in zenoh
