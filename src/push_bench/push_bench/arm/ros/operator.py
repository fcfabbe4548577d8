"""A person at a simulated cell that `real.launch.py` drives, who types commands and times goals."""

import itertools
import json
import math
import os
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from push_msgs.msg import ArmStatus, PushEvent
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from push_arm.topics import COMMANDED_TRAJECTORY
from push_controller.execution.loop import Phase
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_core import ErrorCode, InputError, Pose2D
from push_core.pose import pose_errors
from push_core.processes import Child, tether
from push_core.ros.conversions import time_from
from push_core.ros.node import LATCHED
from push_core.waiting import wait_until
from push_sim.ros.truth import TruthListener

_READY = "The cell is ready"
_NEEDLESS_CHECK = "real-time kernel"
_START_S = 240.0
_EXIT_S = 30.0


class Operator:
    """`node` is in the simulator's namespace, and the graph in none. Logs go to `folder`.

    `cell` is the scene file that is launched, and `arguments` are those that every launch needs.
    """

    def __init__(self, node: Node, cell: Path, folder: Path, arguments: Sequence[str]) -> None:
        self.truth = TruthListener(node)
        self._node = node
        self._cell = cell
        self._folder = folder
        self._arguments = [f"scene:={cell}", "camera:=topics", "launch_rviz:=false", *arguments]
        self._events: list[PushEvent] = []
        self._arm = ArmStatus()
        self._moves: list[tuple[float, float]] = []
        node.create_subscription(JointTrajectory, f"/{COMMANDED_TRAJECTORY}", self._note_move, 10)
        node.create_subscription(PushEvent, "/push_events", lambda event: self._events.append(event), 100)
        node.create_subscription(ArmStatus, "/arm_status", lambda now: setattr(self, "_arm", now), LATCHED)

    @contextmanager
    def launched(self, name: str, *arguments: str) -> Iterator[None]:
        """`real.launch.py`, from its line that the cell is ready until Ctrl-C."""
        path = self._folder / f"launch-{name}.log"
        with launch("real.launch.py", [*self._arguments, *arguments], path) as process:
            wait_until(lambda: process.has_exited() or _READY in path.read_text(), _START_S)
            if _READY not in path.read_text():
                raise ChildProcessError(f"real.launch.py has not become ready; see {path}")
            self._launch = psutil.Process(process.pid)
            yield

    def pid_of(self, node: str) -> int:
        """The process of one of the nodes that the running launch has started."""
        (process,) = (each for each in self._launch.children() if f"/{node} " in " ".join(each.cmdline()))
        return process.pid

    def run(self, command: str, *arguments: str, must_succeed: bool = True) -> str:
        """What a `push` command prints as its result."""
        done = subprocess.run(
            [*tether(signal.SIGINT), "push", command, *arguments], capture_output=True, text=True
        )
        with (self._folder / "commands.log").open("a") as log:
            print("$ push", command, *arguments, f"\n{done.stderr}{done.stdout}", file=log)
        if done.returncode and (must_succeed or not done.stdout):
            raise ChildProcessError(f"push {command} has failed: {done.stderr.strip()}")
        return done.stdout

    def ask(self, command: str, *arguments: str) -> Any:
        """A `push` command's JSON, which it also prints when its answer is no."""
        return json.loads(self.run(command, "--json", *arguments, must_succeed=False))

    def check_and_park(self) -> None:
        for check in self.ask("check")["checks"]:
            if check["status"] == "failed" and check["name"] != _NEEDLESS_CHECK:
                raise InputError(f"push check fails on {check['name']}: {check['message']}")
        self.run("home")

    def attempt(self, target: Pose2D) -> dict[str, Any]:
        """Send a goal, and score it by the simulator's truth."""
        self._events, arm_before, started_s = [], self._arm, time.monotonic()
        result = self.ask("send", "--", *map(str, target))
        seconds = time.monotonic() - started_s
        distance_m, angle_rad = pose_errors(self.truth.pose_now(), target)
        outcome = f"{ErrorCode(result['error_code']).name} {result['error_msg']}"
        if not result["error_code"]:
            is_within = distance_m <= POSITION_TOLERANCE_M and angle_rad <= YAW_TOLERANCE_RAD
            outcome = "reached" if is_within else "false success"
        return {
            "outcome": outcome,
            "pushes": result["pushes"],
            "true error (mm)": 1000 * float(distance_m),
            "true error (deg)": math.degrees(angle_rad),
            "seconds of push send": seconds,
            **self._breakdown(arm_before),
        }

    def _breakdown(self, arm_before: ArmStatus) -> dict[str, float]:
        """Where a goal's seconds went. `waits` is the rest of its pushes, such as messages and settling."""
        spent_s: dict[str, Any] = Counter()
        for event, following in itertools.pairwise(self._events):
            begun_s, ended_s = time_from(event.header.stamp), time_from(following.header.stamp)
            motion_s = sum(duration_s for sent_s, duration_s in self._moves if begun_s <= sent_s < ended_s)
            spent_s[event.phase] += ended_s - begun_s - motion_s
            spent_s["motion"] += motion_s
        checks_s = self._arm.planning_time - arm_before.planning_time
        return {
            "from goal to result": sum(spent_s.values()),
            "motion": spent_s["motion"],
            "looking": spent_s[Phase.OBSERVING],
            "planning": spent_s[Phase.PLANNING],
            "arm's checks": checks_s,
            "waits": spent_s[Phase.PUSHING] - checks_s,
        }

    def _note_move(self, command: JointTrajectory) -> None:
        self._moves.append((time_from(command.header.stamp), time_from(command.points[-1].time_from_start)))


@contextmanager
def launch(file: str, arguments: Sequence[str], log_path: Path) -> Iterator[Child]:
    """One of our launch files, until Ctrl-C."""
    with log_path.open("w") as log:
        command = ["ros2", "launch", "push_bringup", file, *arguments]
        process = Child(command, signal.SIGINT, log, os.environ | {"PYTHONUNBUFFERED": "1"})
        try:
            yield process
        finally:
            process.stop(_EXIT_S)
