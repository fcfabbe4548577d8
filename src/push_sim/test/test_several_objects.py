"""Several objects under the simulated Kinect: each keeps its name, or is reported lost."""

import math

import numpy as np
import pytest

from push_core import ErrorCode, InputError, Obstacle, Pose2D, Push, PushError, Scene, TableState
from push_perception import Tracker
from push_sim.cell import SimulatedCell
from push_sim.kinect import Kinect
from push_sim.kinect.camera import FRAME_PERIOD_S
from push_sim.world import World

BOX = {"box": (0.08, 0.06), "height": 0.03}
ELL = {"polygon": [(0, 0), (0.1, 0), (0.1, 0.03), (0.03, 0.03), (0.03, 0.08), (0, 0.08)], "height": 0.03}
SHAPES = {"a": BOX, "b": BOX, "ell": ELL, "lid": {"disc": 0.04, "height": 0.02}}
POSES = {
    "a": Pose2D(-0.2, 0.05, 3.0),
    "b": Pose2D(0.0, -0.1, 0.4),
    "ell": Pose2D(0.15, 0.1, -1.0),
    "lid": Pose2D(0.25, -0.12, 0.0),
}
TIP = (0.0, 0.28, 0.2)


def scene_with(stated):
    return Scene.example().replace(
        objects={name: {**SHAPES[name], "pose": stated.get(name)} for name in SHAPES}
    )


class Watch:
    """A camera and a tracker, which fails the test as soon as it gives an object a wrong pose."""

    def __init__(self, stated=POSES):
        self.kinect, self.time_s = Kinect(scene_with(stated)), 0.0
        self.tracker = Tracker(self.kinect.scene, self.kinect.intrinsics)

    def show(self, poses, hidden=(), frames=2, after_s=0.0):
        """The names of the objects that are lost afterwards. Those that are `hidden` give no depth."""
        self.time_s += after_s
        covers = {name: pose for name, pose in {**POSES, **poses}.items() if name in hidden}
        is_covered = self.kinect.ideal(covers, None) < self.kinect.ideal(None, None)
        for _ in range(frames):
            self.time_s += FRAME_PERIOD_S
            depth_m = np.where(is_covered, 0, self.kinect.render(poses, TIP) * 0.001)
            for name, seen in self.tracker.update_all(depth_m, self.time_s, TIP).items():
                assert math.dist(seen.pose[:2], poses[name][:2]) < 0.002, name
        return set(self.tracker.problems)


def test_rough_poses_tell_look_alikes_and_fronts_apart():
    watch = Watch({name: Pose2D(x + 0.03, y - 0.02, yaw + 0.5) for name, (x, y, yaw) in POSES.items()})
    seen = watch.tracker.update_all(watch.kinect.render(POSES, TIP) * 0.001, tip=TIP)
    assert np.array([seen[name].pose for name in POSES]) == pytest.approx(
        np.array([*POSES.values()]), abs=0.02
    )
    assert seen["a"].unlisted == ()
    with pytest.raises(InputError, match="update_all"):
        watch.tracker.update(np.zeros((480, 640)))


def test_look_alikes_need_a_pose_for_all_but_one():
    watch = Watch({})
    assert watch.show(POSES) == {"a", "b"}
    assert "may be a or b, which look alike: give each its pose" in watch.tracker.problems["a"].message
    assert not Watch({"b": POSES["b"]}).show(POSES)


def test_one_look_alike_may_be_carried_anywhere():
    watch = Watch()
    assert not watch.show(POSES)
    assert not watch.show(POSES | {"a": Pose2D(-0.08, -0.13, 0.4)})
    assert watch.tracker.unlisted == ()


def test_look_alikes_that_both_move_unseen_are_lost_until_one_is_put_back():
    watch, moved = Watch(), POSES | {"a": Pose2D(0.03, -0.06, 0.0), "b": Pose2D(-0.16, 0.0, 1.0)}
    assert not watch.show(POSES)
    assert watch.show(moved, after_s=2.0) == {"a", "b"}
    problem = watch.tracker.problems["b"]
    assert problem.code is ErrorCode.OBJECT_LOST
    assert "put b back as it stood at (0.000, -0.100)" in problem.message.replace("-0.000", "0.000")
    assert len(watch.tracker.unlisted) == 2  # The arm must still avoid them.
    assert not watch.show(POSES | {"a": Pose2D(-0.3, -0.15, 0.0)}, frames=6)
    assert watch.tracker.unlisted == ()


