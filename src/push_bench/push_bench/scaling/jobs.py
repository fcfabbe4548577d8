"""Inputs of any size, each with the work that a user would ask for on it."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from push_controller import PathGoal, Phase, PoseGoal, PushPlanner
from push_controller.execution.event_fields import EVENT_VERSION, build_pose, build_time
from push_core import Pose2D, Push, Scene, TableState
from push_core.data.dataset import Dataset, Manifest
from push_core.data.episodes import COLUMNS, Episode
from push_core.data.tables import read_path, read_push_table
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, rotate
from push_dynamics import History, Query, load_model
from push_dynamics.evaluation import one_step_errors
from push_perception import Intrinsics, Tracker
from push_perception.detection.frame_files import read_frame
from push_perception.detection.objects import detect
from push_perception.images import decode_depth
from push_recording.analysis.report import render_report
from push_recording.analysis.study import Study
from push_recording.analysis.tables import tables_of
from push_recording.bags.messages import EVENTS, TOPICS, build, encode
from push_recording.bags.reader import read_recording
from push_recording.bags.writer import BagWriter
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import HEIGHT, WIDTH, Kinect
from push_sim.live import LiveWorld
from push_sim.world import World
from push_tools.trials.protocol import listed_trials

Work = Callable[[], object]

_START = Pose2D(0.0, 0.0, 0.0)
_GOAL = PoseGoal(Pose2D(0.15, 0.03, 0.5))
_PUSHES_A_GOAL = 4
_PUSHES_AN_EPISODE = 20


def _with_outline(vertices: int, rng: Generator) -> Scene:
    """A scene whose object is concave, with three lobes, and 12 cm across."""
    angles = np.arange(vertices) * math.tau / vertices
    radii_m = 0.05 + 0.012 * np.cos(3 * angles + rng.uniform(0, 0.1)) + 0.004 * np.sin(angles)
    outline = rotate([1.0, 0.0], angles) * radii_m[:, None]
    return Scene.example().replace(object={"polygon": outline.tolist(), "height": 0.04})


def _with_obstacles(count: int, rng: Generator) -> Scene:
    """Posts on both sides of a lane to the goal."""
    places = rng.uniform([-0.4, 0.16, -3], [0.4, 0.28, 3], (count, 3))
    places[::2, 1] *= -1
    posts = [
        {"box": rng.uniform(0.01, 0.02, 2).tolist(), "height": 0.04, "pose": at} for at in places.tolist()
    ]
    return Scene.example().replace(obstacles=posts)


def _saved(scene: Scene, folder: Path) -> Path:
    (folder / "scene.yaml").write_text(scene.to_yaml(), encoding="utf-8")
    return folder / "scene.yaml"


def _planning(scene: Scene, folder: Path) -> Work:
    file = _saved(scene, folder)
    return lambda: PushPlanner(Scene.load(file), _GOAL).next_push(_START)


def _finding(scene: Scene, rng: Generator, pixels: int = WIDTH * HEIGHT) -> Work:
    lens, depth_mm = _image(scene, pixels, rng)
    data, (height, width) = depth_mm.astype("<u2").tobytes(), depth_mm.shape

    def find() -> None:
        tracker = Tracker(scene, lens)
        if not tracker.update(decode_depth(data, "16UC1", height, width, 2 * width, False)):
            raise RuntimeError(f"the tracker's time means nothing, as it failed: {tracker.problem}")

    return find


def _image(scene: Scene, pixels: int, rng: Generator) -> tuple[Intrinsics, Array]:
    """The simulated Kinect's view, resampled to about so many pixels."""
    kinect = Kinect(scene, int(rng.integers(2**32)))
    lens, zoom = kinect.intrinsics, math.sqrt(pixels / (WIDTH * HEIGHT))
    depth_mm = ndimage.zoom(kinect.render(_START, None), zoom, order=0, mode="nearest", grid_mode=True)
    centre = (np.array([lens.cx, lens.cy]) + 0.5) * zoom - 0.5
    return Intrinsics(lens.fx * zoom, lens.fy * zoom, *centre), depth_mm


def _csv(folder: Path, header: str, rows: Array) -> Path:
    np.savetxt(folder / "table.csv", rows, "%.6f", ",", header=header, comments="")
    return folder / "table.csv"


def _pushes(count: int, rng: Generator) -> Array:
    """(count, 4) pushes on the example's box, in its frame."""
    scene = Scene.example()
    contacts = Contacts(scene.object.footprint, scene.contact_radius_m)
    return contacts.pushes(rng.uniform([0, -0.5, 0.005], [contacts.perimeter_m, 0.5, 0.05], (count, 3)))


def _rows(count: int, rng: Generator) -> Array:
    """The rows of an episode in which the box is put back after each push."""
    pushes = _pushes(count, rng)
    shifts = 0.6 * (pushes[:, 2:] - pushes[:, :2])
    return np.column_stack([np.zeros((count, 3)), pushes, shifts, rng.normal(0, 0.05, count)])


def push_table(count: int, folder: Path, rng: Generator) -> Path:
    return _csv(folder, ",".join(["episode", *COLUMNS]), np.column_stack([np.ones(count), _rows(count, rng)]))


