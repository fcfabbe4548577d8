import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from push_core import Footprint
from push_core.geometry.clearance import StaticObstacles
from push_core.geometry.contacts import Contacts
from push_core.pose import compose, from_frame, into_frame, motion_between, pose_errors, rotate, wrap

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
poses = st.tuples(st.floats(-0.2, 0.2), st.floats(-0.2, 0.2), st.floats(-7, 7))
L_SHAPE = Footprint.polygon([(0, 0), (0.14, 0), (0.14, 0.04), (0.04, 0.04), (0.04, 0.11), (0, 0.11)])
TEETH = np.linspace(0, math.tau, 120, endpoint=False)
GEAR = Footprint.polygon(rotate([1.0, 0.0], TEETH) * (0.09 + 0.015 * np.sin(9 * TEETH))[:, None])
FOOTPRINTS = [Footprint.box(0.12, 0.1), Footprint.box(0.3, 0.01), Footprint.disc(0.05), L_SHAPE, GEAR]
footprints = st.sampled_from(FOOTPRINTS)


@seeded
@given(poses, poses)
def test_a_motion_leads_from_one_pose_to_the_other(a, b):
    assert pose_errors(compose(a, motion_between(a, b)), b) == pytest.approx((0, 0), abs=1e-12)
    assert into_frame(a, from_frame(a, b[:2])) == pytest.approx(b[:2], abs=1e-12)
    assert abs(wrap(a[2])) <= math.pi


@seeded
@given(footprints, poses)
def test_signed_distances_agree_with_shapely(footprint, point):
    place = shapely.Point(point[:2])
    expected = footprint.shape.exterior.distance(place) * (-1 if footprint.shape.contains(place) else 1)
    assert footprint.distances(point[:2]) == pytest.approx(expected, abs=1e-4)


@settings(seeded, max_examples=150)
@given(footprints, poses, footprints, poses)
def test_gaps_agree_with_shapely_and_see_every_overlap(moving, pose, fixed, place):
    obstacles = StaticObstacles([(fixed, place)])
    stroke = np.array([*pose[:2], pose[1], -pose[0]])
    for gap, expected in [
        (
            obstacles.gaps_to_footprint(moving, np.array(pose), 1.0),
            moving.placed(pose).distance(fixed.placed(place)),
        ),
        (
            obstacles.gaps_to_strokes(stroke, 0.0, 1.0),
            shapely.LineString(stroke.reshape(2, 2)).distance(fixed.placed(place)),
        ),
    ]:
        assert max(gap, 0) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("footprint", FOOTPRINTS)
def test_a_possible_push_starts_clear_and_runs_its_length_after_contact(footprint):
    contacts = Contacts(footprint, 0.0125)
    actions = np.random.default_rng(0).uniform([0, -1, 0.001], [contacts.perimeter_m, 1, 0.1], (500, 3))
    pushes = contacts.pushes(actions)
    possible = contacts.are_possible(actions, pushes)
    assert possible.mean() > 0.8
    assert footprint.distances(pushes[possible, :2]).min() > 0.0125 + 0.005
    engaged = footprint.contact_travels(pushes, 0.0125)
    assert engaged[possible] == pytest.approx(actions[possible, 2], abs=1e-4)


def test_either_winding_and_a_closed_ring_give_one_footprint():
    ring = [*L_SHAPE.points[2:], *L_SHAPE.points[:3]]
    assert Footprint.polygon(ring) == Footprint.polygon(ring[::-1]) == L_SHAPE


def test_convex_parts_tile_the_footprint():
    parts = [shapely.Polygon(part) for part in L_SHAPE.convex_parts()]
    assert all(part.convex_hull.area == pytest.approx(part.area) for part in parts)
    assert shapely.union_all(parts).symmetric_difference(L_SHAPE.shape).area < 1e-12


@pytest.mark.parametrize(
    ("footprint", "order"),
    [(Footprint.box(0.12, 0.1), 2), (Footprint.box(0.1, 0.098), 4), (L_SHAPE, 1), (Footprint.disc(0.05), 1)],
)
def test_symmetry(footprint, order):
    assert footprint.symmetry == order


def test_twins_cover_the_same_ground_when_the_frame_is_off_centre():
    footprint = Footprint.polygon([(0, 0), (0.12, 0), (0.12, 0.1), (0, 0.1)])
    first, second = footprint.twins((0.1, 0.2, 0.3))
    assert footprint.placed(first).symmetric_difference(footprint.placed(second)).area < 1e-12
    assert pose_errors(first, second)[1] == pytest.approx(math.pi)


@pytest.mark.parametrize("origin", [(0.0, 0.0), (0.2, 0.0), (-0.05, 0.3)])
def test_the_outlines_shift_and_its_spread_do_not_depend_on_the_frame(origin):
    box, frame = Footprint.box(0.08, 0.06), (*origin, 0.0)
    moved = Footprint.polygon(into_frame(frame, box.vertices))
    before, after = (0.1, 0.0, 0.5), (0.1, 0.0, 0.6)
    assert moved.shift_m(compose(before, frame), compose(after, frame)) == pytest.approx(0.1 * math.sin(0.05))
    poses = compose(np.random.default_rng(0).normal(before, [0.001, 0.0005, 0.02], (4000, 3)), frame)
    assert moved.shift_std_m(compose(before, frame), np.cov(poses.T)) == pytest.approx(0.002, rel=0.05)


def test_a_disc_that_turns_has_not_moved():
    assert Footprint.disc(0.05).shift_m((0, 0, 0), (0.003, 0.004, 2.0)) == pytest.approx(0.005)


@pytest.mark.parametrize("other", [GEAR, L_SHAPE, Footprint.box(0.01, 0.01), Footprint.disc(0.004)])
@pytest.mark.parametrize("depths", [True, False])
def test_gaps_of_a_detailed_outline_are_exact_and_see_what_lies_wholly_inside(other, depths):
    poses = np.random.default_rng(0).uniform([-0.22, -0.22, -3], [0.22, 0.22, 3], (200, 3))
    for moving, fixed in [(GEAR, other), (other, GEAR)]:
        gaps = StaticObstacles([(fixed, (0, 0, 0))]).gaps_to_footprint(moving, poses, 0.05, depths)
        expected = shapely.distance([moving.placed(pose) for pose in poses], fixed.shape)
        assert np.maximum(gaps, 0) == pytest.approx(np.minimum(expected, 0.05), abs=1e-5)


def test_the_point_of_a_spike_is_no_place_to_push():
    contacts = Contacts(Footprint.polygon([(0, -0.04), (0.2, 0), (0, 0.04)]), 0.01)
    actions = np.column_stack([np.linspace(0, contacts.perimeter_m, 999), np.zeros(999), np.full(999, 0.01)])
    pushes = contacts.pushes(actions)
    touched = pushes[
        contacts.are_possible(actions, pushes), 2:
    ]  # One radius on, the centre is at the contact.
    assert 0.004 < np.linalg.norm(touched - (0.2, 0), axis=1).min() < 0.006
    assert np.linalg.norm(touched - (0, 0.04), axis=1).min() < 1e-4
