"""The whole loop on the rehearsal's arm, which has joint friction and yields under Franka's PD gains."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
import yaml

from push_arm import ArmExecutor, Stage, Track
from push_arm.jointed.arm import JointArm
from push_arm.jointed.description import with_stick
from push_arm.jointed.drive import Drive
from push_arm.jointed.dynamics import InverseDynamics
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory import Trajectory
from push_arm.models import Drivetrain, model_named
from push_bringup.graphs.real import CONTROLLERS
from push_controller import PoseGoal, PushPlanner, run_goal
from push_core import ErrorCode, Estimate, Pose2D, Push, PushError, TableState
from push_core.pose import pose_errors
from push_sim.arm.guiding import upright_at
from push_sim.physics import Physics
from push_sim.rehearsal.model import STEP_S
from push_sim.rehearsal.world import ArmWorld

STAND_INS = runpy.run_path(str(Path(__file__).parents[2] / "push_arm/test/stand_ins.py"))
GAINS = yaml.safe_load(CONTROLLERS.read_text())["/**/fr3_arm_controller"]["ros__parameters"]["gains"]
STIFFNESS, DAMPING = np.array([(gain["p"], gain["d"]) for gain in GAINS.values()]).T
FR3 = model_named("fr3")
HEAVY = Physics(mass_kg=1.5, table_friction=0.5)


class Cell:
    """The `Controller`, its `Motion` and the `Observer`. Time passes only while something is waited for."""

    def __init__(self, physics, scene=None, urdf=None, flange="panda_link8", drivetrain=FR3.drivetrain):
        self.scene = scene = scene or STAND_INS["panda_scene"]()
        urdf = urdf or with_stick(STAND_INS["panda_urdf"](), scene, flange)
        self.world, self.chain, self.time_s = ArmWorld(scene, urdf, flange, physics), Chain(urdf), 0.0
        self.world.declare_load(scene.robot.stick.mass, (0, 0, scene.robot.stick.length / 2))
        self.world.guide(upright_at(self.chain, (0.0, 0.1, 0.11), self.joints()))
        self.world.release()
        self.cancel()
        drive = Drive(self.chain, self, timeout_s=600)
        dynamics = InverseDynamics(urdf, drivetrain) if drivetrain else None
        self.arm = JointArm(scene, self.chain, STAND_INS["BlindPlanner"](), drive, FR3, dynamics)
        self.goals, self.worst_m = 0, 0.0
        self.executor = ArmExecutor(scene, self.arm, lambda: self.time_s)

    def problem(self):
        return None

    failure = keep_alive = tare = problem

    def joints(self):
        return np.array(self.world.joints()[0])

    def send(self, trajectory):
        angles = trajectory.sampled(STEP_S)
        efforts = 0 * angles
        if trajectory.efforts_nm is not None:
            efforts = Trajectory(trajectory.times_s, trajectory.efforts_nm).sampled(STEP_S)
        self.targets = list(zip(angles, np.gradient(angles, STEP_S, axis=0), efforts, strict=True))[::-1]
        self.held, self.sent_s, self.goals = angles[-1], self.time_s, self.goals + 1
        return self

    def elapsed_s(self):
        return self.time_s - self.sent_s

    def tracking(self):
        angles = np.array([self.desired, self.joints()])
        self.worst_m = max(self.worst_m, math.dist(*self.chain.tips(angles)))
        return angles

    def cancel(self):
        self.targets, self.held = [], self.joints()

    def wait(self, timeout_s):
        for _ in range(round(min(timeout_s, 0.1) / STEP_S)):
            self.desired, speeds, efforts = self.targets.pop() if self.targets else (self.held, 0.0, 0.0)
            measured = np.array(self.world.joints())
            feedback = STIFFNESS * (self.desired - measured[0]) + DAMPING * (speeds - measured[1])
            self.world.step(feedback + efforts)
            self.time_s += STEP_S
        return not self.targets

    def await_joints(self):
        self.wait(0.01)
        return True

    def observe(self, after_s, quick=False):
        self.wait(0.1)
        return Estimate(self.world.snapshot().pose, stamp_s=self.time_s)

    def push(self, push, stay=False):
        return self.executor.execute(push, TableState(self.scene.object, self.observe(None).pose), stay=stay)

    def force_n(self):
        self.world.estimate_forces(np.eye(4))
        self.wait(0.1)
        return self.world.estimate_forces(np.eye(4)).wrench[:3]


@pytest.mark.parametrize("depth_m", [0.002, 0.03])
def test_a_heavy_box_is_pushed_as_far_as_asked_and_then_let_go(depth_m):
    cell = Cell(HEAVY)
    free_n = cell.force_n()
    measured = cell.push(Push((-0.0825, 0.0), (depth_m - 0.0725, 0.0))).push
    assert measured.end[0] == pytest.approx(depth_m - 0.0725, abs=0.001)
    assert cell.observe(None).pose.x == pytest.approx(depth_m, abs=0.001)
    assert cell.force_n() == pytest.approx(free_n, abs=1.0)


def test_a_heavy_box_reaches_its_goal():
    cell, target = Cell(HEAVY), Pose2D(0.06, -0.03, 0.4)
    assert run_goal(PushPlanner(cell.scene, PoseGoal(target)), cell, cell.executor).reached
    distance_m, angle_rad = pose_errors(cell.observe(None).pose, target)
    assert distance_m < 0.003
    assert angle_rad < np.radians(2)


def test_a_jam_is_a_fault_and_a_stopped_arm_no_longer_leans_on_it():
    cell = Cell(Physics())
    cell.world.jam(True)
    with pytest.raises(PushError, match="jammed") as raised:
        cell.push(Push((-0.0825, 0.0), (-0.0685, 0.0)))
    assert raised.value.code is ErrorCode.ARM_FAULT
    assert np.linalg.norm(cell.force_n()) > 10
    cell.arm.stop()
    cell.wait(0.1)
    cell.world.jam(False)
    for _ in range(5):
        pose = cell.observe(None).pose
    assert pose.x < 0.001


def test_feed_forward_keeps_the_tip_on_a_fast_track_even_with_a_wrong_drivetrain():
    def worst_m(drivetrain):
        cell = Cell(Physics(), drivetrain=drivetrain)
        track = Track.line(cell.arm.tip(), (0.15, 0.0, 0.14), 0.25, 1.0, Stage.TRANSIT)
        (plan,) = cell.arm.plan([track], TableState(cell.scene.object, Pose2D(0.0, 0.0, 0.0)))
        assert plan.slowdown < 1.1
        cell.arm.execute(plan, id)
        return cell.worst_m

    halved = {key: np.divide(values, 2).tolist() for key, values in FR3.drivetrain}
    assert worst_m(FR3.drivetrain) < 0.001
    assert worst_m(Drivetrain(**halved)) < 0.002 < worst_m(None)


def test_a_push_that_goes_straight_on_keeps_the_load_and_letting_go_releases_it():
    cell = Cell(HEAVY)
    free_n = cell.force_n()
    cell.push(Push((-0.0825, 0.0), (-0.05, 0.0)), stay=True)
    tip, goals = cell.arm.tip()[:2], cell.goals
    cell.push(Push(tip, (-0.03, 0.0)), stay=True)
    assert cell.arm.tip()[0] == pytest.approx(-0.03, abs=0.0015)
    assert cell.goals - goals <= 2
    pose, tip = cell.observe(None).pose, cell.arm.tip()[:2]
    cell.push(Push(tip, tip))
    assert cell.force_n() == pytest.approx(free_n, abs=1.0)
    assert pose_errors(cell.observe(None).pose, pose)[0] < 0.0003
