import json

import joblib
import numpy as np
import pytest
from PIL import Image

from push_bench.command import bench
from push_bench.outside.multimodal_expert import ArenaExpert
from push_core import InputError, Pose2D, Scene
from push_core.pose import pose_errors
from push_sim.world import World


def test_push_t_is_played_and_filmed(tmp_path):
    with joblib.parallel_config(backend="sequential"):
        bench("push-t", count=1, out=tmp_path, film=tmp_path / "t.gif")
    (section,) = json.loads((tmp_path / "push-t.json").read_text())["sections"]
    assert [row["successes"] for row in section["rows"]] == [1, 1]
    with Image.open(tmp_path / "t.gif") as film:
        assert film.n_frames >= section["rows"][0]["most steps"] > 10


def test_the_arenas_expert_copes_with_noise_and_a_box_of_another_size():
    """Our own simulator stands in for the arena, with its units and its steps."""
    scene = Scene.example().replace(object={"box": (0.104, 0.116), "height": 0.07})
    expert, target, rng = ArenaExpert(0.0075, 0.17, seed=0), (0.1, 0.03, 0.6), np.random.default_rng(0)
    with World(scene, start=Pose2D(-0.05, 0, 0)) as world:
        world.place_tip((-0.116, 0.02, 0.025))
        for _ in range(300):
            seen = rng.normal([*world.object_pose(), *world.tip()[:2]], [0.001, 0.001, 0.02, 0.001, 0.001])
            action = expert(np.append(target, seen) / np.tile([0.3, 0.175, np.pi], 3)[:8])
            for place in world.tip() + np.outer(np.arange(1, 9) / 240, [*(action * 0.02 - 0.1), 0]):
                world.step(tuple(place))
            if is_near := np.less(pose_errors(world.object_pose(), target), (0.0075, 0.17)).all():
                break
    assert is_near


def test_multimodal_names_the_checkout_that_it_needs(tmp_path):
    with pytest.raises(InputError, match="pushing-multimodal"):
        bench("multimodal", data=tmp_path, out=tmp_path)