def _analysis(goals: int, pushes: int, folder: Path, rng: Generator) -> Work:
    scene, time_s = Scene.example().to_yaml(), 1.0
    with BagWriter(folder / "bag") as bag:
        for _ in range(goals):
            goal_id = build("unique_identifier_msgs/msg/UUID", uuid=rng.integers(256, size=16))
            for count, row in enumerate(_rows(pushes + 1, rng)):
                stroke = build("push_msgs/msg/Push", **dict(zip(COLUMNS[3:7], row[3:7], strict=True)))
                after, stamp = build_pose(build, Pose2D.of(row[7:])), build_time(build, time_s := time_s + 1)
                fields: dict[str, Any] = {
                    **{"version": EVENT_VERSION, "goal_id": goal_id, "scene": scene, "pushes": count},
                    **{"header": build("std_msgs/msg/Header", stamp=stamp), "pose_stamp": stamp},
                    **{"has_estimate": True, "pose": after, "predicted": after},
                    **{"has_execution": count > 0, "planned": stroke, "measured": stroke},
                    "phase": Phase.PLANNING if count < pushes else Phase.DONE,
                }
                bag.write(EVENTS, time_s, encode(build(TOPICS[EVENTS], **fields)))

    def analyze() -> str:
        study = Study([read_recording(folder / "bag")])
        return render_report(study, tables_of(study))

    return analyze


def plan_for_outline(vertices: int, folder: Path, rng: Generator) -> Work:
    return _planning(_with_outline(vertices, rng), folder)


def find_outline(vertices: int, folder: Path, rng: Generator) -> Work:
    return _finding(_with_outline(vertices, rng), rng)


def simulate_outline(vertices: int, folder: Path, rng: Generator) -> Work:
    scene = _with_outline(vertices, rng)

    def simulate() -> None:
        with World(scene) as world:
            executor = SimulatedCell(LiveWorld(world, speed=0.0)).executor
            executor.execute(Push((0.09, 0.0), (0.05, 0.0)), TableState(scene.object, _START))

    return simulate


def load_obstacles(count: int, folder: Path, rng: Generator) -> Work:
    file = _saved(_with_obstacles(count, rng), folder)
    return lambda: Scene.load(file)


def plan_among_obstacles(count: int, folder: Path, rng: Generator) -> Work:
    return _planning(_with_obstacles(count, rng), folder)


def find_among_obstacles(count: int, folder: Path, rng: Generator) -> Work:
    return _finding(_with_obstacles(count, rng), rng)


def plan_along_path(waypoints: int, folder: Path, rng: Generator) -> Work:
    """Round and round a circle through the start, with a waypoint every millimetre."""
    radius_m = rng.uniform(0.07, 0.08)
    points = rotate([radius_m, 0.0], np.arange(waypoints) * 0.001 / radius_m) - [radius_m, 0.0]
    file = _csv(folder, "x,y", points)
    return lambda: PushPlanner(Scene.example(), PathGoal(read_path(file))).next_push(_START)


def read_table(count: int, folder: Path, rng: Generator) -> Work:
    file = push_table(count, folder, rng)
    return lambda: read_push_table(file, Scene.example())


def evaluate_table(count: int, folder: Path, rng: Generator) -> Work:
    file = push_table(count, folder, rng)
    return lambda: one_step_errors(load_model("default"), read_push_table(file, Scene.example()))


def check_trials(count: int, folder: Path, rng: Generator) -> Work:
    file = _csv(folder, "x,y,yaw", rng.uniform(-0.1, 0.1, (count, 3)))
    return lambda: listed_trials(file, Scene.example(), _START)


def read_data_set(episodes: int, folder: Path, rng: Generator) -> Work:
    dataset = Dataset.begin(folder, Manifest(recipe="wide", seed=0, pushes=_PUSHES_AN_EPISODE))
    episode = Episode(_with_outline(12, rng).object.footprint, 0.01, _rows(_PUSHES_AN_EPISODE, rng))
    for numbers in dataset.missing(episodes):
        dataset.write(numbers, [episode] * len(numbers))
    return dataset.episodes


def detect_in_image(pixels: int, folder: Path, rng: Generator) -> Work:
    lens, depth_mm = _image(Scene.example(), pixels, rng)
    Image.fromarray(depth_mm).save(folder / "depth.png", compress_level=1)
    return lambda: detect(read_frame(folder / "depth.png", lens).points)


def find_in_image(pixels: int, folder: Path, rng: Generator) -> Work:
    return _finding(Scene.example(), rng, pixels)


def roll_out(count: int, folder: Path, rng: Generator) -> Work:
    scene, pushes = Scene.example(), _pushes(count, rng).reshape(-1, _PUSHES_A_GOAL, 4)
    query = Query(scene.object.footprint, scene.contact_radius_m, History(), pushes, along=8)
    return lambda: load_model("default").rollout(query)


def analyze_goals(goals: int, folder: Path, rng: Generator) -> Work:
    return _analysis(goals, _PUSHES_A_GOAL, folder, rng)


def analyze_pushes(pushes: int, folder: Path, rng: Generator) -> Work:
    return _analysis(1, pushes, folder, rng)
