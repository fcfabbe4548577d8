"""A planner that claims success is not believed."""

from contextlib import nullcontext
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from push_arm import Stage, Unplannable
from push_arm.jointed.arm import JointArm
from push_arm.jointed.description import semantics, with_stick
from push_arm.jointed.drive import Drive
from push_arm.jointed.inverse_kinematics import InverseKinematics
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory import Trajectory
from push_arm.jointed.trajectory_checks import SAMPLE_S, TrajectoryChecks, speeds_m_s
from push_arm.models import arm_model
from push_core import InputError, Obstacle, Push, TableState

PUSH = Push((-0.085, 0.0), (-0.04, 0.0))
BOX = Obstacle(box=(0.12, 0.1), height=0.07, pose=(0, 0, 0))


def with_angles(change):
    return lambda plan: replace(plan, angles_rad=change(plan.angles_rad.copy()))


def bent(joint, where, by_rad):
    def change(angles):
        angles[where, joint] += by_rad
        return angles

    return with_angles(change)


def cut_short(plan):
    count = round(0.6 * len(plan.times_s))
    return Trajectory(plan.times_s[:count], plan.angles_rad[:count])


def jump_in_no_time(plan):
    leap = plan.angles_rad[-1] + np.eye(7)[6]
    return Trajectory(np.append(plan.times_s, plan.duration_s), np.vstack([plan.angles_rad, leap]))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (bent(6, slice(3, None), 3.0), "panda_joint7 would leave its range"),
        (jump_in_no_time, "from its target"),
        (cut_short, "from its target"),
        (bent(6, slice(None), 0.01), "starts 0.010 rad"),
        (bent(1, 7, 0.4), "would hit the space"),
        (bent(0, 2, np.nan), "not finite"),
        (lambda plan: replace(plan, times_s=plan.times_s[::-1]), "do not rise"),
    ],
)
def test_a_bad_plan_is_never_executed(cell, spoil, reason):
    cell.arm.move_tip((0.1, 0.0, 0.11), (), lambda: None)
    cell.controller.sent.clear()
    cell.planner.spoil = spoil
    with pytest.raises(Unplannable, match=reason):
        cell.arm.park((), lambda: None)
    assert cell.controller.sent == []


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (bent(6, slice(3, None), 1.0), "panda_joint7 would jump"),
        (bent(6, slice(None), 0.01), "starts 0.010 rad"),
        (bent(1, 8, 0.005), "strays"),
        (bent(0, 2, 100.0), "would jump"),
    ],
)
def test_our_own_inverse_kinematics_is_not_believed_either(cell, monkeypatch, spoil, reason):
    follow = InverseKinematics.follow
    monkeypatch.setattr(InverseKinematics, "follow", lambda *arguments: spoil(follow(*arguments)))
    with pytest.raises(Unplannable, match=reason):
        cell.arm.plan([cell.line((0.1, 0.1, 0.2))], cell.table())


@pytest.mark.parametrize("end", [(0.6, -0.5, 0.2), (0.0, 0.5, 0.2)], ids=["too far", "too near"])
def test_a_track_out_of_reach_is_refused(cell, end):
    with pytest.raises(Unplannable):
        cell.arm.plan([cell.line(end)], cell.table())


def test_a_start_that_leans_is_righted_and_the_spare_joints_return_to_their_angles_at_home(cell):
    home = cell.franka.angles_rad
    cell.franka.place(np.add(home, [0, 0, 0.03, 0, 0.02, 0.02, -0.05]))
    (plan,) = cell.arm.plan([cell.line((0.2, 0.0, 0.2))], cell.table())
    assert plan.move.end_rad[[2, 6]] == pytest.approx(home[[2, 6]], abs=1e-3)
    assert cell.franka.chain.tip_frames(plan.move.end_rad)[:3, 2] == pytest.approx([0, 0, -1], abs=1e-3)


@pytest.mark.parametrize(("key", "value"), [("speed", 0.11), ("free_speed", 0.3), ("acceleration", 1.5)])
def test_a_scene_that_is_too_fast_for_a_jointed_arm_is_refused(cell, scene, key, value):
    scene = scene.replace(pusher={**dict(scene.pusher), key: value})
    with pytest.raises(InputError, match=f"pusher.{key} is {value:g} .* at most"):
        JointArm(scene, cell.franka.chain, cell.planner, None)


def repeats_its_end(plan):
    return Trajectory(*(np.concatenate([part, part[-1:]]) for part in (plan.times_s, plan.angles_rad)))


def ends_moving(plan):
    return replace(plan, speeds_rad_s=np.full_like(plan.angles_rad, 5e-5))


@pytest.mark.parametrize("spoil", [repeats_its_end, ends_moving])
def test_a_plan_that_the_controller_would_reject_is_cleaned(cell, spoil):
    cell.planner.spoil = spoil
    assert cell.push(PUSH).push.array == pytest.approx(PUSH.array, abs=1e-4)
    for sent in cell.controller.sent:
        assert (np.diff(sent.times_s) > 0).all()
        assert not sent.speeds_rad_s[-1].any()


def test_the_tip_keeps_to_its_speed_limits_between_the_points(cell):
    cell.push(PUSH)
    *transit, push, retreat = (
        speeds_m_s(cell.franka.chain.tips(sent.sampled(SAMPLE_S))).max() for sent in cell.controller.sent
    )
    assert 0.2 < max(transit) <= 0.25
    assert 0.07 < max(push, retreat) <= 0.1


