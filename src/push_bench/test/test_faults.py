"""A sample of `push bench faults`, and faults that need no graph."""

import resource
import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from push_bench.faults import soak, suite
from push_bench.faults.case import Breach, Kind, Moment, run_fault
from push_bench.faults.kinds import KINDS
from push_controller import Event, Phase, PoseGoal
from push_controller.execution.event_fields import event_fields
from push_core import ErrorCode, Pose2D
from push_core.waiting import wait_until
from push_recording.bags.messages import EVENTS, TOPICS, build, decode, encode
from push_recording.bags.storage import Bag
from push_recording.bags.writer import BagWriter

# A busy machine must not look like a fault, so the sample holds none that only a time-out reveals.
PATIENT = dict.fromkeys(
    ["camera_timeout_s", "unseen_timeout_s", "arm_timeout_s", "look_timeout_s", "lease_s"], 40.0
)
SAMPLE = {
    "three frames in four lost": Moment.BEFORE,
    "frames 1 s late": Moment.LOOK,
    "clock set back": Moment.BEFORE,
    "model returns NaN": Moment.BEFORE,
    "push_server restarted": Moment.APPROACH,
}


@pytest.fixture
def graph(namespace, tmp_path):
    """The graph takes a domain of its own, and `namespace` puts the environment back afterwards."""
    from push_bench.faults.ros.graph import running_graph

    with running_graph(tmp_path / "log", None, {"push_server": PATIENT}) as graph:
        yield graph


def test_a_sample_of_faults_passes_and_a_graph_that_misbehaves_does_not(graph):
    kinds = [replace(kind, moments=(SAMPLE[kind.name],)) for kind in KINDS if kind.name in SAMPLE]
    outcomes = [run_fault(graph, kind, number) for number, kind in enumerate(kinds)]
    assert {each.kind: each.breaches for each in outcomes} == {name: {} for name in SAMPLE}

    @contextmanager
    def misbehave(case):
        case.target = case.target._replace(x=case.target.x + 0.01)
        yield
        graph.await_end(graph.send(PoseGoal(case.target)))

    outcome = run_fault(graph, Kind("sabotage", misbehave, (Moment.BEFORE,), ("NO_PROGRESS",)), 0)
    assert outcome.breaches.keys() == {Breach.WRONG_CODE, Breach.FALSE_SUCCESS, Breach.MOTION}
    totals, by_kind, breaches = suite.report_of([*outcomes, outcome]).sections
    assert (totals.rows[0]["faults"], totals.rows[0]["false success"]) == (len(SAMPLE) + 1, 1)
    assert (len(by_kind.rows), len(breaches.rows)) == (len(SAMPLE), 3)


def test_the_soaks_report_names_each_failure_and_samples_the_memory():
    served = [soak.Served(2, "lost" * (number == 7), {"tracker": number}) for number in range(1, 51)]
    totals, memory, failures = soak.report_of(served).sections
    assert totals.rows == [{"goals": 50, "failed": 1, "pushes": 100}]
    assert memory.rows == [{"after goal": number, "tracker": number} for number in range(5, 51, 5)]
    assert failures.rows == [{"goal": 7, "failure": "lost"}]


def test_a_client_gives_up_on_a_silent_server_and_leaves_it_a_cancel(namespace, monkeypatch):
    from push_msgs.action import PushToPose

    from push_core.ros.actions import JobServer
    from push_tools.ros import client

    stopped = threading.Event()

    def fall_silent(job):
        job.on_stop = stopped.set
        monkeypatch.setattr(client.Deadline, "has_passed", lambda self: True)
        for timer in node.timers:
            timer.cancel()
        stopped.wait(60)
        return PushToPose.Result(error_code=int(ErrorCode.CANCELED))

    with client.spinning_node(namespace) as node:
        server = JobServer(node, PushToPose, "push_to_pose", fall_silent)
        with pytest.raises(TimeoutError, match="has been silent"):
            client.GoalClient(node).send(PoseGoal(Pose2D(0.1, 0.0, 0.0)), None, print, 60)
        monkeypatch.undo()
        assert stopped.wait(60)
        assert wait_until(server.wind_down, 60)


@contextmanager
def disk_of(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("size", np.random.default_rng(0).integers(4000, 20000, 5).tolist())
def test_a_full_disk_keeps_every_goal_that_was_written_and_says_so(tmp_path, size):
    def end_goal(number):
        fields = event_fields(Event(Phase.DONE, pushes=number), build)
        bag.write(EVENTS, 1.0 + number, encode(build(TOPICS[EVENTS], **fields)))

    bag = BagWriter(tmp_path)
    with disk_of(size), pytest.raises(OSError, match="has stopped: File too large"):
        list(map(end_goal, range(1000)))
    for with_room_again in (lambda: end_goal(0), bag.close):
        with pytest.raises(OSError, match=f"with {bag.results} finished goals"):
            with_room_again()
    kept = [decode(TOPICS[EVENTS], data).pushes for _, _, data in Bag(tmp_path).messages([EVENTS])]
    assert kept[: bag.results] == list(range(bag.results)) != []
