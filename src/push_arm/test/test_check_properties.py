"""Whatever the checks let through is safe, by geometry that they do not share."""

import math
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from push_arm import Stage, Track, Unplannable
from push_arm.arm import TipLimits
from push_arm.jointed.description import with_stick
from push_arm.jointed.inverse_kinematics import InverseKinematics
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.solids import Solid
from push_arm.jointed.trajectory_checks import TrajectoryChecks
from push_arm.models import model_named
from push_arm.motion.checks import check_arrival, check_push, check_track, check_yield
from push_core import Obstacle, Pose2D, Push, PushError, Scene, TableState

HOME = model_named("panda").home
seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)
BALL_M, ROD_M, ROUNDING_M = 0.0125, 0.006, 0.0002
ELL = [(0, 0), (0.14, 0), (0.14, 0.04), (0.04, 0.04), (0.04, 0.11), (0, 0.11)]
SHAPES = [{"box": (0.12, 0.1)}, {"box": (0.2, 0.004)}, {"disc": 0.05}, {"polygon": ELL}]
EXAMPLE = Scene.example()
near = st.floats(-0.15, 0.15)
poses = st.builds(Pose2D, near, near, st.floats(-3.2, 3.2))
positions = st.tuples(near, near, st.floats(0.0135, 0.15))
obstacles = st.builds(
    lambda shape, height, pose: Obstacle(**shape, height=height, pose=pose),
    *(st.sampled_from(SHAPES), st.floats(0.02, 0.12), poses),
)
unknown = st.sampled_from([math.nan, math.inf, -math.inf])


def passes(check, *arguments):
    with suppress(Unplannable):
        check(*arguments)
        return True
    return False


def gaps_m(obstacle, points):
    aside_m = shapely.distance(obstacle.footprint.placed(obstacle.pose), shapely.points(points[:, :2]))
    return np.hypot(aside_m, np.maximum(points[:, 2] - obstacle.height, 0))


@seeded
@given(obstacles, positions, positions)
def test_a_push_passes_if_and_only_if_it_starts_clear_and_ends_in_time(pushed, start, end):
    scene = EXAMPLE.replace(object=pushed.model_dump(exclude={"pose"}))
    track = np.linspace((*start[:2], 0), (*end[:2], 0), 1001)
    rooms_m = gaps_m(pushed, track) - BALL_M

    def travel_m(touching):
        return math.dist(track[touching.argmax()], track[-1]) if touching.any() else 0.0

    if passes(check_push, scene, Push(start[:2], end[:2]), Pose2D(*pushed.pose)):
        assert rooms_m[0] > 0.001
        assert travel_m(rooms_m < -ROUNDING_M) < scene.pusher.max_push + 0.001
    else:
        assert rooms_m[0] < 0.003 or travel_m(rooms_m < ROUNDING_M) > scene.pusher.max_push - 0.001


@seeded
@given(obstacles, positions, positions, st.floats(0.0135, 0.15))
def test_a_way_that_passes_keeps_the_ball_off_the_obstacle(obstacle, start, corner, last_height):
    end = (*corner[:2], last_height)
    line = np.vstack([np.linspace(start, corner, 300), np.linspace(corner, end, 100)])
    track = Track.along(line, np.full(400, 0.1), np.full(400, Stage.TRANSIT, object), 1.0)
    if passes(check_track, EXAMPLE, track, TableState(EXAMPLE.object, Pose2D(2, 0, 0), (obstacle,))):
        assert gaps_m(obstacle, line).min() > BALL_M - ROUNDING_M
    else:
        assert gaps_m(obstacle, line * [1, 1, 0]).min() < BALL_M + 0.001


