"""Several objects in the simulator: the loop, the command and the file of goals."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

from push_controller import Arranger, Phase, PoseGoal, run_arrangement
from push_controller.execution.loop import Reason
from push_core import ErrorCode, Estimate, InputError, Pose2D, PushError, Scene
from push_sim.cell import SimulatedCell
from push_sim.world import World
from push_tools.commands.run import run
from push_tools.goals_file import read_goals

SCENE = """
table: {size: [0.9, 0.6]}
pusher: {radius: 0.0125}
objects:
  lid: {disc: 0.04, height: 0.02, pose: [0.1, 0, 0]}
  box: {box: [0.08, 0.06], height: 0.04, pose: [-0.1, 0, 0]}
"""


def test_a_push_stops_when_another_object_is_put_in_its_way_and_that_one_goes_back():
    scene, events = Scene.parse(SCENE), []
    with World(scene) as world:
        cell, arranger = SimulatedCell(world), Arranger(scene, {"box": PoseGoal((-0.1, 0.2, 0))})

        def hand():
            if world.object_pose("box").y > 0.01:
                world.on_step.remove(hand)
                world.place_object(Pose2D(-0.1, 0.13, 0), "lid")

        world.on_step.append(hand)
        done = run_arrangement(arranger, cell.observers, cell.executor, events.append)
        poses = world.object_poses()
    assert done.reached
    assert done is events[-1]
    assert Reason.WITHDRAWN in {each.reason for each in events}
    assert {each.moving for each in events if each.phase is Phase.PUSHING} == {"box", "lid"}
    assert math.dist(poses["box"][:2], (-0.1, 0.2)) <= 0.003
    assert math.dist(poses["lid"][:2], (0.1, 0)) <= 0.003


@pytest.mark.parametrize("helps", [True, False])
def test_the_view_is_cleared_once_if_the_arm_hides_too_much_to_confirm_a_goal(helps):
    scene, cleared = Scene.parse(SCENE), []
    with World(scene) as world:
        cell, arranger = SimulatedCell(world), Arranger(scene, {"box": PoseGoal((-0.07, 0, 0))})

        def observe(after_s):
            pose = world.object_pose("box")
            is_hidden = math.dist(pose[:2], (-0.07, 0)) < 0.003 and not (helps and cleared)
            return Estimate(pose, np.diag([0.0012**2, 0.0012**2, 0]) * is_hidden)

        observers = {**cell.observers, "box": SimpleNamespace(observe=observe)}
        done = run_arrangement(arranger, observers, cell.executor, clear_view=lambda: not cleared.append(1))
    assert (done.reached, len(cleared)) == (helps, 1)
    assert helps or "finer than the sensor can confirm" in done.error_msg


@pytest.mark.parametrize(
    ("case", "clearings"), [("helps", 1), ("in vain", 1), ("no way", 1), ("no push yet", 0), ("confirmed", 0)]
)
def test_the_view_is_cleared_if_the_arm_hides_the_object_within_a_move(case, clearings):
    helps, confirm = case == "helps", (lambda show: None) if case == "confirmed" else None
    scene, cleared, events = Scene.parse(SCENE), [], []
    with World(scene) as world:
        cell, arranger = SimulatedCell(world), Arranger(scene, {"box": PoseGoal((-0.1, 0.12, 0.5))})

        def observe(after_s):
            if events and events[-1].pushes >= (case != "no push yet") and not (helps and cleared):
                raise PushError(ErrorCode.OBJECT_LOST, "the object is not in view")
            return cell.observers["box"].observe(after_s)

        def park():
            cleared.append(1)
            return case != "no way" and cell.clear_view()

        observers = {**cell.observers, "box": SimpleNamespace(observe=observe)}
        done = run_arrangement(arranger, observers, cell.executor, events.append, confirm, clear_view=park)
        assert (math.dist(world.object_pose("box")[:2], (-0.1, 0.12)) <= 0.003) == helps
    assert (done.error_code, len(cleared)) == (ErrorCode.NONE if helps else ErrorCode.OBJECT_LOST, clearings)


def test_an_object_that_is_knocked_while_the_last_look_waits_for_another_is_put_back():
    scene, knocks = Scene.parse(SCENE), []
    with World(scene) as world:
        cell, home = SimulatedCell(world), world.object_pose("lid")

        def observe(after_s):
            if not knocks:
                knocks.append(world.place_object(home._replace(y=0.02), "lid"))
            return cell.observers["box"].observe(after_s)

        goals = {name: PoseGoal(pose) for name, pose in world.object_poses().items()}
        observers = {**cell.observers, "box": SimpleNamespace(observe=observe)}
        assert run_arrangement(Arranger(scene, goals), observers, cell.executor).reached
        assert math.dist(world.object_pose("lid")[:2], home[:2]) <= 0.003


def test_push_run_arranges_as_a_file_says(tmp_path, capsys):
    (tmp_path / "scene.yaml").write_text(SCENE)
    (tmp_path / "goals.yaml").write_text("goals: {lid: [0.15, 0, 0], box: {pose: [-0.05, 0, 0]}}")
    run(scene_file=tmp_path / "scene.yaml", goals=tmp_path / "goals.yaml", as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert [(each["name"], each["placed"]) for each in result["objects"]] == [("lid", True), ("box", True)]
    assert [each["x"] for each in result["true_poses"].values()] == pytest.approx([0.15, -0.05], abs=0.003)


def test_a_goals_own_keys_beat_the_commands_options(tmp_path):
    (path := tmp_path / "goals.yaml").write_text(
        "goals:\n  a: [0, 0, 0]\n  b: {pose: [0.2, 0, 0], position_tolerance: 1e-2, ignore_yaw: no}\n"
        "interchangeable: [a, b]"
    )
    goals, groups = read_goals(path, 0.005, 0.1, True, False)
    assert goals == {"a": PoseGoal((0, 0, 0), 0.005, 0.1, True), "b": PoseGoal((0.2, 0, 0), 0.01, 0.1)}
    assert groups == (("a", "b"),)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: [0, 0, 0]", "goals is missing"),
        ("goals: {a: [0, 0, 90]}", "use radians"),
        ("goals: {a: [150, 0, 0]}", "use metres"),
        ("goals: {a: [0, 0]}", "expected 3 numbers"),
        ("goals: {a: [0, 0, 0], a: [1, 0, 0]}", "given twice"),
        ("goals: {no: [0, 0, 0]}", "put it in quotes"),
    ],
)
def test_a_bad_file_of_goals_is_refused_with_its_cause(tmp_path, text, words):
    (path := tmp_path / "goals.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_goals(path, 0.003, 0.1, False, False)
