"""What the tracker reports of things that the scene does not list."""

import math

import numpy as np
import pytest
import shapely

from push_core import Obstacle, Pose2D, Push, Scene
from push_core.scene.editing import changed_scene
from push_perception import Tracker
from push_sim.arm.view import ArmKinect
from push_sim.kinect.camera import FRAME_PERIOD_S, Flaws, Kinect

SCENE, POSE, AWAY = Scene.example(), Pose2D(0.0, 0.0, 0.3), (0.3, 0.25, 0.22)
OVERHEAD = changed_scene(SCENE, {"camera": {"position": [0, 0, 1.0], "orientation": [1, 0, 0, 0]}})
CAN = Obstacle(disc=0.03, height=0.11, pose=(-0.2, 0.05, 0))
COIN_STACK = Obstacle(disc=0.01, height=0.015, pose=(0.15, 0.15, 0))


def watch(tracker, kinect, frames=3, pose=POSE, tip=AWAY):
    for _ in range(frames):
        tracker.update(kinect.render(pose, tip) * 0.001, tip=tip)
    return tracker.unlisted


def region(obstacles):
    return shapely.union_all([each.footprint.placed(each.pose) for each in obstacles])


def assert_outlines(unlisted, thing):
    assert region(unlisted).buffer(0.002).covers(region([thing]))
    assert region([thing]).buffer(0.015).covers(region(unlisted))
    assert max(each.height for each in unlisted) == pytest.approx(thing.height + 0.005, abs=0.012)


@pytest.mark.parametrize("scene", [SCENE, OVERHEAD])
@pytest.mark.parametrize("thing", [CAN, COIN_STACK, Obstacle(disc=0.04, height=0.25, pose=(-0.15, -0.05, 0))])
def test_a_thing_is_outlined_at_once_and_stays_the_same(scene, thing):
    kinect = Kinect(scene, clutter=[thing])
    tracker = Tracker(scene, kinect.intrinsics)
    assert_outlines(unlisted := watch(tracker, kinect), thing)
    assert watch(tracker, kinect, 30) is unlisted


def test_a_thing_is_remembered_while_hidden_and_forgotten_once_gone_or_listed():
    kinect = Kinect(SCENE, hand="hand")
    tracker = Tracker(SCENE, kinect.intrinsics)
    assert watch(tracker, kinect) == ()
    kinect.set_clutter([COIN_STACK, CAN])
    assert len(both := watch(tracker, kinect)) == 2
    before = (0.11, -0.02, 0.025)
    hiding = kinect.ideal(POSE, before)
    kinect.set_clutter([CAN])
    assert np.array_equal(kinect.ideal(POSE, before), hiding)
    assert watch(tracker, kinect, 8, tip=before) == both
    assert_outlines(watch(tracker, kinect, 4), CAN)
    tracker.scene = SCENE.replace(obstacles=[CAN])
    assert watch(tracker, kinect, 1) == ()


@pytest.mark.parametrize("tip", [(0.07, -0.04, 0.025), (-0.08, -0.02, 0.025), (-0.01, 0.08, 0.025)])
def test_a_thing_that_is_gone_leaves_no_sliver_in_the_projectors_shadow(tip):
    kinect = Kinect(SCENE, clutter=[Obstacle(box=(0.07, 0.1), height=0.12, pose=(0, 0, 0))])
    tracker, aside = Tracker(SCENE, kinect.intrinsics), Pose2D(-0.25, 0.0, 0.0)
    assert watch(tracker, kinect, 4, aside, tip)
    kinect.set_clutter([])
    assert watch(tracker, kinect, 6, aside, tip) == ()


def test_a_small_thing_in_a_shadow_is_kept_when_its_neighbour_is_taken_away():
    small = Obstacle(disc=0.01, height=0.02, pose=(-0.08, 0.19, 0))
    large = Obstacle(box=(0.07, 0.1), height=0.05, pose=(-0.14, 0.19, 0))
    kinect, aside = Kinect(SCENE, clutter=[small, large], hand="flange"), Pose2D(0.25, -0.1, 0.0)
    tracker = Tracker(SCENE, kinect.intrinsics)
    watch(tracker, kinect, 4, aside)
    kinect.set_clutter([small])
    kept = region(watch(tracker, kinect, 8, aside, (0.0, -0.02, 0.1)))
    assert kept.buffer(0.002).covers(region([small]))


