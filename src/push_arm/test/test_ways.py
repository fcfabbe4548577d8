"""The tip's tracks keep the scene's limits, by geometry that the code does not share."""

import math

import numpy as np
import pytest
import shapely

from push_arm import Stage, Track
from push_arm.motion.stroke import Order, Stroke
from push_arm.motion.track import STEP_S
from push_arm.motion.ways import Ways
from push_core import Obstacle, Pose2D, Push, Scene, TableState
from push_core.geometry.contacts import Contacts

EXAMPLE, ORIGIN = Scene.example(), Pose2D(0, 0, 0)
U = np.divide([(-7, -5), (7, -5), (7, 5), (3.5, 5), (3.5, -1), (-3.5, -1), (-3.5, 5), (-7, 5)], 100).tolist()
OBJECTS = [EXAMPLE.object, {"polygon": U, "height": 0.03}, {"disc": 0.12, "height": 0.015}]


def with_pusher(scene, **keys):
    return scene.replace(pusher={**dict(scene.pusher), **keys})


def quickest(scene, tip, push):
    return next(Ways(scene, TableState.of(scene, ORIGIN), tip, push).tracks(), None)


def gaps_m(prism, pose, points):
    aside_m = shapely.distance(prism.footprint.placed(pose), shapely.points(points[:, :2]))
    return np.hypot(aside_m, np.maximum(points[:, 2] - prism.height, 0)) - EXAMPLE.pusher.radius


def peaks(track):
    points = np.pad(track.positions, ((1, 1), (0, 0)), mode="edge")
    return [np.linalg.norm(np.diff(points, n, axis=0), axis=1).max() / track.step_s**n for n in (1, 2)]


@pytest.mark.parametrize("lifts", [True, False])
@pytest.mark.parametrize("shape", OBJECTS)
def test_every_way_is_clear_within_the_limits_and_slow_near_the_object(shape, lifts):
    post = Obstacle(box=(0.03, 0.08), height=0.1, pose=(0.185, 0, 0))
    scene = with_pusher(EXAMPLE.replace(object=shape, obstacles=[post]), lifts=lifts, acceleration=0.8)
    contacts, rng = Contacts(scene.object.footprint, scene.contact_radius_m), np.random.default_rng(0)
    found = 0
    for left, met in rng.uniform(0, contacts.perimeter_m, (12, 2)):
        action = np.array([met, rng.normal(0, 0.3), 0.02])
        push = Push.of(contacts.pushes(action))
        if contacts.are_possible(action, push.array):
            track = quickest(scene, (*contacts.centres(np.array(left)), scene.tip_height_m), push)
            points, found = track.positions, found + 1
            near_m = gaps_m(scene.object, ORIGIN, points)
            assert points[-1, :2] == pytest.approx(push.end)
            assert np.all(np.array(peaks(track)) <= (0.25, 0.8))
            assert near_m[~track.in_contact].min() > 0.002
            assert track.speeds_m_s[near_m < 0.005].max() <= 0.1
            assert gaps_m(post, post.pose, points).min() >= scene.clearance - 0.0002
            assert lifts or np.ptp(points[:, 2]) < 1e-9
    assert found >= 8


def test_the_tip_goes_round_a_tall_box_and_over_a_wide_flat_disc_and_never_stops_on_the_way():
    round_ = quickest(EXAMPLE, (0.0725, 0, 0.025), Push((0, -0.0725), (0, -0.03)))
    flat = EXAMPLE.replace(object={"disc": 0.14, "height": 0.015})
    over = quickest(flat, (0.153, 0, flat.tip_height_m), Push((-0.163, 0), (-0.12, 0)))
    assert (Stage.LIFT in round_.stages, Stage.LIFT in over.stages) == (False, True)
    assert min(track.speeds_m_s[24:-24].min() for track in (round_, over)) > 0.01


def test_a_tip_that_is_never_lifted_stays_over_the_table_or_has_no_way():
    narrow = with_pusher(EXAMPLE.replace(table={"size": (0.6, 0.11)}, camera=None), lifts=False)
    tip, push = (0.0725, 0, 0.025), Push((-0.0825, 0), (-0.04, 0))
    assert quickest(narrow, tip, push) is None
    assert quickest(with_pusher(narrow, lifts=True), tip, push) is not None


@pytest.mark.parametrize("from_s", np.arange(0.1, 1.3, 0.2))
def test_a_track_brakes_on_its_own_curve_within_the_limits(from_s):
    track = quickest(EXAMPLE, (0.0725, 0, 0.025), Push((-0.0825, 0), (-0.04, 0)))
    braked = track.braked(from_s, 1.0)
    assert braked.duration_s < from_s + 0.45
    assert peaks(braked)[1] < 1.05
    line = shapely.LineString(track.positions[:, :2])
    assert shapely.distance(line, shapely.points(braked.positions[:, :2])).max() < 1e-4


@pytest.mark.parametrize(("turn_rad", "stops"), [(0.0, False), (0.8, False), (1.5, True)])
def test_a_stroke_joins_the_next_push_without_a_stop_unless_the_corner_is_sharp(turn_rad, stops):
    class Steered:
        watch_s = 0.02

        def follow(self, track):
            self.track = track

    first, table = Push((-0.0825, 0), (-0.04, 0)), TableState.of(EXAMPLE, ORIGIN)
    second = Push(first.end, (-0.04 + 0.03 * math.cos(turn_rad), 0.03 * math.sin(turn_rad)))
    orders = iter([Order(second, TableState.of(EXAMPLE, Pose2D(0.0325, 0, 0)), False), None])
    track = Track.line((*first.start, 0.025), (*first.end, 0.025), 0.1, 1.0, Stage.PUSH)
    stroke = Stroke(EXAMPLE, arm := Steered(), track, Order(first, table, True), lambda: next(orders))
    for step in range(0, 300, 4):
        stroke.watch(step * STEP_S)
    assert arm.track.end == pytest.approx((*second.end, 0.025))
    assert arm.track.positions[:90] == pytest.approx(track.positions[:90])
    assert np.all(np.array(peaks(arm.track)) <= (0.1, 1.0))
    assert (arm.track.speeds_m_s[24:-24].min() < 0.02) == stops
