"""A running driver and camera as the `Cell` of a calibration, which starts the arm's nodes by itself."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from push_msgs.action import MoveTip
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger

from push_arm import Unplannable
from push_arm.arm import Position
from push_arm.franka.ros.node import CONNECT
from push_arm.jointed.ros.conversions import angles_from
from push_arm.jointed.ros.watchdog import NEWEST
from push_bringup.graphs.nodes import NodeSpec
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, InputError, PushError, Scene
from push_core.pose import Array
from push_core.ros.actions import Call
from push_core.ros.conversions import point_message, time_from
from push_core.ros.heartbeat import Heartbeats
from push_core.ros.images import subscribe_to_images
from push_core.ros.node import now_s
from push_core.ros.services import ask
from push_core.waiting import Interrupt, wait_until
from push_perception.ros.camera_info import IMAGE_TOPIC, CameraInfoListener
from push_perception.ros.conversions import depth_from
from push_tools.calibration.cell import Mover, Sample
from push_tools.ros.arm import clear_fault

_ACTION = "move_tip"
_LAUNCH = "start real.launch.py with calibrate:=true, in the same namespace and ROS_DOMAIN_ID"
_SETTLING_S = 0.2
_LATENCY_S = 0.1  # A driver may stamp an image when it publishes it.
_SHORTEST_SAMPLE_S = 0.3
_START_UP_S = 180.0
_MOTION_S = 180.0


class RemoteCell:
    """`nodes` gives the arm's nodes for a scene file. `silence_s` bounds each wait for a message."""

    def __init__(
        self,
        node: Node,
        joint_names: Sequence[str],
        joint_states: str,
        nodes: Callable[[Path], Sequence[NodeSpec]],
        log: IO[str],
        silence_s: float = 15.0,
    ) -> None:
        self._node = node
        self._names = joint_names
        self._nodes = nodes
        self._log = log
        self.silence_s = silence_s
        self._angles: list[Array] = []
        self._images: list[Image] = []
        self._camera_info = CameraInfoListener(node)
        self._joints_stamp = None
        self._since_s = math.inf
        self._age_s: float | None = None
        self._own_servers = 0
        self._client = ActionClient(node, MoveTip, _ACTION)
        self._connect = node.create_client(Trigger, CONNECT)
        self._servers = Heartbeats(node, _ACTION)
        self._joints = node.create_subscription(JointState, joint_states, self._keep_joints, NEWEST)
        self._image_topic = node.resolve_topic_name(IMAGE_TOPIC)
        subscribe_to_images(node, Image, IMAGE_TOPIC, self._keep_image, 2)

    def sample(self, frames: int) -> Sample:
        self._listen(frames)
        wait_until(self._camera_info.has_heard, self.silence_s)
        try:
            lens = self._camera_info.intrinsics(self._images[0])
            depths_m = np.array([depth_from(image) for image in self._images[:frames]])
        except ValueError as error:
            raise PushError(ErrorCode.CAMERA_FAULT, str(error)) from None
        return Sample(depths_m, lens, np.array(self._angles))

    def joint_angles(self) -> Array:
        self._listen(frames=0)
        return np.array(self._angles)

    def _listen(self, frames: int) -> None:
        if not self._own_servers and self._connect.service_is_ready():  # Hand-guiding can cut the robot off.
            answer = ask(self._node, self._connect, Trigger.Request(), _START_UP_S)
            if not answer.success:
                raise PushError(ErrorCode.ARM_FAULT, answer.message)
        time.sleep(_SETTLING_S)
        self._angles, self._images, self._age_s, self._since_s = [], [], None, now_s(self._node)
        try:
            self._await_joints()
            time.sleep(0.0 if frames else _SHORTEST_SAMPLE_S)
            for count in range(frames):
                self._await_image(count)
            self._await_joints()
        finally:
            self._since_s = math.inf
        if self._servers.live_servers() > self._own_servers:
            raise InputError(f"another moveit_arm is running, and holds the arm; end it, and {_LAUNCH}")

    @contextmanager
    def arm(self, scene: Scene) -> Iterator[Mover]:
        with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
            file.write(scene.to_yaml())
            file.flush()
            self._own_servers = 1
            with Supervisor(self._nodes(Path(file.name)), self._node.get_namespace(), self._log) as graph:
                if not wait_until(self._client.server_is_ready, _START_UP_S, graph.check):
                    raise TimeoutError(
                        f"moveit_arm has not started in {_START_UP_S:g} s; see {self._log.name}"
                    )
                clear_fault(self._node)  # It answers once controller and watchdog are ready, or says why not.
                yield partial(self._move, graph.check)

    def _move(self, interrupt: Interrupt, target: Position, via_home: bool) -> None:
        call = Call(self._node, self._client, MoveTip.Goal(target=point_message(target), via_home=via_home))
        try:
            wait_until(call.ended.is_set, _MOTION_S, interrupt)
        finally:
            call.cancel()
            wait_until(call.ended.is_set, self.silence_s, interrupt)
        if call.result is None:
            raise PushError(
                ErrorCode.ARM_FAULT, "moveit_arm has given no result; check that the arm has stopped"
            )
        if call.result.error_code == ErrorCode.UNREACHABLE:
            raise Unplannable(call.result.error_msg)
        if not call.succeeded:
            raise PushError(ErrorCode(call.result.error_code), call.result.error_msg)

    def _await_joints(self) -> None:
        count = len(self._angles)
        if not wait_until(lambda: len(self._angles) > count, self.silence_s):
            raise PushError(
                ErrorCode.ARM_FAULT,
                f"no new angles of {self._names[0]} and the rest have come on {self._joints.topic_name} for "
                f"{self.silence_s:g} s; see that its driver runs (an FR3 needs FCI active), and {_LAUNCH}",
            )

    def _await_image(self, count: int) -> None:
        if wait_until(lambda: len(self._images) > count, self.silence_s):
            return
        problem = f"no image has come on {self._image_topic} for {self.silence_s:g} s; {_LAUNCH}"
        if self._age_s is not None:
            problem = (
                f"the images on {self._image_topic} are stale, the last by {self._age_s:.1f} s; "
                "restart the camera's driver, and synchronise its machine's clock"
            )
        raise PushError(ErrorCode.CAMERA_FAULT, problem)

    def _keep_joints(self, message: JointState) -> None:
        angles = angles_from(message, self._names)
        if angles is not None and message.header.stamp != self._joints_stamp:
            self._joints_stamp = message.header.stamp
            if self._since_s < math.inf:
                self._angles.append(angles)

    def _keep_image(self, image: Image) -> None:
        stamp_s, images = time_from(image.header.stamp), self._images
        if stamp_s > (time_from(images[-1].header.stamp) if images else self._since_s + _LATENCY_S):
            self._age_s = None
            if self._since_s < math.inf:
                images.append(image)
        else:
            self._age_s = now_s(self._node) - stamp_s
