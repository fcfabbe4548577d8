"""A person at the rehearsal's cell, who also guides the arm and handles the object."""

import math
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PointStamped
from push_msgs.srv import PlaceObject
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from push_arm.arm import Position
from push_bench.arm.ros.operator import Operator
from push_core import Pose2D
from push_core.processes import tether
from push_core.ros.conversions import planar_message, point_message
from push_core.ros.services import ask
from push_core.waiting import wait_until
from push_sim.physics import Physics
from push_sim.rehearsal.network import ADDRESS, check_isolated, interfaces_up

_PROMPTS = {"press Enter.": "\n", "Ctrl-C stops the arm.": "yes\n"}
_GUIDED_M = 0.002
_ANSWER_S = 30.0


class RehearsalOperator(Operator):
    def __init__(self, node: Node, cell: Path, folder: Path) -> None:
        check_isolated(interfaces_up())
        super().__init__(node, cell, folder, [f"robot_ip:={ADDRESS}"])
        self._hand = node.create_publisher(PointStamped, "rehearsal/guide", 1)

    def calibrate(self, places: Sequence[Position]) -> None:
        """Run `push calibrate`, and guide the ball to the next of `places` before answering each prompt."""
        command = ["push", "calibrate", "--scene", str(self._cell), "--log", str(self._folder / "arm.log")]
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        unwrapped, left = os.environ | {"COLUMNS": "1000"}, list(places)
        with (
            (path := self._folder / "calibrate.log").open("w", buffering=1) as log,
            subprocess.Popen(
                [*tether(signal.SIGINT), *command], env=unwrapped, text=True, **pipes
            ) as process,
        ):
            assert process.stdout
            for line in process.stdout:
                log.write(line)
                for prompt, answer in _PROMPTS.items():
                    if line.strip().endswith(prompt):
                        self._guide(left.pop(0))
                        print(answer, end="", file=process.stdin, flush=True)
        if process.returncode:
            raise ChildProcessError(f"push calibrate has failed; see {path}")

    def place_object(self, pose: Pose2D) -> None:
        self._call(PlaceObject, "sim_bridge/place_object", pose=planar_message(pose))

    def remove_object(self) -> None:
        self._call(Trigger, "sim_bridge/remove_object")

    def set_physics(self, physics: Physics) -> None:
        values = [Parameter(name, value=getattr(physics, name)) for name in ("mass_kg", "table_friction")]
        messages = [value.to_parameter_msg() for value in values]
        answer = self._call(
            SetParametersAtomically, "rehearsal/set_parameters_atomically", parameters=messages
        )
        if not answer.result.successful:
            raise ChildProcessError(f"the rehearsal has refused the box: {answer.result.reason}")

    def _guide(self, place: Position) -> None:
        wait_until(lambda: bool(self._hand.get_subscription_count()), _ANSWER_S)
        self._hand.publish(PointStamped(point=point_message(place)))
        if not wait_until(lambda: math.dist(self.truth.tip, place) < _GUIDED_M, _ANSWER_S):
            raise TimeoutError(f"the ball could not be guided to {place}")

    def _call(self, kind: Any, service: str, **fields: Any) -> Any:
        return ask(self._node, self._node.create_client(kind, service), kind.Request(**fields), _ANSWER_S)
