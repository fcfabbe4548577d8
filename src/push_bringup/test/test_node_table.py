import pytest

from push_bringup.graphs.nodes import SCENES, NodeSpec
from push_bringup.graphs.params_file import ParamsFile
from push_bringup.graphs.simulated import SimulatedGraph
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


PARAMETERS = """
/**/tracker: {ros__parameters: {home: &home [0, -0.5], seed: 2}}
/**: {ros__parameters: {seed: 1, gain: 0.001}}
/sim_bridge: {ros__parameters: {home: *home}}
recorder: {ros__parameters: {bag: 2026-05-03}}
left: {recorder: {ros__parameters: {all_frames: true}}}
/right/recorder: {ros__parameters: {all_frames: false}}
watchdog: {ros__parameters: }
"""


def given_by_ros(name, *arguments):
    import rclpy

    rclpy.init(args=[name, *arguments], context=(context := rclpy.Context()))
    node = rclpy.create_node(name, context=context, automatically_declare_parameters_from_overrides=True)
    given = {key: each.value for key, each in node.get_parameters_by_prefix("").items()}
    node.destroy_node()
    context.shutdown()
    return {key: value for key, value in given.items() if key in PARAMETERS}


@pytest.mark.usefixtures("namespace")
@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("tracker", {"home": [0.0, -0.5], "seed": 2}),
        ("sim_bridge", {"home": [0.0, -0.5]}),
        ("recorder", {"bag": "2026-05-03", "all_frames": True}),
        ("watchdog", {}),
    ],
)
def test_ros_reads_every_way_of_naming_a_node_and_our_own_matching_agrees(tmp_path, name, own):
    (path := tmp_path / "parameters.yaml").write_text(PARAMETERS, encoding="utf-16")
    given = ParamsFile.load(path)
    path.write_text(given.to_yaml())
    launched = NodeSpec("", name, {"seed": 0}).ros_arguments("left")
    expected = {"seed": 1, "gain": 0.001, **own}
    assert given_by_ros(name, *launched, "--params-file", str(path)) == expected
    supervised = NodeSpec("", name, given.parameters_of(name, "left")).ros_arguments("left")
    assert given_by_ros(name, *supervised) == expected


@pytest.mark.usefixtures("namespace")
def test_a_list_may_mix_integers_and_floats():
    words = NodeSpec("", "moveit_arm", {"home": [0, -0.5]}).ros_arguments("")
    assert given_by_ros("moveit_arm", *words) == {"home": [0.0, -0.5]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sim_bridge: {speed: 2}", r"sim_bridge\.speed should stand under"),
        ("/tracker: {ros__parameters: }\n/**/tracker: {ros__parameters: }", "tracker is given twice"),
        ("/**/traker: {ros__parameters: {reliable: true}}", "did you mean tracker"),
    ],
)
def test_a_parameters_file_that_would_not_reach_its_node_is_refused(tmp_path, text, message):
    (tmp_path / "parameters.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"parameters\.yaml: .*{message}"):
        ParamsFile.load(tmp_path / "parameters.yaml", ["tracker"])


@pytest.mark.usefixtures("namespace")
def test_a_node_passes_over_shared_parameters_that_it_lacks_but_no_others():
    from push_core.ros.node import SceneParameters

    given = {"scene": "a.yaml", "seed": 1, "gains.p": 2, "shared_parameters": "scene,seed,gains"}
    assert SceneParameters(**given) == SceneParameters(scene="a.yaml")
    with pytest.raises(ValueError, match="sceen"):
        SceneParameters(**given, sceen="b.yaml")


def test_the_recorder_starts_before_the_server_and_so_stops_after_it(tmp_path):
    assert names(SimulatedGraph(record=tmp_path / "bag"))[-2:] == ["recorder", "push_server"]
