import numpy as np
import pytest

from push_arm.jointed.trajectory import Trajectory
from push_core import Scene
from push_perception.camera import View
from push_sim.arm.body import check_acceptable
from push_sim.arm.view import draw_triangles
from push_sim.kinect.camera import Kinect


@pytest.mark.parametrize(
    ("times_s", "angle", "final_speed", "reason"),
    [([0, 1, 1], 0, 0, "must rise"), ([0, 1, 2], 0, 5e-5, "not zero"), ([0, 1, 2], np.nan, 0, "not finite")],
)
def test_the_controller_rejects_what_the_real_one_does(times_s, angle, final_speed, reason):
    with pytest.raises(ValueError, match=reason):
        check_acceptable(Trajectory(np.array(times_s), np.full((3, 7), angle), np.full((3, 7), final_speed)))


def test_triangles_have_the_same_depth_as_the_surface_that_they_tile():
    kinect = Kinect(Scene.example())
    table_m = kinect.ideal(None, None)
    depth_m = np.full_like(table_m, np.inf)
    square = np.array([(-0.2, -0.2, 0), (0.2, -0.2, 0), (0.2, 0.2, 0), (-0.2, 0.2, 0)])
    draw_triangles(
        depth_m, View.of(kinect.table_from_camera, kinect.intrinsics), square[[[0, 1, 2], [0, 3, 2]]]
    )
    drawn = np.isfinite(depth_m)
    assert drawn.sum() > 40_000
    assert np.abs(depth_m - table_m)[drawn].max() < 1e-5
