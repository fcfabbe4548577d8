"""A sample of `push bench faults`, and faults that need no graph."""

import resource
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from push_bench.faults import soak, suite
from push_bench.faults.case import Breach, Kind, Onset, run_fault
from push_bench.faults.kinds import KINDS
from push_bringup.graphs.simulated import PATIENT_SERVER, SimulatedGraph
from push_controller import Event, Phase, PoseGoal
from push_controller.execution.event_fields import event_fields
from push_recording.bags.messages import EVENTS, TOPICS, build, decode, encode
from push_recording.bags.storage import Bag
from push_recording.bags.writer import BagWriter

# A busy machine must not look like a fault, so the sample holds none that only a time-out reveals.
SAMPLE = {
    "three frames in four lost": Onset.BEFORE,
    "frames 1 s late": Onset.LOOK,
    "clock set back": Onset.BEFORE,
    "model returns NaN": Onset.BEFORE,
    "push_server restarted": Onset.APPROACH,
}


@pytest.fixture
def graph(namespace, tmp_path):
    """The graph takes a domain of its own, and `namespace` puts the environment back afterwards."""
    from push_bench.faults.ros.graph import running_graph

    # The bounds on stopping are in simulated time, of which little passes while a busy machine reacts.
    with running_graph(
        tmp_path / "log", SimulatedGraph(speed=0.05, overrides={"push_server": PATIENT_SERVER})
    ) as graph:
        yield graph


def test_a_sample_of_faults_passes_and_a_graph_that_misbehaves_does_not(graph):
    kinds = [replace(kind, moments=(SAMPLE[kind.name],)) for kind in KINDS if kind.name in SAMPLE]
    outcomes = [run_fault(graph, kind, number) for number, kind in enumerate(kinds)]
    assert {each.kind: each.breaches for each in outcomes} == {name: {} for name in SAMPLE}
    assert "not finite" in {each.kind: each.message for each in outcomes}["model returns NaN"]

    @contextmanager
    def misbehave(case):
        case.target = case.target._replace(x=case.target.x + 0.01)
        yield
        graph.await_end(graph.send(PoseGoal(case.target)))

    outcome = run_fault(graph, Kind("sabotage", misbehave, (Onset.BEFORE,), ("NO_PROGRESS",)), 0)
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
