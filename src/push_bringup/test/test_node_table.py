import pytest

from push_bringup.nodes import SCENES, SimulatedGraph
from push_bringup.params_file import read_overrides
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


def test_the_recorder_starts_before_the_server_and_so_stops_after_it(tmp_path):
    assert names(SimulatedGraph(record=tmp_path / "bag"))[-2:] == ["recorder", "push_server"]
