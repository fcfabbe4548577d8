"""An arrangement as a recording shows it: one task, whose pushes are numbered through all of its moves."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from push_controller import ObjectState, Phase, PoseGoal
from push_controller.execution.event_fields import NOWHERE
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_core import Estimate, Pose2D, Scene
from push_core.scene.things import Item
from push_recording.bags.goals import RecordedGoal, RecordedLook, goal_id, parsed_scene, pose_of


@dataclass
class RecordedArrangement(RecordedGoal):
    """`objects` are as at the last event. The errors of each look are the largest of any object."""

    _moves: list[RecordedGoal] = field(default_factory=list)
    _starts: dict[str, Pose2D] = field(default_factory=dict)

    @property
    def moves(self) -> list[RecordedGoal]:
        return self._moves

    @property
    def starts(self) -> dict[str, Pose2D]:
        return self._starts

    @property
    def scene(self) -> Scene:
        """The whole scene, in which no object is an obstacle."""
        return _unfocused(self.scene_yaml, _standing(self.objects, self.mover))

    def end_goals(self) -> dict[str, PoseGoal]:
        """Events hold the tolerances only of moves, so an object that was never moved gets generous ones."""
        goals, last_moves = {}, {move.moving: move for move in self._moves}
        for each in self.objects:
            if each.pose and each.target:
                move = last_moves.get(each.name)
                generous = (each.position_error + POSITION_TOLERANCE_M, each.yaw_error + YAW_TOLERANCE_RAD)
                position_m, yaw_rad = move.tolerances if move else np.minimum(generous, 0.5)
                is_yaw_free = each.yaw_error == 0 and each.pose.yaw != each.target.yaw
                any_twin = bool(move and move.any_symmetric_yaw)
                goals[each.name] = PoseGoal(each.target, position_m, yaw_rad, is_yaw_free, any_twin)
        return goals

    def is_begun_again_by(self, event: Any) -> bool:
        ids = [move.id for move in self._moves]
        if self.result or goal_id(event) in ids[:-1]:
            return True
        return goal_id(event) in ids and self._moves[-1].is_begun_again_by(event)

    def add(self, event: Any, recorded_s: float) -> None:
        objects, earlier = tuple(map(_state, event.objects)), 0
        if event.moving:
            if not self._moves or self._moves[-1].id != goal_id(event):
                self._moves.append(RecordedGoal.starting_with(event, self.namespace, self.label, recorded_s))
                self._moves[-1].earlier_pushes = self.pushes
            self._moves[-1].add(event, recorded_s)
            if event.phase == Phase.DONE:
                return
            earlier = self._moves[-1].earlier_pushes
        self.objects = objects
        self._starts = self._starts or {each.name: each.pose for each in objects if each.pose}
        errors = [(each.position_error, each.yaw_error) for each in objects if each.target and each.pose]
        distance_m, angle_rad = np.max(errors or [(math.nan, math.nan)], axis=0).tolist()
        pushes = max(earlier + event.pushes, self.pushes)
        super().add(replace(event, pushes=pushes, position_error=distance_m, yaw_error=angle_rad), recorded_s)
        if self.result and errors and self.last_phase is not Phase.PUSHING:  # The last look at all of them.
            estimate = self.looks[pushes].estimate if pushes in self.looks else Estimate(NOWHERE)
            self.looks[pushes] = RecordedLook(estimate, (distance_m, angle_rad))


def task_id(event: Any) -> str:
    return bytes(event.arrangement_id.uuid).hex() if event.objects else goal_id(event)


def task_starting_with(event: Any, namespace: str, label: str, recorded_s: float) -> RecordedGoal:
    """The arrangement that an event belongs to, or else its goal."""
    if not event.objects:
        return RecordedGoal.starting_with(event, namespace, label, recorded_s)
    task = RecordedArrangement.starting_with(event, namespace, label, recorded_s)
    return replace(task, id=task_id(event), target=NOWHERE, tolerances=(math.nan, math.nan))


def whole_scene(event: Any) -> Scene:
    """An event's scene, in which no object is an obstacle."""
    return _unfocused(event.scene, _standing(map(_state, event.objects), event.moving))


def _standing(objects: Iterable[ObjectState], moving: str) -> tuple[tuple[str, Pose2D | None], ...]:
    return tuple((each.name, None if each.name == moving else each.pose) for each in objects)


def _state(message: Any) -> ObjectState:
    pose, target = (
        each if np.isfinite(each).all() else None for each in map(pose_of, (message.pose, message.target))
    )
    return ObjectState(
        message.name, pose, target, message.position_error, message.yaw_error, message.pushes, message.placed
    )


@lru_cache(maxsize=64)
def _unfocused(text: str, poses: tuple[tuple[str, Pose2D | None], ...]) -> Scene:
    """Undo `Scene.focus`. The object that it focused on has no pose here."""
    scene = parsed_scene(text)
    if scene.objects or not poses:
        return scene
    obstacles, items = list(scene.obstacles), {}
    for name, pose in poses:
        prism = scene.object
        if pose and obstacles:
            prism = obstacles.pop(int(np.argmin([math.dist(each.pose[:2], pose[:2]) for each in obstacles])))
        items[name] = Item.model_construct(
            box=prism.box, disc=prism.disc, polygon=prism.polygon, height=prism.height
        )
    return scene.replace(objects=items, obstacles=obstacles)
