import math

import numpy as np
import pytest

from push_core import Footprint, InputError, PushError, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import compose, from_frame, into_frame, motion_between, pose_errors
from push_core.push import pushes_from_frame
from push_dynamics import MODEL_NAMES, History, Query, load_model
from push_dynamics.adaptive.identify import identify
from push_dynamics.analytic import limit_surface
from push_dynamics.support import check_slides, check_trained_on

BOX = Footprint.box(0.12, 0.1)
TRIANGLE = Footprint.polygon([(0, 0), (0.15, 0), (0, 0.12)])
RADIUS = 0.0125


def random_pushes(footprint, count, radius=RADIUS, seed=0):
    contacts = Contacts(footprint, radius)
    low, high = [0, -0.4, 0.01], [contacts.perimeter_m, 0.4, 0.03]
    return contacts.pushes(np.random.default_rng(seed).uniform(low, high, (count, 3)))


def predict(name, footprint, pushes, history=None, radius=RADIUS):
    return load_model(name).rollout(Query(footprint, radius, history or History(), pushes[:, None], along=4))


def slid(footprint, parameters, pushes, radius=RADIUS):
    slides = limit_surface.slide(footprint, radius, np.array(parameters, float), pushes)
    return limit_surface.from_centroid(footprint, slides.motions)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_every_model_knows_a_straight_push_a_turning_one_and_a_miss(name):
    pushes = np.array([[-0.0825, y, -0.0525, y] for y in (0.0, 0.04, 0.2)] + [[0, 0, 0, 0]])
    prediction = predict(name, BOX, pushes)
    straight, turning, miss, none = prediction.motions[:, 0]
    assert straight[:2] == pytest.approx((0.02, 0), abs=0.002)
    assert abs(straight[2]) < 0.03
    assert -0.3 < turning[2] < -0.07
    assert not miss.any()
    assert not none.any()
    assert prediction.along[:, 0, -1] == pytest.approx(prediction.motions[:, 0])
    assert (prediction.stds[:2] > 0).all()


@pytest.mark.parametrize("name", [name for name in MODEL_NAMES if name != "limit-surface"])
def test_shipped_weights_say_how_they_were_made(name):
    info = load_model(name).describe()
    assert info.command.startswith("push collect DATA --recipe")
    assert info.ranges.length_m[0] <= 0.12 <= info.ranges.length_m[1]
    longest_m = {"default": 0.12, "paper-improved": 0.05}.get(name, 0.03)
    assert info.ranges.push_m[1] == pytest.approx(longest_m, abs=0.0015)


def test_the_limit_surface_keeps_the_tip_on_the_outline():
    pushes = random_pushes(BOX, 200)
    gaps = BOX.distances(into_frame(slid(BOX, [0.1, 0, 0.3, 0, 0, 0, 0], pushes), pushes[:, 2:])) - RADIUS
    assert gaps.min() > -1e-4
    assert np.median(np.abs(gaps)) < 2e-5


def test_a_thin_pusher_still_pushes_when_the_object_is_smaller_than_declared():
    pushes = random_pushes(TRIANGLE, 30, radius=0.001)
    motions = slid(TRIANGLE, [0, 0, 0, -1, 0, 0, -0.03], pushes, radius=0.001)
    assert np.median(np.hypot(*motions[:, :2].T)) > 0.005


@pytest.mark.parametrize("footprint", [TRIANGLE, BOX])
@pytest.mark.parametrize("frame", [(0.07, -0.03, math.pi / 4), (0, 0, math.radians(1))])
@pytest.mark.parametrize("earlier", [0, 5])
def test_the_prediction_does_not_depend_on_where_the_object_has_its_frame(footprint, frame, earlier):
    moved = Footprint.polygon(from_frame(frame, footprint.vertices).round(6))
    made, pushes = np.split(random_pushes(footprint, 40), [earlier])
    motions = slid(footprint, [0.3, -0.2, 0.1, -0.8, 0, 0, 0], made)
    carried = compose(compose(frame, motions), motion_between(frame, (0, 0, 0)))
    history = History(pushes_from_frame(frame, made), carried)
    seen = predict("default", moved, pushes_from_frame(frame, pushes), history)
    expected = predict("default", footprint, pushes, History(made, motions))
    errors = np.abs(motion_between(frame, compose(seen.motions, frame)) - expected.motions)
    assert (errors < [1e-4, 1e-4, 1e-3]).all()
    assert seen.centroid_stds == pytest.approx(expected.centroid_stds, rel=0.02)


def test_a_bar_with_its_mass_near_one_end_is_known_after_two_pushes():
    bar, truth = Footprint.box(0.2, 0.06), [1.2, 0.1, -0.2, -1, 0, 0, 0]
    pushes = np.array([[x, -0.055, x, -0.01] for x in (0.0, 0.05)])
    history, uses = History(pushes, slid(bar, truth, pushes)), np.ones((1, 2), bool)
    belief = identify(bar, RADIUS, history, uses, load_model("default").prior)
    assert belief.lopsided > 0.95
    assert belief.parameters[0, 0] == pytest.approx(1.2, abs=0.15)


def test_the_default_model_learns_an_odd_object_despite_a_knock_and_grows_surer():
    truth = [0.35, -0.2, -0.5, -0.5, 0, 0, 0]
    earlier, pushes = random_pushes(BOX, 10, seed=1), random_pushes(BOX, 60)
    outcomes = slid(BOX, truth, earlier)
    outcomes[4] += (0.02, -0.01, 0.4)
    fresh, taught = (
        predict("default", BOX, pushes),
        predict("default", BOX, pushes, History(earlier, outcomes)),
    )
    errors = [pose_errors(p.motions[:, 0], slid(BOX, truth, pushes))[1].mean() for p in (fresh, taught)]
    assert errors[1] < errors[0] / 3
    assert taught.stds.mean() < fresh.stds.mean()


