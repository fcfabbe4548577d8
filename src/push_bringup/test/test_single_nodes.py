"""The tracker and the model's service, each alone, and the parameters of any node."""

import array
from concurrent.futures import Future
from unittest.mock import Mock

import numpy as np
import pytest

from push_bringup.graphs.nodes import NodeSpec
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, Footprint, Pose2D, Scene
from push_dynamics import History, Query, load_model
from push_sim.kinect.camera import Kinect

pytest.importorskip("push_msgs.action")

from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.action import PushToPose
from push_msgs.msg import TrackerStatus
from push_msgs.srv import DescribeModel, Rollout
from rcl_interfaces.srv import GetParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from push_core.ros.actions import JobServer
from push_core.ros.conversions import estimate_from, header_message
from push_core.ros.node import LATCHED
from push_dynamics.ros.client import DynamicsClients, RemoteDynamics
from push_dynamics.ros.conversions import prediction_from, query_message


def test_the_service_predicts_as_the_model_does_and_survives_bad_requests(start, tmp_path):
    client = start(only=["dynamics_server"])
    service = client.node.create_client(Rollout, "rollout")
    client.until(service.service_is_ready)
    pushes = np.array([-0.09, 0.0, -0.03, 0.0]) + np.random.default_rng(0).uniform(-0.01, 0.01, (50, 2, 4))
    history = History().after(pushes[0, 0], np.array([0.03, 0.0, 0.1]))
    query = Query(Footprint.box(0.12, 0.1), 0.0125, history, pushes, along=3)

    ragged = query_message("limit-surface", query)
    ragged.pushes.pop()
    weights = tmp_path / "any.safetensors"
    weights.touch()
    assert client.wait(service.call_async(ragged)).error_msg
    assert "no model is named" in client.call(DescribeModel, "describe_model", model=str(weights)).error_msg

    served = prediction_from(client.wait(service.call_async(query_message("limit-surface", query))), query)
    local = load_model("limit-surface").rollout(query)
    for part in ("motions", "stds", "along"):
        np.testing.assert_array_equal(getattr(served, part), getattr(local, part))


def test_a_malformed_description_ends_the_goal_with_an_event_and_no_made_up_pose(start):
    client = start(only=["push_server"])
    client.node.create_service(DescribeModel, "describe_model", lambda _, blank: blank)
    client.until(lambda: client.scenes and client.node.count_publishers("push_events"))
    result = client.result(client.goal(0.15, 0.05, 0.5))
    assert (result.error_code, "malformed" in result.error_msg) == (ErrorCode.DYNAMICS_UNAVAILABLE, True)
    assert np.isnan([result.final_pose.pose.position.x, result.position_error]).all()
    client.until(lambda: client.events)
    assert (client.events[-1].phase, client.events[-1].error_msg) == ("done", result.error_msg)


def test_a_request_whose_reply_is_lost_is_sent_again(monkeypatch):
    monkeypatch.setattr("push_dynamics.ros.client._ASK_AGAIN_S", 0.0)
    info, requests = load_model("limit-surface").describe(), []
    reply = Future()
    reply.set_result(DescribeModel.Response(info=info.model_dump_json()))

    def call_async(request):
        requests.append(request)
        return reply if len(requests) > 1 else Future()

    node = Mock(**{"count_services.return_value": 1, "create_client.return_value.call_async": call_async})
    assert RemoteDynamics(DynamicsClients(node, 120.0), "limit-surface").describe() == info
    assert len(requests) == 2


def test_an_internal_error_is_never_a_success(start):
    client = start(only=[])
    JobServer(client.node, PushToPose, "push_to_pose", lambda job: 1 / 0)
    result = client.result(client.goal(0.15, 0.05, 0.5))
    assert (result.error_code, "see its log" in result.error_msg) == (ErrorCode.ARM_FAULT, True)


def test_the_tracker_reads_best_effort_padded_big_endian_metres_and_a_latched_info(start, namespace):
    client = start(only=[])
    poses = client.listen(PoseWithCovarianceStamped, "object_pose")
    statuses = client.listen(TrackerStatus, "tracker_status")
    images = client.node.create_publisher(Image, "depth/image_raw", qos_profile_sensor_data)

    kinect, truth = Kinect(Scene.example()), Pose2D(0.1, -0.05, 0.4)
    rows = np.pad(kinect.render(truth, None)[::2, ::2] * 0.001, [(0, 0), (0, 3)]).astype(">f4")
    size = {"header": header_message(12.5, "optical"), "height": 240, "width": 320}
    data = array.array("B", rows.tobytes())
    image = Image(encoding="32FC1", is_bigendian=1, step=rows.strides[0], data=data, **size)
    lens = kinect.intrinsics
    info = CameraInfo(k=[lens.fx / 2, 0.0, lens.cx / 2, 0.0, lens.fy / 2, lens.cy / 2, 0.0, 0.0, 1.0], **size)

    client.node.create_timer(0.1, lambda: images.publish(image))
    infos = client.node.create_publisher(CameraInfo, "depth/camera_info", LATCHED)
    with Supervisor([NodeSpec("push_perception", "tracker", {})], namespace) as client.graph:
        client.until(lambda: statuses)
        assert statuses[0].error_code == ErrorCode.CAMERA_FAULT
        assert "camera_info" in statuses[0].error_msg
        infos.publish(info)
        client.until(lambda: poses)
    poses.clear()
    with Supervisor([NodeSpec("push_perception", "tracker", {})], namespace) as client.graph:
        client.until(lambda: poses)  # The info was sent once, before this tracker began.
        image.encoding = "rgb8"
        client.until(lambda: "rgb8" in statuses[-1].error_msg)
    estimate = estimate_from(poses[0])
    assert estimate.stamp_s == 12.5
    assert estimate.pose[:2] == pytest.approx(truth[:2], abs=0.002)
    assert estimate.pose.yaw == pytest.approx(truth.yaw, abs=0.02)


def test_whole_numbers_and_exponents_are_read_as_floats(start):
    client = start(only=["sim_bridge"], sim={"speed": 1, "start_x": "1e-3", "start_y": 2e-5})
    values = client.call(GetParameters, "sim_bridge/get_parameters", names=["speed", "start_x", "start_y"])
    assert [value.double_value for value in values.values] == [1.0, 0.001, 2e-5]


def test_an_unknown_parameter_is_named_and_the_supervisor_reports_the_death(start, capfd):
    with pytest.raises(ChildProcessError, match="push_server exited with status 1"):
        start(only=["push_server"], server={"presets": "default"})
    assert "presets: unknown key; did you mean preset?" in capfd.readouterr().err
