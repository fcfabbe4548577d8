"""Goals that follow each other, on a table whose obstacles change, with no ROS graph."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from push_arm import Execution, Stage
from push_controller import Arranger, PoseGoal, PushPlanner
from push_controller.execution.live_scene import LiveScene
from push_controller.execution.runner import GoalRunner, Request
from push_controller.execution.succession import Succession
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, PushError, Scene
from push_core.waiting import Clock, wait_until
from push_perception.observer import PoseStream, StreamObserver, Timeouts

SCENE = Scene.example().replace(camera=None)
HUNG_S = 300
ORDERS = itertools.count()


class Job:
    def __init__(self):
        self.order, self.reason, self.events, self.progress = next(ORDERS), None, [], []

    def stop(self, code, message):
        self.reason = self.reason or PushError(code, message)

    def check(self):
        if self.reason:
            raise self.reason


class Cell:
    """The arm stays in transit until `go` is set, and then makes each push. `fault` ends any push."""

    def __init__(self, table, threads):
        self.table, self.threads, self.live = table, threads, LiveScene(SCENE)
        self.go, self.moving, self.fault, self.planned_among = threading.Event(), threading.Event(), None, []
        self.succession, self.jobs = Succession(HUNG_S), []
        self.runner = GoalRunner(
            self.live, lambda check: {"object": self.observer(check)}, self, self.succession, self.stop_all
        )

    def stop_all(self, fault):
        for job in self.jobs:
            job.stop(ErrorCode.ARM_FAULT, fault)

    def observer(self, interrupt):
        def look(*_):
            return Estimate(self.table.pose)

        return SimpleNamespace(
            observe=look, glance=look, seen_by=look, newest=look(), check=interrupt, unlisted=()
        )

    def tip(self):
        return None

    def execute(self, push, table, monitor, *_):
        assert not self.moving.is_set(), "two goals use the arm"
        self.planned_among.append(table.obstacles)
        self.moving.set()
        try:
            assert wait_until(self.go.is_set, HUNG_S, lambda: monitor(Stage.TRANSIT, 0.0))
        finally:
            self.moving.clear()
            if self.fault:
                raise self.fault
        self.table.push(push)
        return Execution(push, 0.0)

    def arrive(self):
        self.jobs.append(job := Job())
        return job

    def send(self, x, before_planning=lambda: None, job=None):
        job = job or self.arrive()

        def new_planner(scene):
            before_planning()
            return PushPlanner(scene, PoseGoal(Pose2D(x, 0.0, 0.0)), model="limit-surface")

        request = Request(job, x, new_planner, job.events.append, job.progress.append)
        job.outcome = self.threads.submit(lambda: self.runner.run(request).error_code)
        return job

    def cancel(self, job):
        self.succession.note_cancel(job)
        job.stop(ErrorCode.CANCELED, "cancelled")

    def start(self, x):
        request = self.send(x)
        assert self.moving.wait(HUNG_S)
        return request


@pytest.fixture
def cell(tabletop):
    with ThreadPoolExecutor(64) as threads:
        yield (cell := Cell(tabletop(SCENE), threads))
        cell.stop_all("the test is over")


def test_a_valid_goal_takes_over_once_the_arm_has_stopped(cell):
    first, second = cell.start(0.1), cell.send(-0.05)
    assert first.outcome.result(HUNG_S) is ErrorCode.PREEMPTED
    cell.go.set()
    assert second.outcome.result(HUNG_S) is ErrorCode.NONE
    assert cell.table.pose.x == pytest.approx(-0.05, abs=0.003)


def test_a_bad_goal_leaves_the_running_one_alone(cell):
    first, running, bad = cell.start(0.05), cell.runner.planner, cell.send(3.0)
    assert bad.outcome.result(HUNG_S) is ErrorCode.UNREACHABLE
    assert cell.runner.planner is running
    cell.go.set()
    assert first.outcome.result(HUNG_S) is ErrorCode.NONE


def test_a_new_obstacle_withdraws_the_push_and_the_next_is_planned_round_it(cell):
    goal, post = cell.start(0.05), Obstacle(disc=0.02, height=0.05, pose=(0.3, 0.2, 0.0))
    cell.live.set_obstacles([post])
    assert wait_until(lambda: len(cell.planned_among) == 2, HUNG_S)
    cell.go.set()
    assert goal.outcome.result(HUNG_S) is ErrorCode.NONE
    assert cell.planned_among[:2] == [(), (post,)]
    assert [event.reason for event in goal.events if event.reason] == ["withdrawn"]


def test_cancelling_a_goal_that_is_still_being_planned_stops_the_tip_at_once(cell):
    planning, may_plan = threading.Event(), threading.Event()
    first = cell.start(0.1)
    second = cell.send(-0.05, lambda: planning.set() or may_plan.wait(HUNG_S))
    assert planning.wait(HUNG_S)
    cell.cancel(second)
    assert first.outcome.result(HUNG_S) is ErrorCode.CANCELED
    may_plan.set()
    assert second.outcome.result(HUNG_S) is ErrorCode.CANCELED
    assert len(cell.planned_among) == 1


@pytest.mark.parametrize("code", [ErrorCode.NONE, ErrorCode.CANCELED])
def test_the_same_goal_sent_again_continues_the_running_one_and_shares_its_end(cell, code):
    first, again = cell.start(0.05), cell.send(0.05)
    assert wait_until(lambda: again.progress, HUNG_S)
    assert len(cell.planned_among) == 1
    cell.cancel(again) if code else cell.go.set()
    assert [job.outcome.result(HUNG_S) for job in (first, again)] == [code, code]
    assert again.events == []


def test_a_cancel_does_not_claim_a_stop_that_the_arm_has_not_confirmed(cell):
    planning = threading.Event()
    first = cell.start(0.1)
    second = cell.send(-0.05, lambda: planning.set() or first.outcome.result(HUNG_S))
    assert planning.wait(HUNG_S)
    cell.fault = PushError(ErrorCode.ARM_FAULT, "the arm has not confirmed a stop")
    second.stop(ErrorCode.CANCELED, "cancelled")
    cell.succession.note_cancel(second)
    assert [job.outcome.result(HUNG_S) for job in (first, second)] == [ErrorCode.ARM_FAULT] * 2


def test_a_fault_also_ends_a_goal_whose_frame_is_still_being_looked_up(cell):
    first, slow = cell.start(0.1), cell.arrive()
    cell.fault = PushError(ErrorCode.ARM_FAULT, "a reflex")
    cell.go.set()
    assert first.outcome.result(HUNG_S) is ErrorCode.ARM_FAULT
    assert cell.send(-0.05, job=slow).outcome.result(HUNG_S) is ErrorCode.ARM_FAULT
    assert len(cell.planned_among) == 1


def test_a_slow_goal_does_not_preempt_a_newer_one_that_has_joined_the_running_one(cell):
    first, slow, again = cell.start(0.05), cell.arrive(), cell.send(0.05)
    assert wait_until(lambda: again.progress, HUNG_S)
    cell.send(-0.05, job=slow)
    assert wait_until(lambda: slow.events, HUNG_S)
    cell.go.set()
    codes = [job.outcome.result(HUNG_S) for job in (first, slow, again)]
    assert codes == [ErrorCode.NONE, ErrorCode.PREEMPTED, ErrorCode.NONE]


def test_a_goal_that_was_preempted_is_not_continued_but_started_afresh(cell):
    first, other = cell.start(0.05), cell.send(-0.05)
    assert first.outcome.result(HUNG_S) is ErrorCode.PREEMPTED
    again = cell.send(0.05)
    assert other.outcome.result(HUNG_S) is ErrorCode.PREEMPTED
    cell.go.set()
    assert again.outcome.result(HUNG_S) is ErrorCode.NONE


def test_a_burst_of_goals_is_answered_and_the_newest_valid_one_wins(cell):
    *older, winner, bad = [cell.send(0.02 + index / 1000) for index in range(39)] + [cell.send(3.0)]
    assert {job.outcome.result(HUNG_S) for job in older} == {ErrorCode.PREEMPTED}
    cell.go.set()
    assert [job.outcome.result(HUNG_S) for job in (winner, bad)] == [ErrorCode.NONE, ErrorCode.UNREACHABLE]


def test_a_bug_in_planning_is_not_blamed_on_the_arm(cell):
    job = cell.send(0.05, lambda: 1 / 0)
    assert job.outcome.result(HUNG_S) is ErrorCode.INTERNAL_ERROR
    assert "ZeroDivisionError" in job.events[-1].error_msg


def test_a_bug_in_the_middle_of_an_arrangement_is_no_success(cell):
    job, goals, cell.fault = (
        cell.arrive(),
        {"object": PoseGoal(Pose2D(0.05, 0.0, 0.0))},
        RuntimeError("a bug"),
    )
    cell.go.set()
    request = Request(job, 0, lambda scene: Arranger(scene, goals, model="limit-surface"), job.events.append)
    done = cell.runner.run(request)
    assert (done.phase, done.error_code, done.moving) == ("done", ErrorCode.INTERNAL_ERROR, "")


@pytest.mark.parametrize(
    ("problem", "code"),
    [
        pytest.param(ErrorCode.OBJECT_LOST, ErrorCode.OBJECT_LOST, id="hidden"),
        pytest.param(ErrorCode.CAMERA_FAULT, ErrorCode.CAMERA_FAULT, id="covered"),
        pytest.param(None, ErrorCode.CAMERA_FAULT, id="silent"),
    ],
)
def test_parking_goes_on_while_the_object_is_hidden_but_not_once_the_camera_fails(cell, problem, code):
    frames, parked = [], []
    stream = PoseStream(lambda: 0.0, clock=Clock(lambda: len(frames) / 30, lambda: None))

    def observers(interrupt):
        observer = cell.observer(interrupt)
        observer.check, look = StreamObserver(stream, None, Timeouts(), interrupt).check, observer.observe

        def observe(*_):
            if cell.planned_among:
                stream.report(lost := PushError(ErrorCode.OBJECT_LOST, "hidden"))
                raise lost
            return look()

        observer.observe = observe
        return {"object": observer}

    def park(interrupt):
        for frame in range(90):
            frames.append(frame)
            if problem:
                stream.report(PushError(problem, "no pose"))
            interrupt()
        return not parked.append(1)

    cell.runner = GoalRunner(cell.live, observers, cell, cell.succession, cell.stop_all, clear_view=park)
    cell.go.set()
    assert cell.send(0.1).outcome.result(HUNG_S) is code
    assert bool(parked) == (problem is ErrorCode.OBJECT_LOST)


def test_parking_asks_the_observer_of_the_object_that_moves_whether_the_camera_works(cell):
    lid = {"disc": 0.03, "height": 0.02, "pose": [-0.3, 0.2, 0]}
    scene, parked = SCENE.replace(object=None, objects={"lid": lid, "box": dict(SCENE.object)}), []

    def observers(interrupt):
        box, still = cell.observer(interrupt), Estimate(Pose2D(*lid["pose"]))
        look = box.observe

        def observe(*_):
            if cell.planned_among:
                raise PushError(ErrorCode.OBJECT_LOST, "hidden")
            return look()

        def check(needs_object=True):
            if not needs_object:
                raise PushError(ErrorCode.CAMERA_FAULT, "silent")

        box.observe, box.check = observe, check
        idle = SimpleNamespace(newest=still, observe=lambda *_: still, check=lambda needs_object: None)
        return {"lid": idle, "box": box}

    def park(interrupt):
        interrupt()
        return not parked.append(1)

    runner = GoalRunner(LiveScene(scene), observers, cell, cell.succession, cell.stop_all, clear_view=park)
    cell.go.set()
    job, goals = cell.arrive(), {"box": PoseGoal(Pose2D(0.1, 0, 0))}
    request = Request(job, 0, lambda scene: Arranger(scene, goals, model="limit-surface"), job.events.append)
    done = runner.run(request)
    assert (done.error_code, parked) == (ErrorCode.CAMERA_FAULT, []), done.error_msg
