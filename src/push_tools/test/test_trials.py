"""`push trials`: its protocol, its resuming, and a series on a graph that is recorded and replayed."""

import json
import math
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from push_bringup.graphs.nodes import NodeSpec
from push_bringup.graphs.simulated import PATIENT_SERVER, SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_controller import Event, Phase
from push_controller.execution.results import result_fields
from push_core import ErrorCode, Estimate, InputError, Pose2D, PushError, Scene
from push_core.pose import pose_errors
from push_core.waiting import wait_until
from push_recording.bags.reader import read_recording
from push_tools.commands.app import app
from push_tools.trials import command as trials_command
from push_tools.trials.protocol import listed_trials, paper_trials
from push_tools.trials.results import figure_15, table_4
from push_tools.trials.runner import run_series
from push_tools.trials.series import Series, claimed

PUSH = [sys.executable, "-c", "from push_tools.cli import main; main()"]
DEADLINE_S = 180
ORIGIN = Pose2D(0.0, 0.0, 0.0)
SCENE = Scene.example()


def new_series(count):
    trials = paper_trials(SCENE, ORIGIN, count, 0)
    return Series(options={}, scene="", tolerances=(0.003, 0.03), max_pushes=9, trials=trials)


class Graph:
    """Reaches each goal in two pushes, unless `codes` has another end for the goal with that index."""

    def __init__(self, codes):
        self.codes, self.sent = codes, []

    def send(self, goal, max_pushes, label, on_event):
        code = self.codes.get(len(self.sent), ErrorCode.NONE)
        self.sent.append((label, goal.target, code))
        for pushes, errors in enumerate([(0.1, 1.0), (0.009, math.radians(7))]):
            on_event(Event(Phase.PLANNING, pushes, Estimate(ORIGIN), *errors))
        return Event(Phase.DONE, 2, Estimate(goal.target), 0.001, 0.0, error_code=code)


def test_the_protocol_is_the_papers():
    trials = paper_trials(SCENE, ORIGIN, 320, 0)
    ranges = {
        "short": (150, 0.09, 0.15, 0, 60),
        "long": (150, 0.15, 0.2, 60, 90),
        "random": (20, 0.09, 0.2, 0, 90),
    }
    for category, (count, near_m, far_m, least_deg, most_deg) in ranges.items():
        chosen = [trial for trial in trials if trial.category == category]
        distances_m, angles_rad = pose_errors([t.start for t in chosen], [t.target for t in chosen])
        assert len(chosen) == count
        assert near_m <= distances_m.min() < distances_m.max() <= far_m
        assert least_deg <= math.degrees(angles_rad.min()) < math.degrees(angles_rad.max()) <= most_deg
        assert {trial.start == ORIGIN for trial in chosen} == {category != "random"}


def test_a_list_is_checked_before_anything_moves(tmp_path):
    file = tmp_path / "list.csv"
    file.write_text("x,y,yaw,category,start_x,start_y,start_yaw\n0.1,0,0,,,,\n0,0.1,1,mine,0.05,0,0\n")
    first, second = listed_trials(file, SCENE, ORIGIN)
    assert (first.category, first.start, second.category, second.start.x) == ("listed", ORIGIN, "mine", 0.05)
    file.write_text("x,y,yaw\n0.1,0,0\n0.9,0,0\n")
    with pytest.raises(InputError, match=r"line 3.*over the edge"):
        listed_trials(file, SCENE, ORIGIN)


def test_a_series_stops_at_each_fault_and_resumes_with_no_trial_lost_or_repeated(tmp_path):
    new_series(60).save(tmp_path)
    stops = {
        7: ErrorCode.ARM_FAULT,
        31: ErrorCode.CANCELED,
        50: ErrorCode.NO_PROGRESS,
    }  # The last is a return.
    graph = Graph({3: ErrorCode.PUSH_LIMIT, **stops})
    for index, code in stops.items():
        with pytest.raises(PushError, match=code.name):
            run_series(Series.load(tmp_path), tmp_path, graph.send)
        assert len(graph.sent) == index + 1
    run_series(Series.load(tmp_path), tmp_path, graph.send)

    series = Series.load(tmp_path)
    counted = [
        target for label, target, code in graph.sent if label != "return" and code not in stops.values()
    ]
    assert counted == [trial.target for trial in series.trials]
    assert [len(trial.interruptions) for trial in series.trials if trial.interruptions] == [1, 1]
    assert sum(row["reached"]["successes"] for row in table_4(series)) == 59
    short = table_4(series)[0]
    assert (short["within_5_deg"]["rate"], short["within_10_deg"]["rate"]) == (0, 1)
    assert figure_15(series)[0] == {"category": "short", "5 cm": 1, "2 cm": 1, "1 cm": 1, "goal": 2}


