"""Real MoveIt by itself, without our checks behind it. It needs a process of its own."""

import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from push_arm import Unplannable
from push_arm.jointed.inverse_kinematics import InverseKinematics
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.solids import Solid, fixed_solids
from push_arm.models import model_named
from push_core import Obstacle

HOME = np.array(model_named("panda").home)


@pytest.mark.skipif(not find_spec("moveit"), reason="needs a full ROS 2 with moveit_py")
def test_only_a_posture_that_allows_contact_may_touch_the_object(namespace):
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True, timeout=600)
    assert done.stdout.split() == ["refused", "planned", "refused"] * 3, done.stderr


def descend_into_each_shape():
    from push_arm.jointed.ros.parameters import ArmParameters
    from push_arm.moveit.planner import MoveItPlanner

    scene, settings = (
        runpy.run_path(Path(__file__).with_name("stand_ins.py"))["panda_scene"](),
        ArmParameters(),
    )
    planner = MoveItPlanner(settings, scene)
    kinematics = InverseKinematics(Chain(settings.description(scene)), HOME, [2, 6])
    postures = np.array([HOME, kinematics.posture_at(HOME, (0.1, 0.1, 0.06))])
    for shape in [
        {"box": (0.1, 0.1)},
        {"disc": 0.05},
        {"polygon": [(-0.05, -0.05), (0.05, -0.05), (0, 0.05)]},
    ]:
        for in_contact in (False, True, False):
            pushed = Solid.of("the object", Obstacle(**shape, height=0.07, pose=(0.1, 0.1, 0.3)), True)
            try:
                planner.check(postures, np.array([True, in_contact]), (*fixed_solids(scene, []), pushed))
                print("planned", flush=True)
            except Unplannable:
                print("refused", flush=True)


if __name__ == "__main__":
    descend_into_each_shape()
    os._exit(0)
