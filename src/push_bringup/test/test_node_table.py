import pytest

from push_bringup.graphs.nodes import SCENES, SimulatedGraph
from push_bringup.graphs.params_file import read_overrides
from push_core import InputError, Scene


def names(graph):
    return [node.name for node in graph.nodes()]


@pytest.mark.parametrize("path", sorted(SCENES.iterdir()), ids=lambda path: path.name)
def test_the_tracker_runs_where_the_scene_has_a_camera_unless_declined(path):
    assert ("tracker" in names(SimulatedGraph(path))) == (Scene.load(path).camera is not None)
    assert "tracker" not in names(SimulatedGraph(path, use_camera=False))


def test_parameters_for_a_node_that_does_not_run_are_refused():
    with pytest.raises(InputError, match="no node named 'simbridge'"):
        SimulatedGraph(overrides={"simbridge": {"speed": 2}}).nodes()


def test_a_parameters_file_reaches_its_node_and_a_misplaced_key_is_named(tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text("/**/sim_bridge: {ros__parameters: {speed: 2}}")
    bridge = SimulatedGraph(overrides=read_overrides(file)).nodes()[1]
    assert "speed:=2" in bridge.command("")
    file.write_text("sim_bridge: {speed: 2}")
    with pytest.raises(InputError, match=r"sim_bridge\.speed: unknown key"):
        read_overrides(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("/**: {ros__parameters: {seed: 1}}", "is not one node"),
        ("/tracker: {ros__parameters: }\n/**/tracker: {ros__parameters: }", "tracker is given twice"),
        ("recorder: {ros__parameters: {bag: 2026-05-03}}", "bag: expected .* text in quotes"),
    ],
)
def test_a_parameters_file_that_cannot_be_passed_on_whole_is_refused(tmp_path, text, message):
    (tmp_path / "parameters.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"parameters\.yaml: .*{message}"):
        read_overrides(tmp_path / "parameters.yaml")


def test_the_recorder_starts_before_the_server_and_so_stops_after_it(tmp_path):
    assert names(SimulatedGraph(record=tmp_path / "bag"))[-2:] == ["recorder", "push_server"]
