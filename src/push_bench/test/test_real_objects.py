"""Goals to 3 mm and 2° through the camera, with objects that are small, soft or not as the scene says."""

import pytest

from push_bench.cases import Case
from push_bench.episodes import run_in
from push_controller import PoseGoal
from push_core import ErrorCode, Pose2D, Scene
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import Flaws, Kinect
from push_sim.physics import Physics
from push_sim.world import World

BOX = {"box": (0.12, 0.10), "height": 0.07}
TRIANGLE = {"polygon": [(-0.0381, 0), (0.019, -0.033), (0.019, 0.033)], "height": 0.012}
SQUARE = {"box": (0.045, 0.045), "height": 0.03}


@pytest.mark.parametrize(
    ("listed", "real", "flaws"),
    [
        pytest.param(TRIANGLE, TRIANGLE, Flaws(), id="triangle"),
        pytest.param(SQUARE, SQUARE, Flaws(), id="square"),
        pytest.param(BOX, {**BOX, "box": (0.123, 0.103)}, Flaws(), id="larger"),
        pytest.param(BOX, {**BOX, "box": (0.117, 0.097)}, Flaws(), id="smaller"),
        pytest.param(BOX, BOX, Flaws(rounding_m=0.003, bulge_m=0.0005), id="soft"),
    ],
)
def test_the_goal_is_truly_reached(listed, real, flaws):
    scene, true_scene = (Scene.example().replace(object=prism) for prism in (listed, real))
    case = Case(scene, Physics(), Pose2D(-0.04, 0.0, 0.1), PoseGoal(Pose2D(0.04, 0.03, 0.6)), 0, "")
    with World(true_scene, case.physics, case.start) as world:
        outcome = run_in(world, SimulatedCell(world, Kinect(true_scene, flaws=flaws), scene=scene), case)
    assert outcome.code is ErrorCode.NONE, outcome.message
    assert outcome.errors[-1][0] < 0.003
    assert outcome.errors[-1][1] < 0.035
