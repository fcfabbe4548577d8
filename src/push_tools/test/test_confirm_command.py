"""`push send` and `push confirm` against a graph in which each push waits."""

import json
import subprocess
import sys

from push_bringup.graphs.simulated import PATIENT_SERVER, SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode
from push_recording.bags.reader import read_recording

PUSH = [sys.executable, "-c", "from push_tools.cli import main; main()"]
DEADLINE_S = 180


def test_a_push_waits_for_a_yes_or_for_push_confirm_and_a_no_cancels(namespace, tmp_path):
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.client import GoalClient

    patient = {**PATIENT_SERVER, "confirm": True}
    graph = SimulatedGraph(
        model="limit-surface",
        speed=0,
        use_camera=False,
        record=tmp_path / "bag",
        overrides={"push_server": patient},
    )
    send = [*PUSH, "send", "0.2", "0.05", "3", "--namespace", namespace, "--json"]
    confirm = [*PUSH, "confirm", "--namespace", namespace]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with Supervisor(graph.nodes(), namespace) as nodes:
        with spinning_node(namespace) as node:
            GoalClient(node, nodes.check).await_graph()
        with subprocess.Popen(send, **pipes) as sender:
            try:
                questions = (line for line in sender.stderr if "[y/N]" in line)
                assert next(questions).startswith("Push 1 is shown")
                print("y", file=sender.stdin, flush=True)
                assert next(questions).startswith("Push 2 is shown")
                subprocess.run(confirm, check=True, timeout=DEADLINE_S)
                assert next(questions).startswith("Push 3 is shown")
                result = json.loads(sender.communicate("\n", timeout=DEADLINE_S)[0])
            finally:
                sender.kill()
        assert (result["error_code"], result["pushes"]) == (ErrorCode.CANCELED, 2)
        assert "nobody confirmed" not in result["error_msg"]
        idle = subprocess.run(confirm, capture_output=True, text=True, timeout=DEADLINE_S)
        assert (idle.returncode, "no push is waiting" in idle.stderr) == (1, True)
    (goal,) = read_recording(tmp_path / "bag").goals
    assert (goal.is_whole, goal.pushes, goal.abandoned_pushes["refused"]) == (True, 2, 0)
