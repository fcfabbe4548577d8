import itertools
import threading

import numpy as np
import pytest

from push_arm import Stage, Track
from push_core import ErrorCode, InputError, Obstacle, Pose2D, Push, PushError, Scene, TableState
from push_core.data.dataset import Manifest
from push_core.pose import into_frame, pose_errors
from push_sim import live
from push_sim.arm.free_tip import FreeTip
from push_sim.cell import SimulatedCell
from push_sim.data.collection import collect_episode
from push_sim.mujoco.world import MujocoWorld
from push_sim.physics import Physics
from push_sim.truth import TruthObserver
from push_sim.world import STEP_S, World

ORIGIN = Pose2D(0, 0, 0)
OBJECTS = [
    {"box": (0.12, 0.1), "height": 0.07},
    {"disc": 0.06, "height": 0.01},
    {"polygon": [(-0.06, -0.05), (0.1, -0.05), (0.1, 0), (0, 0), (0, 0.08), (-0.06, 0.08)], "height": 0.03},
]


def push_once(world, push):
    SimulatedCell(world).executor.execute(push, TableState(world.scene.object, world.object_pose()))


@pytest.mark.parametrize("prism", OBJECTS)
def test_a_pushed_object_ends_against_the_tip_and_then_stays_put(prism):
    scene = Scene.example().replace(object=prism)
    with World(scene) as world:
        push_once(world, Push((-0.085, 0.01), (-0.04, 0.01)))
        pushed = world.object_pose()
        assert pushed.x > 0.02
        gap = scene.object.footprint.distances(into_frame(pushed, (-0.04, 0.01))) - scene.contact_radius_m
        assert gap == pytest.approx(0, abs=0.0005)
        push_once(world, Push((0.0, 0.2), (0.05, 0.2)))
        missed = world.object_pose()
        assert pose_errors(missed, pushed) == pytest.approx((0, 0), abs=5e-4)
        for _ in range(round(3600 / STEP_S) if prism is OBJECTS[0] else round(60 / STEP_S)):
            world.step()
        assert world.object_pose() == missed


def test_nothing_planned_before_a_stop_is_executed():
    with World(Scene.example()) as world:
        tip, parked = FreeTip(world), world.tip()
        (plan,) = tip.plan(
            [Track.line(parked, (0.1, 0.1, 0.2), 0.25, 1, Stage.TRANSIT)],
            TableState.of(world.scene, world.object_pose()),
        )
        tip.stop()
        with pytest.raises(PushError) as raised:
            tip.execute(plan, id)
        assert (raised.value.code, world.tip()) == (ErrorCode.CANCELED, parked)


def test_a_motion_does_not_resume_after_the_simulator_was_frozen_for_longer_than_its_lease():
    with World(Scene.example()) as world:
        paced, parked = live.LiveWorld(world, 0, itertools.count(step=5).__next__), world.tip()
        with paced.watched(1.0), pytest.raises(PushError, match="ARM_FAULT: the simulator stood still"):
            paced.step((0.0, 0.0, 0.2))
        assert world.tip() == parked
        with paced.watched(60.0):
            paced.step((0.0, 0.0, 0.2))
        assert world.tip() == (0.0, 0.0, 0.2)


def test_nothing_moves_between_a_snapshots_stamp_and_its_poses():
    with World(Scene.example()) as world:
        paced, parked = live.LiveWorld(world, 0), world.tip()
        stepping = threading.Thread(target=paced.step, args=[(0.0, 0.0, 0.2)])

        def now_s():
            stepping.start()
            stepping.join(0.1)
            return 7.0

        assert paced.snapshot(now_s)[1:] == (parked, 7.0)
        stepping.join()
        assert world.tip() != parked


def test_an_object_that_falls_off_is_lost():
    with World(Scene.example(), start=Pose2D(0.47, 0, 0)) as world:
        for _ in range(120):
            world.step()
        with pytest.raises(PushError, match="OBJECT_LOST"):
            TruthObserver(world).observe(None)


@pytest.mark.parametrize(
    ("recipe", "longest_m"), [("paper-basic", 0.03), ("paper-improved", 0.05), ("wide", 0.12)]
)
def test_an_episode_depends_only_on_its_seed_and_number(recipe, longest_m):
    manifest = Manifest(recipe=recipe, seed=3, pushes=6)
    episode = collect_episode(manifest, 40)
    assert not np.array_equal(collect_episode(manifest, 41).rows, episode.rows)
    assert np.array_equal(collect_episode(manifest, 40).rows, episode.rows)
    assert episode.rows[0, 2] == pytest.approx(np.radians(40))
    assert 0.001 <= episode.travels_m.min() <= episode.travels_m.max() <= longest_m


def test_no_contact_of_one_push_throws_the_object_in_the_next():
    episode = collect_episode(Manifest(recipe="paper-basic", seed=0, pushes=10), 120)
    assert (np.hypot(*episode.motions[:, :2].T) < episode.travels_m + 0.001).all()


def test_a_window_without_a_display_is_refused(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="DISPLAY"):
        World(Scene.example(), gui=True)


@pytest.mark.parametrize(("engine", "is_published"), [(World, False), (World, True), (MujocoWorld, False)])
def test_the_tip_is_parked_clear_of_a_tall_wall_along_the_far_edge(engine, is_published):
    walls = (Obstacle(box=(0.9, 0.04), height=0.25, pose=(0.0, 0.29, 0.0)),)
    scene = Scene.example().replace(obstacles=() if is_published else walls)
    with engine(scene, Physics(), ORIGIN) as world:
        if is_published:
            world.set_obstacles(walls)
        table = TableState(scene.object, ORIGIN, walls)
        SimulatedCell(world).executor.execute(Push((-0.085, 0.0), (-0.04, 0.0)), table)
        assert world.object_pose().x > 0.02


def test_a_stuck_object_stays_put_also_when_an_arm_steps_the_world_itself():
    scene = Scene.example()
    with World(scene) as world:
        paced = live.LiveWorld(world, speed=0.0)
        paced.stick_object()
        push_once(world, Push((-0.085, 0.01), (-0.04, 0.01)))
        assert world.object_pose() == pytest.approx(ORIGIN, abs=1e-6)
        world.place_tip((-0.1, 0.0, 0.1))  # It has gone into the object.
        paced.place_object(ORIGIN)
        push_once(world, Push((-0.085, 0.01), (-0.04, 0.01)))
        assert world.object_pose().x > 0.02