def test_a_thing_that_stops_giving_depth_is_kept():
    kinect, bare = Kinect(SCENE, clutter=[CAN, COIN_STACK]), Kinect(SCENE).ideal(POSE, AWAY)
    tracker = Tracker(SCENE, kinect.intrinsics)
    assert len(both := watch(tracker, kinect, 6)) == 2
    for _ in range(8):
        tracker.update(kinect.render(POSE, AWAY) * 0.001 * (kinect.ideal(POSE, AWAY) == bare), tip=AWAY)
    assert region(tracker.unlisted).buffer(0.006).covers(region(both))


def test_a_fence_round_the_object_leaves_the_inside_free():
    sides = [((0.4, 0.02), (0, y, 0)) for y in (-0.17, 0.17)] + [
        ((0.02, 0.36), (x, 0, 0)) for x in (-0.2, 0.2)
    ]
    fence = [Obstacle(box=box, pose=pose, height=0.03) for box, pose in sides]
    kinect = Kinect(SCENE, clutter=fence)
    seen = region(watch(Tracker(SCENE, kinect.intrinsics), kinect))
    assert seen.buffer(0.002).covers(region(fence))
    assert region(fence).buffer(0.015).covers(seen)


@pytest.mark.parametrize("knows_tip", [True, False])
@pytest.mark.parametrize(
    ("scene", "hand", "flaws"),
    [
        (SCENE, "flange", Flaws(rounding_m=0.005, bulge_m=0.002)),
        (OVERHEAD, "holder", None),
        (SCENE, "hand", None),
    ],
)
def test_a_tip_that_circles_the_object_and_is_measured_late_is_nothing(scene, hand, flaws, knows_tip):
    def tip(time_s):
        return 0.1 * math.cos(2.5 * time_s), 0.1 * math.sin(2.5 * time_s), 0.025

    kinect = Kinect(scene, flaws=flaws, hand=hand)
    tracker = Tracker(scene, kinect.intrinsics)
    for time_s in np.arange(75) * FRAME_PERIOD_S:
        measured = tip(time_s - 0.03) if knows_tip else None
        tracker.update(kinect.render(POSE, tip(time_s)) * 0.001, time_s, measured)
        assert tracker.unlisted == ()


def test_an_object_that_is_not_recognised_is_not_unlisted_but_a_taller_thing_is():
    kinect = Kinect(changed_scene(SCENE, {"object": {"box": [0.14, 0.1]}}), clutter=[CAN])
    tracker = Tracker(SCENE, kinect.intrinsics)
    assert_outlines(watch(tracker, kinect), CAN)
    assert tracker.problem


def test_the_robots_base_and_keep_out_boxes_are_not_unlisted(scene):
    keep_out = [{"size": [0.06, 0.06, 0.2], "position": [*CAN.pose[:2], 0.1]}]
    robot = {"base": {"position": [0.3, 0.2, 0], "orientation": [0, 0, 1, 0]}, "keep_out": keep_out}
    scene = SCENE.replace(robot=robot)
    kinect = Kinect(scene, clutter=[CAN, Obstacle(disc=0.1, height=0.33, pose=(0.3, 0.2, 0))])
    assert watch(Tracker(scene, kinect.intrinsics), kinect, tip=None) == ()


def test_a_whole_franka_is_nothing_and_does_not_add_to_a_thing_under_it(cell):
    thing = Obstacle(disc=0.02, height=0.03, pose=(0.0, 0.2, 0))
    scene = cell.world.scene = cell.world.scene.replace(camera=SCENE.camera)
    kinect, reports = ArmKinect(cell.franka), []
    kinect.set_clutter([thing])
    tracker, due_s = Tracker(scene, kinect.intrinsics), [0.0]

    def see():
        if cell.world.time_s > due_s[-1]:
            due_s.append(cell.world.time_s + 2 * FRAME_PERIOD_S)
            reports.append(watch(tracker, kinect, 1, cell.world.object_pose(), cell.world.tip()))

    cell.world.on_step.append(see)
    cell.push(Push((0.0, -0.08), (0.0, -0.03)))
    cell.push(Push((-0.09, 0.03), (-0.04, 0.03)))
    assert len(reports) > 50
    for unlisted in set(reports):
        assert_outlines(unlisted, thing)
