"""What another model or preset would have predicted and chosen at each recorded pose."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from push_arm.motion.room import transit_height_m
from push_controller import PushPlanner
from push_controller.planning.own import load_cost
from push_controller.planning.presets import preset_named
from push_core import InputError, Pose2D, Push, PushError
from push_core.plugins import is_class_name
from push_core.pose import compose
from push_core.push import pushes_into_frame
from push_dynamics import Dynamics, Query, load_model
from push_recording.bags.goals import RecordedGoal


@dataclass(frozen=True)
class Alternative:
    """The outcome it predicts for the recorded push, and the push it would have made, or why none.

    A steered stroke was no single push, and has no such outcome.
    """

    predicted: Pose2D | None
    chosen: Push | None
    remark: str = ""


class WhatIf:
    """Plans recorded goals again with another preset, model or costs.

    With only a preset the model is that preset's, and with only a model the preset is the recorded one.
    A class that a bag names is code, so it is never loaded from there; the arguments must name it again.
    """

    def __init__(self, preset: str | None, model: str | None, costs: list[str]) -> None:
        self._preset = preset
        self._model = model or (preset_named(preset).model if preset else None)
        self._costs = [load_cost(name) for name in costs]
        self._load = cache(load_model)
        parts = {"preset": preset, "model": self._model, "costs": ", ".join(costs)}
        self.description = ", ".join(f"{name} {value}" for name, value in parts.items() if value)

    def alternatives(self, goal: RecordedGoal) -> dict[int, Alternative]:
        """An alternative for each push, by its number. The planner learns from the recorded pushes."""
        found = ((move.earlier_pushes, self._of_one_object(move)) for move in goal.moves)
        return {earlier + number: each for earlier, by_number in found for number, each in by_number.items()}

    def _of_one_object(self, goal: RecordedGoal) -> dict[int, Alternative]:
        if not goal.steps:
            return {}
        for kind, given, recorded in (
            ("preset", self._preset, goal.preset),
            ("model", self._model, goal.model),
        ):
            if not given and is_class_name(recorded):
                raise InputError(
                    f"the bag's {kind} is the class {recorded}; if you trust it, give it as --{kind}"
                )
        scene, preset = goal.scene, self._preset or goal.preset
        model: Dynamics = self._load(self._model or goal.model)
        try:
            planner = PushPlanner(scene, goal.as_goal(), preset, goal.seed, model, self._costs, 2**31)
        except PushError as error:
            return dict.fromkeys(goal.steps, Alternative(None, None, str(error)))
        found, executed, tip = {}, None, (0.0, 0.0, transit_height_m(scene, scene.obstacles))
        for number, step in sorted(goal.steps.items()):
            look = goal.looks.get(number - 1)
            covariance, choices = look.estimate.covariance if look else None, []
            for before, push, after in step.pieces:  # The planner learns from each stretch of a stroke.
                choices.append(_choice(planner, before, covariance, executed, tip))
                executed, tip = push, (*push.end, scene.tip_height_m)
                if after is None:
                    planner.withdraw()
                    executed = None
            local = pushes_into_frame(step.before, step.planned.array)
            query = Query(scene.object.footprint, scene.contact_radius_m, planner.history, local[None, None])
            predicted = Pose2D.of(compose(step.before, model.rollout(query).motions[0, 0]))
            found[number] = Alternative(None if step.stretches else predicted, *choices[0])
        return found


def _choice(planner: PushPlanner, *look: Any) -> tuple[Push | None, str]:
    try:
        chosen = planner.next_push(*look)
    except PushError as error:
        return None, str(error)
    return chosen, "" if chosen else "it would have stopped here"
