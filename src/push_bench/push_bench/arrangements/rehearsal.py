"""Arrangements through `real.launch.py` and Franka's driver, on the robot of `push rehearse`."""

import os
from pathlib import Path

import numpy as np
import yaml

from push_bench.arm.goals import new_folder
from push_bench.arrangements.suite import is_in_place
from push_bench.arrangements.tasks import scattered
from push_bench.report import Options, Report, Section
from push_controller import PoseGoal
from push_core import InputError, Scene
from push_core.scene.topics import of_object
from push_tools import ros_setup
from push_tools.output import notes, progress


def arrange(options: Options) -> Report:
    """Each task scatters all the objects anew, from where the last one left them."""
    path = os.environ.get("REHEARSAL_SCENE")
    if not (path and (scene := Scene.load(path)).objects):
        raise InputError("this suite needs `push rehearse`, with a --scene that has several objects")
    folder, rng, rows = new_folder("arrange-rehearsal"), np.random.default_rng([options.seed, 23]), []
    with ros_setup.connected("") as node:
        from push_bench.arm.ros.rehearsal import RehearsalOperator
        from push_sim.ros.truth import TRUE_POSES, TruthListener

        operator = RehearsalOperator(node, Path(path), folder)
        truths = {
            name: TruthListener(node, poses=of_object(scene, name, TRUE_POSES)) for name in scene.prisms
        }
        with operator.launched("goals", "confirm:=false"):
            operator.check_and_park()
            for number in progress(range(options.count or 5), "tasks"):
                targets, file = scattered(rng, scene), folder / f"goals-{number}.yaml"
                file.write_text(
                    yaml.safe_dump({"goals": {name: list(pose) for name, pose in targets.items()}})
                )
                result = operator.ask("send", "--goals", str(file))
                goals = {name: PoseGoal(target) for name, target in targets.items()}
                is_true = is_in_place(scene, goals, {name: each.pose_now() for name, each in truths.items()})
                outcome = result["error_msg"] or ("reached" if is_true else "false success")
                rows.append({"outcome": outcome, "pushes": result["pushes"], "seconds": result["seconds"]})
                notes.print(rows[-1])
                if result["error_code"]:
                    operator.run("recover")
                    operator.run("home")
    return Report([Section("Arrangements through the real launch", rows)])
