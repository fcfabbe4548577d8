from importlib.resources import files

import pytest

from push_bringup.nodes import SimulatedGraph
from push_core import InputError, Scene

SCENES = sorted(files("push_bringup").joinpath("scenes").iterdir(), key=str)


def names(graph):
    return [node.name for node in graph.nodes()]


@pytest.mark.parametrize("path", SCENES, ids=lambda path: path.name)
def test_the_tracker_runs_where_the_scene_has_a_camera_unless_declined(path):
    assert ("tracker" in names(SimulatedGraph(path))) == (Scene.load(path).camera is not None)
    assert "tracker" not in names(SimulatedGraph(path, use_camera=False))


def test_parameters_for_a_node_that_does_not_run_are_refused():
    with pytest.raises(InputError, match="no node named 'simbridge'"):
        SimulatedGraph(overrides={"simbridge": {"speed": 2}}).nodes()
