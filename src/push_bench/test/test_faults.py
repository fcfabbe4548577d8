"""A sample of `push bench faults`, and faults that need no graph."""

import resource
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from push_bench.faults import soak, suite
from push_bench.faults.case import Breach, Kind, Onset, run_fault
from push_bench.faults.kinds import KINDS
from push_bench.faults.poses import Setup
from push_bench.faults.servo import ServoCell
from push_bringup.graphs.simulated import PATIENT_SERVER, SimulatedGraph
from push_controller import Event, Phase, PoseGoal
from push_controller.execution.event_fields import event_fields
from push_recording.bags.messages import EVENTS, TOPICS, build, decode, encode
from push_recording.bags.storage import Bag
from push_recording.bags.writer import BagWriter
from push_sim.world import World

# A busy machine must not look like a fault, so the sample holds none that only a time-out reveals.
SAMPLE = {
    "camera: clock set back": Onset.BEFORE,
    "camera: model returns NaN": Onset.BEFORE,
    "camera: push_server restarted": Onset.APPROACH,
}


@pytest.fixture
def graph(namespace, tmp_path):
    """The graph takes a domain of its own, and `namespace` puts the environment back afterwards."""
    from push_bench.faults.ros.graph import running_graph

    # The bounds on stopping are in simulated time, of which little passes while a busy machine reacts.
    table = SimulatedGraph(speed=0.05, overrides={"push_server": PATIENT_SERVER})
    with running_graph(tmp_path / "log", Setup.CAMERA.scene, table) as graph:
        yield graph


def test_a_sample_of_faults_on_a_graph_passes(graph):
    kinds = [replace(kind, moments=(SAMPLE[kind.name],), turn_rad=0) for kind in KINDS if kind.name in SAMPLE]
    outcomes = {kind.name: run_fault(graph, kind, number) for number, kind in enumerate(kinds)}
    assert {name: each.breaches for name, each in outcomes.items()} == {name: {} for name in SAMPLE}
    assert "not finite" in outcomes["camera: model returns NaN"].message


def test_every_fault_in_a_steered_stroke_passes_and_a_cell_that_misbehaves_does_not(tmp_path):
    bench = suite.Bench(tmp_path / "log", SimulatedGraph())
    outcomes = [bench.run(number) for number, kind in enumerate(KINDS) if kind.setup is Setup.POLICY]
    assert {each.kind: each.breaches for each in outcomes if each.breaches} == {}

    @contextmanager
    def misbehave(case):
        case.targets["object"] = target = case.targets["object"]._replace(x=case.targets["object"].x + 0.01)
        yield
        case.cell.await_end(case.cell.send({"object": PoseGoal(target)}))

    with World(Setup.POLICY.scene) as world:
        sabotage = Kind("sabotage", misbehave, (Onset.BEFORE,), ("NO_PROGRESS",))
        outcome = run_fault(ServoCell(world, 0), sabotage, 0)
    assert outcome.breaches.keys() == {Breach.WRONG_CODE, Breach.FALSE_SUCCESS, Breach.MOTION}
    totals, by_kind, breaches = suite.report_of([*outcomes, outcome]).sections
    assert (totals.rows[0]["faults"], totals.rows[0]["false success"]) == (len(outcomes) + 1, 1)
    assert (len(by_kind.rows), len(breaches.rows)) == (len(outcomes), 3)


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
