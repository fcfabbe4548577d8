"""Pushes during which the table changes."""

from types import SimpleNamespace

import pytest

from push_arm import Stage
from push_arm.motion.executor import Withdrawn
from push_controller.execution.guard import GuardedExecutor
from push_controller.execution.live_scene import LiveScene
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Push, PushError, Scene, TableState
from push_core.scene.things import Prism
from push_perception.observer import PoseStream, StreamObserver, Timeouts

BOX, PLANNED = Scene.example().object, Pose2D(0.0, 0.0, 0.0)
FAR_FRAME = Prism(polygon=[(0.15, -0.05), (0.25, -0.05), (0.25, 0.05), (0.15, 0.05)], height=0.05)


def post(x):
    return Obstacle(disc=0.02, height=0.05, pose=(x, 0.2, 0))


class Cell:
    """An arm that reports (stage, the object's pose) moments. Its reports come `late` frames behind."""

    def __init__(self, moments, pose=PLANNED, shape=BOX, late=0):
        self.moments, self.late, self.done, self.live = moments, late, 0, LiveScene(Scene.example())
        self.table, self.stream = TableState(shape, PLANNED), PoseStream(lambda: 1000.0)
        self.stream.add(Estimate(Pose2D(*pose)))
        observer = StreamObserver(self.stream, None, Timeouts(1e9, 1e9, 1e9))
        observer.glance = lambda: self.stream.newest
        self.guard = GuardedExecutor(SimpleNamespace(execute=self.execute), self.live, observer)

    def execute(self, push, table, monitor, *_):
        for _, pose in self.moments:
            self.done += 1
            self.stream.add(Estimate(Pose2D(*pose), stamp_s=self.done))
            if (reported := self.done - self.late) > 0:
                monitor(self.moments[(reported - 1) % len(self.moments)][0], reported)
        return "made"

    def push(self):
        return self.guard.execute(Push((-0.09, 0.0), (-0.03, 0.0)), self.table)


@pytest.mark.parametrize("late", [0, 1])
def test_what_the_tip_itself_moves_stops_nothing_even_if_the_arms_reports_are_late(late):
    stages = [Stage.LIFT, Stage.TRANSIT, Stage.DESCEND, Stage.PUSH, Stage.STEP_ASIDE]
    poses = [(x, 0, 0) for x in (0, 0.002, 0, 0.04, 0.04)]
    assert Cell(list(zip(stages, poses, strict=True)), late=late).push() == "made"


@pytest.mark.parametrize(
    ("shape", "moved"),
    [(BOX, (-0.02, 0, 0)), (BOX, (0, 0.007, 0)), (BOX, (0, 0, 0.1)), (FAR_FRAME, (0, 0, 0.03))],
)
def test_the_tip_does_not_come_down_on_an_object_that_was_moved_or_turned(shape, moved):
    moments = [(Stage.LIFT, PLANNED), (Stage.TRANSIT, moved), (Stage.DESCEND, moved)]
    cell = Cell(moments, shape=shape)
    with pytest.raises(Withdrawn):
        cell.push()
    assert cell.done == 2


def test_a_new_obstacle_stops_any_stage():
    cell = Cell([(Stage.PUSH, PLANNED)])
    cell.live.set_obstacles([post(0.3)])
    with pytest.raises(Withdrawn, match="the obstacles changed"):
        cell.push()


def test_jitter_changes_no_scene_until_it_adds_up_and_a_small_move_stops_no_push():
    cell = Cell([(Stage.PUSH, PLANNED)])
    cell.live.set_obstacles([post(0.3), post(-0.3)])
    cell.table = TableState.of(planned := cell.live.scene, PLANNED)
    cell.live.set_obstacles([post(-0.3002), post(0.3003)])
    assert cell.live.scene is planned
    cell.live.set_obstacles([post(-0.3002), post(0.302)])
    assert (cell.live.obstacles()[1], cell.push()) == (post(0.302), "made")
    cell.live.set_obstacles([post(-0.3002), post(0.303)])
    with pytest.raises(Withdrawn):
        cell.push()


def test_nothing_moves_if_the_object_has_moved_since_the_look_and_that_cannot_go_on_for_ever():
    cell = Cell([(Stage.LIFT, PLANNED)], pose=(0.02, 0, 0))
    for _ in range(9):
        with pytest.raises(Withdrawn):
            cell.push()
    with pytest.raises(PushError, match="the object moved by itself") as raised:
        cell.push()
    assert (raised.value.code, cell.done) == (ErrorCode.NO_PROGRESS, 0)


def test_a_thing_that_the_camera_newly_sees_stops_the_push_and_a_known_one_does_not():
    cell = Cell([(Stage.PUSH, PLANNED)])
    cell.stream.unlisted = (post(0.3),)
    with pytest.raises(Withdrawn, match="the camera saw something new"):
        cell.push()
    cell.table = TableState(BOX, PLANNED, cell.stream.unlisted)
    assert cell.push() == "made"