def test_a_hidden_object_does_not_take_its_look_alike():
    watch = Watch()
    assert not watch.show(POSES)
    assert watch.show(POSES, hidden="a", frames=8) == {"a"}
    assert watch.show(POSES, hidden="ab") == {"a", "b"}
    assert watch.tracker.unlisted == ()
    pushed = POSES | {"b": Pose2D(-0.05, -0.07, 0.7)}
    assert watch.show(pushed, hidden="a", after_s=0.5) == {"a"}
    carried = POSES | {"b": Pose2D(-0.3, -0.15, 0.0)}  # Now either may be the one in view.
    assert watch.show(carried, hidden="a", after_s=0.5) == {"a", "b"}
    assert not watch.show(carried)


def test_an_object_that_was_taken_away_does_not_take_one_that_comes_to_its_place():
    start = POSES | {"a": Pose2D(-0.1, -0.1, 0.4)}
    watch = Watch(start)
    assert not watch.show(start)
    del start["a"]
    assert watch.show(start) == {"a"}
    for x in np.linspace(-0.01, -0.1, 10):
        assert watch.show(start | {"b": Pose2D(x, -0.1, 0.4)}, after_s=0.05) == {"a"}


def test_look_alikes_keep_their_names_while_one_shoves_the_other():
    def row(x):
        return POSES | {"a": Pose2D(x - 0.2, 0.0, 0.0), "b": Pose2D(max(x - 0.12, -0.1), 0.02, 0.0)}

    watch = Watch(row(0.0))
    for x in np.linspace(0.0, 0.12, 13):
        watch.show(row(x), frames=1, after_s=0.067)
    assert not watch.show(row(0.12))


def test_a_thing_among_the_objects_is_unlisted_even_while_one_stays_away():
    watch, rest = Watch(), {name: pose for name, pose in POSES.items() if name != "ell"}
    watch.kinect.set_clutter([Obstacle(disc=0.015, height=0.02, pose=(0.1, 0.0, 0.0))])
    watch.show(rest)
    assert watch.show(rest, after_s=1.0) == {"ell"}
    assert [each.pose[:2] for each in watch.tracker.unlisted] == [pytest.approx((0.1, 0.0), abs=0.005)]


def test_an_object_that_is_lost_beside_the_tip_is_no_obstacle_until_the_tip_has_left():
    watch, rest = Watch(), {name: pose for name, pose in POSES.items() if name != "lid"}
    watch.show(POSES)
    beside, elsewhere = (0.25, -0.05, 0.1), (0.44, -0.28, 0.1)
    watch.tracker.update_all(watch.kinect.render(POSES, beside) * 0.001, watch.time_s + 0.1, beside)
    watch.kinect.set_clutter([Obstacle(box=(0.04, 0.025), height=0.02, pose=POSES["lid"])])
    for start_s, tip, things in (0.5, beside, 0), (2.5, elsewhere, 1):
        for time_s in watch.time_s + start_s + np.arange(10) / 5:
            watch.tracker.update_all(watch.kinect.render(rest, tip) * 0.001, time_s, tip)
        assert (list(watch.tracker.problems), len(watch.tracker.unlisted)) == (["lid"], things)


def test_looks_at_several_objects_share_their_frames():
    with World(scene_with({}), start=POSES) as world:
        cell = SimulatedCell(world, Kinect(world.scene))
        for _ in range(2):
            looks = {name: observer.observe(0.0) for name, observer in cell.observers.items()}
        ended_s = world.time_s
        assert all(each.frame_stamps_s[0] == pytest.approx(FRAME_PERIOD_S) for each in looks.values())
        for name, observer in cell.observers.items():
            assert looks[name].pose == pytest.approx(POSES[name], abs=0.01)
            assert ended_s - 0.04 < observer.sight().stamp_s <= ended_s == world.time_s


def test_an_object_that_the_holder_hides_is_seen_once_the_view_is_cleared():
    objects = {
        "box": {**BOX, "pose": (0, -0.06, 0)},
        "cap": {"disc": 0.02, "height": 0.02, "pose": (0, 0.005, 0)},
    }
    with World(Scene.example().replace(objects=objects)) as world:
        cell, poses = SimulatedCell(world, Kinect(world.scene)), world.object_poses()
        cell.observers["cap"].observe(None)
        table = TableState.of(world.scene.focus("box", poses), poses["box"])
        cell.executor.execute(Push((0.0, -0.12), (0.0, -0.101)), table)
        with pytest.raises(PushError, match="cap: the object is not in view"):
            cell.observers["cap"].observe(None)
        cell.clear_view()
        assert cell.observers["cap"].observe(None).pose[:2] == pytest.approx(poses["cap"][:2], abs=0.002)
