"""Pushes by the PyBullet Franka, and the faults of controllers."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from push_arm import ArmExecutor, Stage, Track, Unplannable
from push_arm.jointed.drive import Drive, Move
from push_arm.jointed.trajectory import Trajectory
from push_arm.models import model_named
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, TableState
from push_core.pose import pose_errors
from push_core.waiting import Deadline
from push_sim.arm.view import ArmKinect
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import Kinect

HOME = model_named("panda").home
PUSH = Push((-0.085, 0.0), (-0.04, 0.0))
TRANSIT, DESCENT, STROKE = 1, 2, 3  # From home the planner finds the way, and no lift is needed.


def failure(motion, *arguments):
    with pytest.raises(PushError) as raised:
        motion(*arguments)
    return raised.value


def in_stroke(cell, action, after_s=0.3):
    """Do something once, when the stroke is under way."""
    started_s = []

    def meanwhile():
        if len(cell.controller.sent) == STROKE:
            started_s.append(cell.world.time_s)
            if cell.world.time_s - started_s[0] >= after_s:
                cell.controller.meanwhile = lambda: None
                action()

    cell.controller.meanwhile = meanwhile


def turned(cell, which, angle_rad):
    """Have the base's joint fall ever further behind in one trajectory, and stay behind after it."""

    def distort(sent):
        number = len(cell.controller.sent)
        shares = np.clip(number - which + sent.times_s / sent.duration_s, 0, 1)
        return replace(sent, angles_rad=sent.angles_rad + angle_rad * np.outer(shares, np.eye(7)[0]))

    cell.controller.distort = distort


def test_a_push_moves_the_object_and_touches_nothing_else(cell):
    assert cell.push(PUSH).push.array == pytest.approx(PUSH.array, abs=1e-4)
    assert cell.world.object_pose().x == pytest.approx(0.0325, abs=0.001)
    assert cell.franka.touches == []


def test_a_cancel_stops_the_controller_and_sends_nothing_more(cell):
    in_stroke(cell, cell.arm.stop)
    assert failure(cell.push, PUSH).code is ErrorCode.CANCELED
    assert cell.controller.cancels
    assert not cell.franka.moving
    assert len(cell.controller.sent) == STROKE
    assert -0.08 < cell.arm.tip()[0] < -0.06


def test_a_stop_voids_what_was_planned_before(cell):
    (move,) = cell.arm.plan([cell.line((0.1, 0.1, 0.2))], cell.table())
    cell.arm.stop()
    assert failure(cell.arm.execute, move, id).code is ErrorCode.CANCELED
    assert cell.controller.sent == []


def test_after_a_cancelled_push_the_tip_lets_go_and_contact_is_forbidden_again(cell):
    in_stroke(cell, cell.arm.stop, after_s=0.5)
    failure(cell.push, PUSH)
    for _ in range(60):
        cell.franka.step()
    pose = cell.world.object_pose()
    with pytest.raises(Unplannable, match="would hit the object"):
        cell.arm.plan([cell.line((pose.x, 0.0, 0.025))], cell.table())

    cell.push(Push((pose.x + 0.085, 0.0), (pose.x + 0.08, 0.0)))
    assert pose_errors(cell.world.object_pose(), pose)[0] < 0.0005


def test_after_a_cancelled_push_another_object_can_be_pushed(cell):
    in_stroke(cell, cell.arm.stop, after_s=0.5)
    failure(cell.push, PUSH)
    for _ in range(60):
        cell.franka.step()
    touched = (table := cell.table()).placed_object
    table = TableState(table.object, Pose2D(-0.05, 0.16, 0.0), (touched,))
    push = Push((-0.135, 0.16), (-0.11, 0.16))
    ArmExecutor(cell.world.scene, cell.arm, float).execute(push, table, stay=True)
    assert pose_errors(cell.world.object_pose(), Pose2D(*touched.pose))[0] < 0.0005
    assert cell.franka.touches == []


