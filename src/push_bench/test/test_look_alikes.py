"""Cells of the tracking benchmark in which a neighbour, or another turn of the object, matches well."""

import numpy as np
import pytest

from push_bench.perception.views import Conditions, random_sight
from push_core.pose import pose_errors
from push_perception import Tracker
from push_sim.kinect.camera import Flaws

SHADOWED = Conditions(Flaws(), shadow_counts=False)
WORST = Conditions(Flaws(stereo=True, fills_holes=True), imperfect=True)


@pytest.mark.parametrize(
    ("cell", "conditions"),
    [
        pytest.param((0, 98), SHADOWED, id="the tip of a large neighbour"),
        pytest.param((0, 13), WORST, id="a disc beside a small pentagon"),
        pytest.param((7, 149), WORST, id="a longer L that is half out of view"),
        pytest.param((1, 42), WORST, id="a small heptagon"),
        pytest.param((1, 48), WORST, id="a small quadrilateral"),
    ],
)
def test_the_tracker_gives_the_true_pose_or_none(cell, conditions):
    sight = random_sight(np.random.default_rng(cell), conditions)
    *present, absent = (
        sight.kinect.render(pose, sight.tip) * 0.001 for pose in (sight.pose, sight.pose, None)
    )
    tracker = Tracker(sight.scene, sight.kinect.intrinsics)
    for estimate in filter(None, map(tracker.update, present)):
        assert pose_errors(estimate.pose, sight.pose)[0] < 0.008
    assert tracker.update(absent) is None
    assert Tracker(sight.scene, sight.kinect.intrinsics).update(absent) is None
