"""A goal as a recording shows it, pieced together from its events."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np

from push_controller import Event, ObjectState, PathGoal, Phase, PoseGoal
from push_controller.planning.plan import Stretch
from push_core import ErrorCode, Estimate, Pose2D, Push, Scene
from push_core.pose import Array
from push_recording.bags.messages import seconds


@dataclass(frozen=True)
class RecordedLook:
    """The object at rest, and its distance and angle from the goal."""

    estimate: Estimate
    errors: tuple[float, float]


@dataclass(frozen=True)
class RecordedPush:
    """One measured push, or a stroke that was steered, whose `planned` is its last push.

    `after` is None if the object was not seen again.

    A disc's yaw cannot be seen, so here, as in the planner, the predicted one stands in for it.
    `scene` is focused on the object that was `moving`.
    """

    scene: Scene
    moving: str
    before: Pose2D
    planned: Push
    predicted: Pose2D
    planning_s: float
    measured: Push
    travel_m: float
    after: Pose2D | None
    stretches: tuple[Stretch, ...] = ()

    @property
    def pieces(self) -> list[tuple[Pose2D, Push, Pose2D | None]]:
        """The pose before, the tip's chord and the pose after each stretch between two sightings.

        The pose after is None if it was not seen, or if the tip did not go straight.
        """
        if not self.stretches:
            return [(self.before, self.measured, self.after)]
        afters = [*(each.pose for each in self.stretches[1:]), self.after]
        return [
            (pose, push, after if is_straight else None)
            for (pose, push, is_straight), after in zip(self.stretches, afters, strict=True)
        ]


@lru_cache(maxsize=64)
def parsed_scene(text: str) -> Scene:
    return Scene.parse(text, "the recorded scene")


@dataclass
class RecordedGoal:
    """`looks` and `steps` are keyed by the count of completed pushes. `result` is None if none was recorded.

    It began at `started_s` by the server's clock, and at `recorded_s` by the recorder's. By the recorder's
    clock, `last_phase` began at `phase_recorded_s` and the last event came at `last_recorded_s`.
    `variances` are of position and yaw within each look, and `true_poses` are the simulator's at the end.
    `abandoned_pushes` counts the planned pushes that were not completed, by the event's `reason`.
    A move of an arrangement names its object in `mover`, and comes after `earlier_pushes` of the other moves.
    """

    id: str
    namespace: str
    label: str
    recorded_s: float
    started_s: float
    target: Pose2D
    waypoints: Array
    tolerances: tuple[float, float]
    ignore_yaw: bool
    any_symmetric_yaw: bool
    preset: str
    seed: int
    model: str
    costs: tuple[str, ...]
    objects: tuple[ObjectState, ...] = ()
    mover: str = ""
    earlier_pushes: int = 0
    model_identity: str = ""
    scene_yaml: str = ""
    pushes: int = 0
    abandoned_pushes: Counter[str] = field(default_factory=Counter)
    looks: dict[int, RecordedLook] = field(default_factory=dict)
    steps: dict[int, RecordedPush] = field(default_factory=dict)
    seconds_in: dict[Phase, float] = field(default_factory=lambda: defaultdict(float))
    last_phase: Phase = Phase.OBSERVING
    last_stamp_s: float = math.nan
    phase_recorded_s: float = math.nan
    last_recorded_s: float = math.nan
    result: Event | None = None
    variances: list[tuple[float, float]] = field(default_factory=list)
    true_poses: dict[str, Pose2D] = field(default_factory=dict)

    @classmethod
    def starting_with(cls, event: Any, namespace: str, label: str, recorded_s: float) -> Self:
        return cls(
            id=goal_id(event),
            namespace=namespace,
            label=label,
            recorded_s=recorded_s,
            phase_recorded_s=recorded_s,
            started_s=seconds(event.header.stamp),
            target=pose_of(event.target),
            waypoints=np.array(event.waypoints).reshape(-1, 3),
            tolerances=(event.position_tolerance, event.yaw_tolerance),
            ignore_yaw=event.ignore_yaw,
            any_symmetric_yaw=event.any_symmetric_yaw,
            preset=event.preset,
            seed=event.seed,
            model=event.model,
            costs=tuple(event.costs),
        )

    @property
    def scene(self) -> Scene:
        """The scene at the goal's last event."""
        return parsed_scene(self.scene_yaml)

    @property
    def moving(self) -> str:
        """The name of the object that was pushed last."""
        return self.mover or next(iter(self.scene.prisms))

    @property
    def moves(self) -> list["RecordedGoal"]:
        """The goals for one object each that this one is made of."""
        return [self]

    @property
    def starts(self) -> dict[str, Pose2D]:
        """Where each object was first seen."""
        return {self.moving: self.looks[min(self.looks)].estimate.pose} if self.looks else {}

    @property
    def true_pose(self) -> Pose2D | None:
        return self.true_poses.get(self.moving)

    @property
    def reached(self) -> bool:
        return self.result is not None and self.result.reached

    @property
    def noise(self) -> tuple[float, float]:
        """The standard deviation of position and yaw between single frames of the resting object."""
        position_m, yaw_rad = np.sqrt(np.mean(self.variances or [(math.nan, math.nan)], axis=0)).tolist()
        return position_m, yaw_rad

    @property
    def is_whole(self) -> bool:
        """Whether the result and every push are in the recording."""
        return self.result is not None and len(self.steps) == self.pushes

    def as_goal(self) -> PoseGoal | PathGoal:
        """The goal as the planner takes it. Raises `PushError` if it was invalid."""
        if len(self.waypoints):
            return PathGoal(self.waypoints[:, : 2 if self.ignore_yaw else 3], *self.tolerances)
        return self.end_goals()[self.moving]

    def end_goals(self) -> dict[str, PoseGoal]:
        """Each object's target pose, which for a path is its end."""
        return {self.moving: PoseGoal(self.target, *self.tolerances, self.ignore_yaw, self.any_symmetric_yaw)}

    def is_begun_again_by(self, event: Any) -> bool:
        """Whether this event cannot be the next, and so belongs to another recording of the same goal."""
        is_opening = event.phase == Phase.OBSERVING and not event.has_estimate
        return self.result is not None or event.pushes < self.pushes or is_opening

    def add(self, event: Any, recorded_s: float) -> None:
        """Take in the goal's next `PushEvent`."""
        phase, stamp_s = Phase(event.phase), seconds(event.header.stamp)
        self.scene_yaml, self.pushes = sys.intern(event.scene), event.pushes
        self.mover = event.moving or self.mover
        self.model_identity = event.model_identity or self.model_identity
        if not math.isnan(self.last_stamp_s):
            # A simulator's clock stands still while the planner works.
            is_planned = self.last_phase is Phase.PLANNING and phase in (Phase.CONFIRMING, Phase.PUSHING)
            spent_s = event.planning_time if is_planned else stamp_s - self.last_stamp_s
            self.seconds_in[self.last_phase] += max(spent_s, 0.0)
        if reason := event.reason or self._unstated_reason(event):
            self.abandoned_pushes[reason] += 1

        estimate = None
        if event.has_estimate:
            covariance = np.array(event.covariance).reshape(3, 3)
            estimate = Estimate(pose_of(event.pose), covariance, seconds(event.pose_stamp))
        errors = (event.position_error, event.yaw_error)
        is_stale = event.has_execution and seconds(event.pose_stamp) < seconds(event.ended)
        is_fresh = phase is not Phase.OBSERVING and not is_stale
        if estimate and is_fresh and (phase is Phase.PLANNING or event.pushes not in self.looks):
            self.looks[event.pushes] = RecordedLook(estimate, errors)
        if event.has_execution:
            self.steps[event.pushes] = self._step(event, estimate.pose if estimate and is_fresh else None)
        if phase is Phase.DONE:
            code, message = ErrorCode(event.error_code), event.error_msg
            self.result = Event(
                phase,
                event.pushes,
                estimate,
                *errors,
                error_code=code,
                error_msg=message,
                seconds=stamp_s - self.started_s,
            )
        else:
            self.last_phase, self.phase_recorded_s = phase, recorded_s
        self.last_stamp_s, self.last_recorded_s = stamp_s, recorded_s

    def _unstated_reason(self, event: Any) -> str:
        """In events of 0.2.0 and before, a refused push looks like one that was withdrawn on the way."""
        if event.phase != Phase.OBSERVING or event.has_plan:
            return ""
        return {Phase.CONFIRMING: "withdrawn", Phase.PUSHING: "unknown"}.get(self.last_phase, "")

    def _step(self, event: Any, after: Pose2D | None) -> RecordedPush:
        scene = parsed_scene(self.scene_yaml)
        if after and scene.object.footprint.is_disc:
            after = after._replace(yaw=event.predicted.yaw)
        rows = np.reshape(event.stretches, (-1, 8))
        stretches = tuple(Stretch(Pose2D.of(row[:3]), Push.of(row[3:7]), bool(row[7])) for row in rows)
        return RecordedPush(
            scene=scene,
            moving=self.moving,
            before=stretches[0].pose if stretches else pose_of(event.planned_from),
            planned=push_of(event.planned),
            predicted=pose_of(event.predicted),
            planning_s=event.planning_time,
            measured=push_of(event.measured),
            travel_m=event.travel,
            after=after,
            stretches=stretches,
        )


def distinct(copies: Iterable[RecordedGoal]) -> list[RecordedGoal]:
    """Each goal once, in time order: of one that was recorded several times, the fullest copy."""
    ranked = sorted(copies, key=lambda goal: (len(goal.steps), goal.result is not None, bool(goal.label)))
    return sorted({goal.id: goal for goal in ranked}.values(), key=lambda goal: goal.started_s)


def goal_id(event: Any) -> str:
    return bytes(event.goal_id.uuid).hex()


def pose_of(message: Any) -> Pose2D:
    return Pose2D(message.x, message.y, message.yaw)


def push_of(message: Any) -> Push:
    return Push((message.start_x, message.start_y), (message.end_x, message.end_y))