@settings(seeded, max_examples=30)
@given(st.integers(0, 6), unknown)
def test_a_number_that_is_not_finite_passes_no_check_of_a_push(index, value):
    numbers = [-0.1, 0.0, 0.02, -0.09, 0.0, 0.02, 0.0]
    numbers[index] = value
    start, end = numbers[:3], numbers[3:6]
    if index not in (2, 5):
        assert not passes(check_push, EXAMPLE, Push(start[:2], end[:2]), Pose2D(0, 0, numbers[6]))
    if index < 6:
        track = Track(np.array([start, end]), np.full(2, Stage.PUSH, object), step_s=1.0)
        assert not passes(check_track, EXAMPLE, track, TableState(EXAMPLE.object, Pose2D(2, 0, 0)))
        with pytest.raises(PushError, match="ARM_FAULT"):
            check_arrival(start, end, TipLimits())
        with pytest.raises(PushError, match="ARM_FAULT"):
            check_yield(
                start, end, Push((-0.09, 0), (0, 0)), TableState(EXAMPLE.object, (0, 0, 0)), TipLimits()
            )


@pytest.fixture(scope="module")
def move(stand_ins, scene):
    """A sound plan for 6 cm along x, with the stick upright."""
    chain = Chain(with_stick(stand_ins.panda_urdf(), scene, "panda_link8"))
    start = np.array(HOME)
    tip, model = chain.tips(start), model_named("panda")
    track = Track.line(tip, np.add(tip, (0.06, 0, 0)), 0.08, 0.25, Stage.PUSH)
    plan = InverseKinematics(chain, start, model.held_joints).follow(start, track.at, track.duration_s)
    checks = TrajectoryChecks(scene, chain, model)
    checks.along(plan, start, track, ())
    return SimpleNamespace(chain=chain, checks=checks, start=start, plan=plan, track=track)


@seeded
@given(st.integers(1, 50), st.integers(0, 6), st.floats(-5, 0), st.booleans(), st.floats(0.6, 1.5))
def test_a_spoilt_plan_that_passes_is_still_straight_and_slow(move, point, joint, exponent, of_speed, factor):
    field = "speeds_rad_s" if of_speed else "angles_rad"
    values = getattr(move.plan, field).copy()
    values[point % len(values), joint] += 10**exponent
    plan = replace(move.plan, **{field: values}).slowed(factor)
    angles = plan.sampled(0.001)
    tips = move.chain.tips(angles)
    speed_m_s = np.linalg.norm(np.diff(tips, axis=0), axis=1).max() / 0.001
    stray_m = np.linalg.norm(tips[:, 1:] - move.track.end[1:], axis=1).max()
    if passes(move.checks.along, plan, move.start, move.track.slowed(factor), ()):
        assert speed_m_s < 0.102
        assert stray_m < 0.0011
        assert np.abs(angles[0] - move.start).max() <= 0.001
        assert math.dist(tips[-1], move.track.end) <= 0.0005
    else:
        assert exponent > -4 or speed_m_s > 0.1


@settings(seeded, max_examples=50)
@given(obstacles, st.floats(-0.03, 0.1), st.booleans())
def test_a_plan_that_passes_keeps_ball_and_rod_off_all_but_the_object(move, obstacle, above_m, pushable):
    x, y, z = move.track.end
    pose = np.add(obstacle.pose, (x, y, 0)).tolist()
    obstacle = Obstacle.of(obstacle.footprint, z + above_m, pose=pose)
    tips = move.chain.tips(move.plan.sampled(0.01))
    room_m = min(
        (gaps_m(obstacle, tips) - BALL_M).min(),
        (gaps_m(obstacle, tips + np.array([0, 0, 0.05])) - ROD_M).min(),
    )
    passed = passes(
        move.checks.along, move.plan, move.start, move.track, [Solid.of("it", obstacle, pushable)]
    )
    if pushable or room_m > 0.002:
        assert passed
    elif room_m < 0:
        assert not passed


@settings(seeded, max_examples=20)
@given(st.integers(0, 2), unknown)
def test_a_number_that_is_not_finite_passes_no_check_of_a_plan(move, index, value):
    def spoilt(values):
        return np.where(np.arange(len(values)) == index, value, values)

    plan, end = move.plan, move.plan.angles_rad[-1]
    assert not passes(move.checks.along, plan, spoilt(move.start), move.track, ())
    assert not passes(
        move.checks.along,
        plan,
        move.start,
        replace(move.track, positions=move.track.positions + spoilt(np.zeros(3))),
        (),
    )
    assert not passes(move.checks.free, plan, move.start, spoilt(end), ())