def test_a_paper_model_takes_a_box_that_is_longer_along_y():
    quarter = np.array([0, 0, math.pi / 2])
    pushes = random_pushes(BOX, 20)
    seen = predict("paper-basic", Footprint.box(0.1, 0.12), pushes_from_frame(quarter, pushes)).motions[:, 0]
    expected = predict("paper-basic", BOX, pushes).motions[:, 0]
    errors = np.abs(motion_between(quarter, compose(seen, quarter)) - expected)
    assert (errors < [0.001, 0.001, 0.01]).all()


@pytest.mark.parametrize("name", ["default", "limit-surface"])
def test_a_mirrored_push_on_the_mirrored_object_gives_the_mirrored_motion(name):
    mirrored, flip, signs = Footprint.polygon(TRIANGLE.vertices * [1, -1]), [1, -1, 1, -1], [1, -1, -1]
    pushes = random_pushes(TRIANGLE, 40)
    seen, expected = predict(name, mirrored, pushes * flip), predict(name, TRIANGLE, pushes)
    assert seen.motions * signs == pytest.approx(expected.motions, abs=1e-6)
    assert seen.stds == pytest.approx(expected.stds, abs=1e-6)


@pytest.mark.parametrize("name", ["default", "limit-surface", "no-history"])
def test_each_push_of_a_sequence_is_predicted_in_its_own_frame(name):
    pushes = random_pushes(BOX, 12)
    sequences = load_model(name).rollout(Query(BOX, RADIUS, History(), pushes.reshape(4, 3, 4)))
    assert sequences.motions.reshape(12, 1, 3) == pytest.approx(predict(name, BOX, pushes).motions, abs=1e-6)


def test_a_recurrent_model_takes_its_own_predictions_as_history():
    pushes = random_pushes(BOX, 3)
    motions = load_model("paper-basic").rollout(Query(BOX, RADIUS, History(), pushes[None])).motions[0]
    last = predict("paper-basic", BOX, pushes[2:], History(pushes[:2], motions[:2])).motions[0, 0]
    assert last == pytest.approx(motions[2], abs=1e-6)


@pytest.mark.parametrize(
    "truth", [[0.3, -0.2, -0.3, -0.7, 0.05, 0.0, 0], [0.0, 0.1, 0.3, -1.5, 0.0, -0.05, 0]]
)
def test_known_parameters_are_recovered(truth):
    pushes = random_pushes(BOX, 30)
    history, uses = History(pushes, slid(BOX, truth, pushes)), np.ones((1, 30), bool)
    belief = identify(BOX, RADIUS, history, uses, load_model("default").prior)
    assert (np.abs(belief.parameters[0] - truth) < [0.02, 0.02, 0.03, 0.2, 0.04, 0.04, 0.002]).all()


@pytest.mark.parametrize(
    ("name", "motion"),
    [
        ("default", [0.02037, -0.00455, -0.08498]),
        ("paper-basic", [0.02146, -0.00379, -0.06176]),
        ("paper-improved", [0.02086, -0.00383, -0.05995]),
        ("no-history", [0.02126, -0.00396, -0.06088]),
        ("lstm", [0.02168, -0.00408, -0.06008]),
        ("limit-surface", [0.02061, -0.00507, -0.08577]),
    ],
)
def test_shipped_weights_predict_what_they_did(name, motion):
    history = History(np.array([[0.02, -0.075, 0.02, -0.04]]), np.array([[-0.002, 0.019, 0.12]]))
    prediction = predict(name, BOX, np.array([[-0.085, 0.02, -0.05, 0.02]]), history)
    assert prediction.motions[0, 0] == pytest.approx(motion, abs=2e-5)


@pytest.mark.parametrize(
    ("name", "sections", "reason"),
    [
        ("default", {"object": {"box": (0.55, 0.2), "height": 0.05}}, "length, 0.55 m, is outside"),
        ("default", {"pusher": {"radius": 0.03}}, "pusher's radius"),
        ("paper-basic", {"object": {"disc": 0.06, "height": 0.05}}, "only boxes"),
        ("default", {"object": {"box": (0.1, 0.015), "height": 0.2}}, "would topple"),
        ("default", {"object": {"box": (0.1, 0.03), "height": 0.15}}, "would topple"),
        (
            "default",
            {"object": {"disc": 0.04, "height": 0.2}, "pusher": {"radius": 0.01, "height": 0.04}},
            "topple",
        ),
        ("default", {"pusher": {"radius": 0.0125, "height": 0.08}}, "ride over"),
    ],
)
def test_an_unsupported_object_is_refused_with_the_reason(name, sections, reason):
    def check(scene):
        check_trained_on(load_model(name).describe().ranges, scene)
        check_slides(scene)

    with pytest.raises(PushError, match=f"UNSUPPORTED_OBJECT.*{reason}"):
        check(Scene.example().replace(**sections))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "model.pt").write_bytes(b"\x80\x04 a pickle")
    with pytest.raises(InputError, match="not a weights file"):
        load_model(tmp_path / "model.pt")
    with pytest.raises(InputError, match="paper-basic, paper-improved"):
        load_model("papr-basic")


def test_a_tall_object_is_pushed_as_low_as_the_tip_can_go_and_a_squat_narrow_one_is_accepted():
    tall, squat = (
        Scene.example().replace(object={"box": (0.12, w), "height": h})
        for w, h in [(0.1, 0.25), (0.025, 0.025)]
    )
    check_slides(tall)
    check_slides(squat)
    assert tall.tip_height_m == squat.tip_height_m < Scene.example().tip_height_m