def test_contact_has_the_lower_limit_whatever_the_track_asks(cell):
    (plan,) = cell.arm.plan([cell.line((0.1, 0.18, 0.2), Stage.RETREAT)], cell.table())
    assert 0.098 < speeds_m_s(cell.franka.chain.tips(plan.move.trajectory.sampled(SAMPLE_S))).max() <= 0.1
    assert plan.slowdown == pytest.approx(2.5, rel=0.02)


@pytest.mark.parametrize(
    ("end", "obstacles", "name"),
    [
        ((0, 0, 0.05), [], "the object"),
        ((0.2, 0.1, 0.012), [], "the table"),
        ((0.3, 0.1, 0.2), [Obstacle(box=(0.001, 0.3), height=0.25, pose=(0.153, 0.1, 0))], "obstacle 1"),
        ((0.2, 0.1, 0.1), [Obstacle(disc=0.01, height=0.4, pose=(0.24, 0.1, 0))], "obstacle 1"),
    ],
    ids=["object", "table", "a thin wall between two points", "a pole that only the flange meets"],
)
def test_clearance_does_not_depend_on_the_planner(cell, end, obstacles, name):
    with pytest.raises(Unplannable, match=f"would hit {name}"):
        cell.arm.plan([cell.line(end)], TableState(BOX, BOX.pose, tuple(obstacles)))


def test_keep_out_boxes_are_kept_out_of(cell, scene):
    lamp = {"size": (0.1, 0.1, 0.02), "position": (0.2, 0.18, 0.3)}
    scene = scene.replace(robot={**dict(scene.robot), "keep_out": [lamp]})
    chain = cell.franka.chain
    arm = JointArm(scene, chain, cell.planner, Drive(chain, cell.controller, 60))
    with pytest.raises(Unplannable, match="keep-out box 1"):
        arm.plan([cell.line((0.2, 0.18, 0.22))], TableState(BOX, BOX.pose))


def test_forward_kinematics_agrees_with_pybullet(cell):
    angles = np.random.default_rng(0).uniform(-1, 1, 7) + np.array([0, 0, 0, -1.5, 0, 1.5, 0])
    cell.franka.angles_rad = angles
    cell.franka.hold()
    client, body = cell.world.client, cell.franka.body
    links = {client.getJointInfo(body, i)[12]: i for i in range(client.getNumJoints(body))}
    tip = client.getLinkState(body, links[b"stick_tip"], computeForwardKinematics=True)[4]
    assert cell.franka.chain.tips(angles) == pytest.approx(tip, abs=1e-5)


def test_a_stick_in_the_hand_reaches_further_and_may_touch_the_fingers(stand_ins, scene):
    held = scene.replace(robot={**dict(scene.robot), "stick": {"mount": "hand"}})
    on_flange, in_hand = (with_stick(stand_ins.panda_urdf(), each, "panda_link8") for each in (scene, held))
    assert "panda_hand" not in on_flange
    heights = [Chain(urdf).tips(np.zeros(7))[2] for urdf in (on_flange, in_hand)]
    assert heights == pytest.approx([0.926 - 0.15, 0.926 - 0.15 - 0.1034])
    assert 'link1="stick" link2="panda_leftfinger"' in semantics("<robot/>", in_hand)


def test_the_description_must_be_of_the_scenes_robot(stand_ins, scene):
    with pytest.raises(InputError, match="model is fr3"):
        with_stick(stand_ins.panda_urdf(), scene.replace(robot={"base": scene.robot.base}), "panda_link8")
    with pytest.raises(InputError, match="no link 'link8'"):
        with_stick(stand_ins.panda_urdf(), scene, "link8")


@pytest.mark.parametrize(("height_m", "most_m"), [(0.025, 0.002), (0.0135, 0.001)])
def test_an_arm_that_lags_brakes_so_gently_that_it_overshoots_less_than_its_room(
    cell, scene, height_m, most_m
):
    chain, lag_s2 = cell.franka.chain, 0.007
    model = arm_model(scene).model_copy(update={"lag_s2": lag_s2})
    arm = JointArm(scene, chain, cell.planner, Drive(chain, cell.controller, 60), model)
    (descent,) = arm.plan([cell.line((*arm.tip()[:2], height_m))], cell.table())
    heights_m = chain.tips(descent.move.trajectory.sampled(0.1))[:, 2]
    assert lag_s2 * np.abs(np.diff(heights_m, 2)).max() / 0.1**2 == pytest.approx(most_m, rel=0.05)


@pytest.mark.parametrize(
    ("from_rad", "to_rad", "duration_s", "is_allowed"),
    [(2.0, 2.25, 0.4, True), (2.7, 2.95, 1.0, True), (2.93, 2.965, 0.1, False), (2.965, 2.93, 0.1, True)],
)
def test_a_joint_must_slow_down_towards_the_end_of_its_range(
    stand_ins, scene, from_rad, to_rad, duration_s, is_allowed
):
    robot = ElementTree.fromstring(with_stick(stand_ins.panda_urdf(), scene, "panda_link8"))
    joint = robot.find("joint[@name='panda_joint7']")
    joint.remove(joint.find("safety_controller"))
    joint.find("limit").set("upper", "2.9671")
    ElementTree.SubElement(
        joint, "position_based_velocity_limits", deceleration_limit="17", velocity_offset="0.35"
    )
    checks = TrajectoryChecks(scene, Chain(ElementTree.tostring(robot, encoding="unicode")), arm_model(scene))
    angles = np.array([[0, -0.5, 0, -2.7, 0, 2.2, last] for last in (from_rad, to_rad)])
    plan = Trajectory(np.array([0, duration_s]), angles, np.zeros((2, 7)))
    with nullcontext() if is_allowed else pytest.raises(Unplannable, match="joint7 would near the end"):
        checks.free(plan, *angles, ())