def test_the_way_round_and_the_push_are_one_trajectory_whose_links_are_judged_throughout(cell):
    cell.push(PUSH, stay=True)
    for record in (cell.controller.sent, cell.planner.judged, cell.controller.tared_at):
        record.clear()
    stages, push = [], Push((0.03, 0.075), (0.03, 0.05))
    cell.push(push, stay=True, monitor=lambda stage, _: stages.append((stage, cell.world.object_pose().y)))
    (sent,) = cell.controller.sent
    assert cell.arm.tip()[:2] == pytest.approx(push.end, abs=1e-4)
    assert np.abs(sent.speeds_rad_s[5:-5]).max(axis=1).min() > 0.02, "it never stops"
    assert max(abs(y) for stage, y in stages if stage is not Stage.PUSH) < 0.001
    postures, in_contact = cell.planner.judged[0]
    judged = cell.franka.chain.tips(postures)
    assert np.linalg.norm(np.diff(judged, axis=0), axis=1).max() < 0.022
    assert judged[-1, :2] == pytest.approx(push.end, abs=1e-4)
    assert in_contact[[0, len(judged) // 2, -1]].tolist() == [True, False, True]
    (tared_at,) = cell.controller.tared_at
    assert 0 < math.dist(tared_at[:2], push.start) < 0.015


def test_the_planner_finds_a_way_where_a_link_cannot_follow_the_track(cell):
    def check(postures, in_contact, solids):
        if np.ptp(cell.franka.chain.tips(postures)[:, 0]) > 0.1:
            raise Unplannable("a link would hit something")

    cell.push(PUSH)
    cell.planner.check = check
    cell.push(push := Push((0.115, 0.0), (0.09, 0.0)), stay=True)
    assert cell.arm.tip()[:2] == pytest.approx(push.end, abs=1e-4)
    assert cell.franka.touches == []


def test_a_controller_that_runs_at_a_third_of_the_speed_is_not_overdue(cell, monkeypatch):
    monkeypatch.setattr("push_arm.jointed.drive.Deadline", partial(Deadline, clock=lambda: cell.world.time_s))
    cell.controller.distort = lambda sent: sent.slowed(1 / 0.3)
    drive = Drive(cell.franka.chain, cell.controller, timeout_s=0.3)
    (plan,) = cell.arm.plan([cell.line((0.2, 0.1, 0.2))], cell.table())
    drive.run(plan.move, id)
    assert cell.arm.tip() == pytest.approx((0.2, 0.1, 0.2), abs=1e-4)
    assert cell.world.time_s > plan.move.trajectory.duration_s + 1


def test_success_without_motion_is_a_fault(cell):
    cell.controller.distort = lambda sent: Trajectory.at_rest(sent.angles_rad[0])
    error = failure(cell.push, PUSH)
    assert error.code is ErrorCode.ARM_FAULT
    assert "mm from its target" in error.message
    assert len(cell.controller.sent) == TRANSIT


def test_a_tip_that_settles_5_mm_off_does_not_push(cell):
    turned(cell, DESCENT, 0.009)
    error = failure(cell.push, PUSH)
    assert (error.code, error.message) == (ErrorCode.ARM_FAULT, "the tip stopped 5.0 mm from its target")
    assert len(cell.controller.sent) == DESCENT


def test_a_smaller_error_is_in_the_measured_push(cell):
    turned(cell, DESCENT, 0.0036)
    assert math.dist(cell.push(PUSH).push.end, PUSH.end) == pytest.approx(0.002, abs=1e-4)


def test_a_tip_that_is_forced_aside_is_stopped_on_the_way(cell):
    turned(cell, TRANSIT, 0.2)
    error = failure(cell.push, PUSH)
    assert error.code is ErrorCode.ARM_FAULT
    assert "strayed" in error.message
    assert cell.world.time_s < 0.8 * cell.controller.sent[0].duration_s


def test_an_arm_that_was_moved_since_planning_does_not_leap(cell):
    (move,) = cell.arm.plan([cell.line((0.1, 0.1, 0.2))], cell.table())
    cell.franka.angles_rad = cell.franka.angles_rad + 0.05
    assert "from the plan's start" in failure(cell.arm.execute, move, id).message
    assert cell.controller.sent == []


@pytest.mark.parametrize("cancelled_too", [False, True])
def test_a_reflex_is_a_fault_even_during_a_cancel(cell, cancelled_too):
    def reflex():
        cell.franka.hold()
        cell.controller.abortion = "aborted with code -1"
        if cancelled_too:
            cell.arm.stop()

    in_stroke(cell, reflex)
    error = failure(cell.push, PUSH)
    assert (error.code, len(cell.controller.sent)) == (ErrorCode.ARM_FAULT, STROKE)
    assert "code -1" in error.message


def test_silent_joint_states_stop_the_motion(cell):
    in_stroke(cell, lambda: setattr(cell.controller, "trouble", "no joint states"))
    error = failure(cell.push, PUSH)
    assert (error.code, error.message) == (ErrorCode.ARM_FAULT, "no joint states")
    assert not cell.franka.moving


def test_a_result_that_never_comes_is_waited_for_only_so_long(cell):
    cell.controller.wait = lambda timeout_s: False
    drive = Drive(cell.franka.chain, cell.controller, timeout_s=0.05)
    still = Trajectory(np.array([0, 0.05]), np.array([HOME] * 2))
    error = failure(drive.run, Move(still, 0, Track(np.array([cell.arm.tip()]), np.array([Stage.LIFT]))), id)
    assert error.code is ErrorCode.ARM_FAULT
    assert "overdue, and the controller has not confirmed a stop" in error.message
    assert cell.controller.cancels == 1


def test_parking_goes_up_first_and_leaves_the_object_alone(cell):
    cell.push(PUSH)
    pose, (x, y, _) = cell.world.object_pose(), cell.arm.tip()
    cell.arm.park([], lambda: None)
    lifted = cell.franka.chain.tips(cell.controller.sent[-1].angles_rad[0])
    assert lifted == pytest.approx((x, y, 0.1025), abs=1e-4)
    assert cell.franka.angles_rad == pytest.approx(HOME)
    assert tuple(cell.world.object_pose()) == pytest.approx(tuple(pose), abs=0.001)


def test_parking_is_refused_whole_if_the_way_is_blocked(cell):
    cell.push(PUSH)
    cell.controller.sent.clear()
    wall = Obstacle(box=(0.5, 0.01), height=0.3, pose=(0, 0.1, 0))
    with pytest.raises(Unplannable, match="obstacle 1"):
        cell.arm.park([wall], lambda: None)
    assert cell.controller.sent == []


def test_the_wrist_steps_out_of_the_cameras_way(cell, scene):
    kinect, hidden = ArmKinect(cell.franka), []
    observer = SimulatedCell(cell.world, kinect).observer

    def note():
        pose, bare = cell.world.object_pose(), Kinect(scene)
        alone = bare.ideal(pose, None)
        box = alone < bare.ideal(None, None)
        hidden.append((kinect.ideal(pose, None) < alone - 0.01)[box].mean())

    in_stroke(cell, note, after_s=0.45)
    cell.push(Push((0.0, -0.075), (0.0, -0.04)))
    note()
    assert hidden[0] > 0.4
    assert hidden[1] < 0.1
    assert pose_errors(observer.observe(None).pose, cell.world.object_pose())[0] < 0.001


def test_the_simulator_notices_what_the_arm_touches(cell):
    cell.world.set_obstacles([Obstacle(disc=0.01, height=0.6, pose=(-0.1, 0.3, 0))])
    home = np.array(HOME)
    cell.franka.follow(Trajectory(np.array([0.5]), (home - 0.6 * np.eye(7)[0])[None]))
    while cell.franka.moving:
        cell.franka.step()
    assert cell.franka.touches
    assert all(touch.endswith(": obstacle 1") for touch in cell.franka.touches)


@pytest.mark.parametrize(("has_ended", "code"), [(True, ErrorCode.CANCELED), (False, ErrorCode.ARM_FAULT)])
def test_a_cancel_that_is_never_answered_is_no_fault_if_the_trajectory_had_just_ended(cell, has_ended, code):
    def wait_in_vain(timeout_s):
        while cell.franka.moving and has_ended:
            cell.franka.step()
        cell.arm.stop()
        return False

    cell.controller.wait = wait_in_vain
    assert failure(cell.push, PUSH).code is code
