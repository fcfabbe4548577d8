"""The example of docs/arm.md, and arms' files that are wrong."""

import runpy
import shutil
from pathlib import Path

import pytest

from push_arm.jointed.arm import JointArm
from push_arm.jointed.description import with_stick
from push_arm.jointed.drive import Drive
from push_arm.models import arm_model, model_named
from push_controller import PoseGoal, PushPlanner, run_goal
from push_core import InputError, Pose2D, Scene
from push_core.scene.equipment import SHIPPED_ARMS
from push_sim.arm.body import ArmBody
from push_sim.arm.local_controller import LocalController
from push_sim.arm.view import ArmKinect
from push_sim.cell import SimulatedCell
from push_sim.world import World

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples/own_arm"
BlindPlanner = runpy.run_path(str(ROOT / "src/push_arm/test/stand_ins.py"))["BlindPlanner"]


def simulated_arm(world):
    model = arm_model(world.scene)
    body = ArmBody(world, with_stick(Path(model.urdf).read_text(), world.scene, model.flange))
    return body, JointArm(
        world.scene, body.chain, BlindPlanner(), Drive(body.chain, LocalController(body), 600)
    )


def test_the_example_arm_reaches_a_goal_under_the_camera():
    scene = Scene.load(EXAMPLE / "cell.yaml")
    planner = PushPlanner(scene, PoseGoal(Pose2D(0.1, 0.05, 0.4)))
    with World(scene) as world:
        body, arm = simulated_arm(world)
        cell = SimulatedCell(world, ArmKinect(body), arm)
        done = run_goal(planner, cell.observer, cell.executor)
        assert (done.error_msg, body.touches) == ("", [])
        assert planner.is_within_tolerance(world.object_pose())


@pytest.mark.parametrize("name", SHIPPED_ARMS)
def test_a_file_can_start_from_a_shipped_arm(tmp_path, name):
    (path := tmp_path / "ours.yaml").write_text(f"like: {name}\njoint_states: left/joint_states\n")
    assert dict(model_named(str(path))) == dict(model_named(name)) | {"joint_states": "left/joint_states"}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("held_joints: [5]", "held_joints: [4, 5]", "all but 5 of the 6 joints"),
        ("held_joints: [5]", "held_joints: [6]", "counted from 0"),
        ("[0.30, 0.76]", "[300, 760]", "reach_m"),
        ("1.4416", "0.0", "the stick leans by 83°"),
        ("flange: tool", "flange: tool0", "no link 'tool0'"),
        ("name: lab_arm", "name: ur10", "the URDF is of lab_arm"),
        ("name: lab_arm", "like: ur10", "choose from fr3, panda, ur5e"),
        ("lag_s2", "lag", "lag"),
    ],
)
def test_a_mistake_in_an_arms_file_is_named(tmp_path, old, new, words):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "arm.yaml").write_text((EXAMPLE / "arm.yaml").read_text().replace(old, new))
    with World(Scene.load(tmp_path / "cell.yaml")) as world, pytest.raises(InputError, match=words):
        simulated_arm(world)


def test_a_urdf_is_read_in_the_encoding_that_it_declares_and_a_broken_one_is_named(tmp_path):
    pytest.importorskip("push_msgs.action")
    from push_arm.jointed.ros.parameters import RobotParameters

    scene = Scene.load(EXAMPLE / "cell.yaml")
    clean, path = RobotParameters.for_scene(scene), tmp_path / "arm.urdf"
    copy, text = clean.model_copy(update={"urdf": str(path)}), Path(clean.urdf).read_text()
    path.write_text(text.replace("?>", ' encoding="ISO-8859-1"?><!-- 90° -->'), encoding="latin-1")
    assert copy.description(scene) == clean.description(scene)
    path.write_text(text.replace("</link>", "", 1))
    with pytest.raises(InputError, match=r"arm\.urdf is not valid XML: mismatched tag: line"):
        copy.description(scene)