@pytest.fixture
def command(monkeypatch, tmp_path):
    """`push trials` on a graph that faults in every second trial. Gives the namespace that it went to."""
    namespaces = []

    def work(series, begin, out, namespace, wait_s):
        namespaces.append(namespace)
        run_series(series or begin(SCENE), out, Graph({3: ErrorCode.ARM_FAULT}).send)

    def invoke(*arguments):
        CliRunner().invoke(app, ["trials", "--out", str(tmp_path), *arguments], catch_exceptions=False)
        return namespaces[-1]

    monkeypatch.setattr(trials_command, "_work", work)
    monkeypatch.setattr(trials_command, "_report", lambda *_: None)
    return invoke


def test_a_series_resumes_only_on_the_graph_where_it_began(command, tmp_path):
    assert command("--count", "5", "--namespace", "sim") == command() == "sim"
    with pytest.raises(InputError, match="begun with --namespace 'sim'"):
        command("--namespace", "robot")
    series = Series.load(tmp_path)
    series.check_cell(SCENE.replace(camera=None), tmp_path)
    base = {"position": [0.0, 0.48, 0.0], "orientation": [0.0, 0.0, -0.707, 0.707]}
    robot = {"model": "fr3", "base": base, "stick": {"mount": "flange", "length": 0.15, "mass": 0.05}}
    with pytest.raises(InputError, match="begun with no robot"):
        series.check_cell(SCENE.replace(robot=robot), tmp_path)


def test_a_list_is_run_as_it_reads_or_not_at_all(command, tmp_path):
    file = tmp_path / "list.csv"
    file.write_text("x,y,yaw,category\n0.1,0,0,return\n")
    with pytest.raises(InputError, match="category return is kept"):
        command("--list", str(file))
    file.write_text("x,y,yaw\n" + "0.1,0,0\n" * 4)
    with pytest.raises(InputError, match="either --count or --list"):
        command("--list", str(file), "--count", "1")
    command("--list", str(file), "--start", "0.01", "0", "4")
    command("--list", str(file))
    file.write_text("x,y,yaw\n" + "-0.1,0,0\n" * 4)
    with pytest.raises(InputError, match="has changed"):
        command("--list", str(file))
    assert Series.load(tmp_path).done == 2


def test_one_process_at_a_time_works_on_a_series(tmp_path):
    with claimed(tmp_path), pytest.raises(InputError, match="another"), claimed(tmp_path):
        pass


def test_a_series_on_a_graph_survives_ctrl_c_and_is_recorded_and_replayed(namespace, tmp_path):
    settings = {"model": "limit-surface", "speed": 0, "use_camera": False, "record": tmp_path / "graph"}
    nodes = SimulatedGraph(**settings, overrides={"push_server": PATIENT_SERVER}).nodes()
    command = [*PUSH, "trials", "--namespace", namespace, "--out", tmp_path / "series", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.client import GoalClient

    with Supervisor(nodes, namespace) as graph:
        with spinning_node(namespace) as node:
            GoalClient(node, graph.check).await_graph()
            assert wait_until(lambda: node.count_subscribers("push_events"), DEADLINE_S, graph.check)
        with subprocess.Popen([*command, "--count", "3", "--wait", str(DEADLINE_S)], **pipes) as first:
            next(line for line in first.stderr if line.startswith("Trial 1"))
            first.send_signal(signal.SIGINT)
            assert "Resume" in first.communicate(timeout=DEADLINE_S)[1]
        second = subprocess.run([*command, "--wait", str(DEADLINE_S)], timeout=DEADLINE_S, **pipes)
    assert (first.returncode, second.returncode) == (1, 0), second.stderr

    trials = json.loads(second.stdout)["trials"]
    own, seen = read_recording(tmp_path / "series"), read_recording(tmp_path / "graph")
    assert all("stood still" in each for each in own.flaws + seen.flaws)  # As on a busy machine.
    assert [(goal.id, goal.steps) for goal in own.goals] == [(goal.id, goal.steps) for goal in seen.goals]
    results = [result_fields(goal.result) for goal in own.goals if goal.reached and goal.label != "return"]
    assert [(each["pushes"], each["position_error"]) for each in results] == [
        (trial["pushes"], trial["position_error"]) for trial in trials
    ]
    assert [trial["trial"] for trial in trials] == [1, 2, 3]

    from push_msgs.msg import PushEvent

    playing = {"bag": str(tmp_path / "graph"), "rate": 20.0, "await_viewer": True}
    with (
        Supervisor([NodeSpec("push_recording", "player", playing)], f"{namespace}/replay") as player,
        spinning_node(f"{namespace}/replay") as node,
    ):
        from visualization_msgs.msg import MarkerArray

        events, drawn = [], []
        node.create_subscription(PushEvent, "push_events", events.append, 1000)
        node.create_subscription(MarkerArray, "markers", drawn.append, 10)
        count = len(seen.goals)
        assert wait_until(lambda: sum(e.phase == "done" for e in events) == count, DEADLINE_S, player.check)
        assert any(marker.ns == "table" for array in drawn for marker in array.markers)
        where = ("player", node.get_namespace())
        topics = dict(node.get_publisher_names_and_types_by_node(*where))
        outside = {topic for topic in topics if not topic.startswith(f"{where[1]}/")}
        assert outside <= {"/clock", "/diagnostics", "/parameter_events", "/rosout"}
        assert node.get_client_names_and_types_by_node(*where) == []
