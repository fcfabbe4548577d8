import numpy as np
import pytest

from push_controller import random_pose, reset_object
from push_core import PushError, Scene
from push_core.pose import into_frame, pose_errors
from push_sim.cell import SimulatedCell
from push_sim.world import World

REGION = (0.2, -0.1, 0.05, 0.1)
POST = {"disc": 0.02, "height": 0.05, "pose": (0.2, 0.1, 0)}


def test_random_poses_fill_the_region_and_keep_off_obstacles():
    scene = Scene.example().replace(obstacles=[POST])
    poses = np.array([random_pose(scene, seed, REGION) for seed in range(40)])
    assert (np.abs(poses[:, :2] - (0.125, 0)) <= (0.075, 0.1)).all()
    assert (np.ptp(poses, axis=0) > (0.1, 0.1, 5)).all()
    assert scene.object.footprint.distances(into_frame(poses, (0.2, 0.1))).min() > 0.07
    with pytest.raises(PushError, match="another region"):
        random_pose(scene, 0, (50, -100, 200, 100))


@pytest.mark.parametrize("lifts", [True, False])
def test_a_reset_reaches_its_seeds_pose_and_leaves_the_tip_clear(lifts):
    scene = Scene.example().replace(pusher={"radius": 0.0125, "lifts": lifts})
    with World(scene) as world:
        cell = SimulatedCell(world)
        assert reset_object(scene, cell.observer, cell.executor, 3, REGION).reached
        pose, tip = world.object_pose(), world.tip()
    assert np.less_equal(pose_errors(pose, random_pose(scene, 3, REGION)), (0.003, 0.035)).all()
    assert scene.object.footprint.distances(into_frame(pose, tip[:2])) > 0.04
