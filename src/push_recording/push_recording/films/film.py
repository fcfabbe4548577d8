"""What a picture of a task shows at each moment."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from push_arm.arm import Position
from push_controller import Phase, PoseGoal
from push_core import Pose2D, Push, PushError, Scene
from push_core.pose import Array
from push_recording.bags.arrangements import task_starting_with
from push_recording.bags.goals import RecordedGoal, pose_of, push_of


@dataclass(frozen=True, eq=False)
class Cue:
    """What holds between two events: which object is `moving`, and the plan of the task's `number`th push.

    `scene` has every object. `route` is the (N, 3) poses of the way round the obstacles.
    """

    scene: Scene
    moving: str
    number: int = 0
    push: Push | None = None
    predicted: Pose2D | None = None
    route: Array = field(default_factory=lambda: np.zeros((0, 3)))


@dataclass(frozen=True)
class Moment:
    """`poses` has the objects that have been seen. `tip` is None if it was not recorded."""

    time_s: float
    poses: Mapping[str, Pose2D]
    tip: Position | None
    cue: Cue


class Film:
    """One task, with a goal for each object that has one, and the (N, 3) path if one was prescribed.

    `is_true` says that the poses are the simulator's own, and not a sensor's.
    """

    def __init__(self, is_true: bool) -> None:
        self.is_true = is_true
        self.goals: dict[str, PoseGoal] = {}
        self.path = np.zeros((0, 3))
        self.moments: list[Moment] = []
        self.cue: Cue | None = None
        self._goal: RecordedGoal | None = None

    def add_event(self, event: Any) -> None:
        """Take in a `PushEvent`, from a bag or, for a single goal, from ROS."""
        self._goal = goal = self._goal or task_starting_with(event, "", "", 0.0)
        goal.add(event, 0.0)
        last, cue = self.cue, self.take_up(goal, goal.pushes)
        if event.phase == Phase.PUSHING:
            plan = push_of(event.planned), pose_of(event.predicted), np.reshape(event.route, (-1, 3))
            self.cue = Cue(cue.scene, cue.moving, cue.number + 1, *plan)
        elif last and last.moving == cue.moving and event.phase != Phase.DONE:
            self.cue = replace(last, scene=cue.scene)  # A plan is shown until the next one.

    def take_up(self, goal: RecordedGoal, number: int) -> Cue:
        """Note where a goal wants the objects, unless it was invalid, and show no plan."""
        self.path, self.cue = goal.waypoints, Cue(goal.scene, goal.moving, number)
        with suppress(PushError):
            self.goals = goal.end_goals()
        return self.cue

    def add_moment(self, time_s: float, poses: Mapping[str, Pose2D], tip: Position | None) -> None:
        """The object that is moving needs no name, and one that is left out stays where it was.

        The film begins once there has been an event and a pose.
        """
        if not (cue := self.cue):
            return
        last = self.moments[-1] if self.moments else Moment(time_s, {}, tip, cue)
        known = {name or cue.moving: pose for name, pose in poses.items() if math.isfinite(sum(pose))}
        if self.moments and time_s <= last.time_s:
            self.moments.pop()
        if poses := {**last.poses, **known}:
            self.moments.append(Moment(max(time_s, last.time_s), poses, tip, cue))

    def errors(self, moment: Moment) -> tuple[float, float] | None:
        """The largest distance and angle between an object and its goal."""
        errors = [
            goal.aim(moment.cue.scene.focus(name, {}), pose, None).errors(pose)
            for name, goal in self.goals.items()
            if (pose := moment.poses.get(name))
        ]
        return tuple(np.max(errors, axis=0)) if errors else None

    def bounds(self) -> Array:
        """The (2, 2) lowest and highest corner of what is worth seeing, with room for the tip."""
        scene, poses = self.moments[-1].cue.scene, [each.poses.values() for each in self.moments]
        targets = [goal.target for goal in self.goals.values()]
        groups = [*poses, targets, self.path, [each.pose for each in scene.obstacles]]
        points = np.array([pose[:2] for group in groups for pose in group])
        half_m = np.divide(scene.table.size, 2)
        points = np.nan_to_num(points).clip(-half_m, half_m)  # A goal that was refused may be anywhere.
        reach_m = max(prism.footprint.outer_radius_m for prism in scene.prisms.values())
        margin_m = reach_m + 4 * scene.pusher.radius
        return np.array([points.min(axis=0) - margin_m, points.max(axis=0) + margin_m])
