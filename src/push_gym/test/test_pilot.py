import numpy as np

from push_core import Pose2D, Scene
from push_dynamics import load_model
from push_gym.pilot import Endless, Pilot, Stride
from push_perception.outside.frozen import FrozenPoseCheck
from push_sim.world import World


def test_a_noisy_pose_that_holds_for_a_step_does_not_pass_for_a_frozen_sensor(monkeypatch):
    verdicts, repeated_s = [], FrozenPoseCheck.repeated_s

    def noted(check, estimate):
        verdicts.append((check.is_noisy, seconds := repeated_s(check, estimate)))
        return seconds

    monkeypatch.setattr(FrozenPoseCheck, "repeated_s", noted)
    scene, rng = Scene.example(), np.random.default_rng(0)
    goal = Endless(Pose2D(0.04, 0.03, 0.5), 0.002, 0.02)
    pilot = Pilot(scene, Stride(0.004), load_model("default"), 0, 0.0005)
    with World(scene, start=Pose2D(0, 0, 0)) as world:
        world.place_tip((-0.2, 0.02, 0.025))
        for _ in range(300):
            seen = Pose2D.of(rng.normal(world.object_pose(), [0.0002, 0.0002, 0.002]))
            step = pilot.step(goal, np.array(world.tip()[:2]), seen)
            for place in world.tip() + np.outer(np.arange(1, 9) / 8, [*step, 0]):
                world.step(tuple(place))
    assert {seconds for is_noisy, seconds in verdicts if is_noisy} == {0}
