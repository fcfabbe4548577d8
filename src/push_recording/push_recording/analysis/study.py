"""The recordings under analysis, in groups that are compared side by side."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from push_controller import Phase
from push_controller.execution.results import errors_text
from push_core import ErrorCode, Pose2D, PushError
from push_core.pose import pose_errors
from push_recording.analysis.arm_faults import describe_fault
from push_recording.analysis.statistics import Errors
from push_recording.analysis.what_if import Alternative
from push_recording.bags.arm_trace import ArmTrace, read_arm_traces
from push_recording.bags.goals import RecordedGoal, RecordedPush
from push_recording.bags.messages import printable
from push_recording.bags.reader import Recording

UNKNOWN: Errors = (math.nan, math.nan)
_REFUSALS = (ErrorCode.INVALID_GOAL, ErrorCode.UNREACHABLE, ErrorCode.UNSUPPORTED_OBJECT)
_DOING = {Phase.OBSERVING: "looking", Phase.PLANNING: "planning", Phase.CONFIRMING: "awaiting a confirm"}
_ABANDONED = {
    "refused": "that the arm refused",
    "withdrawn": "withdrawn because the object or an obstacle moved",
    "unknown": "given up for a reason that this bag does not record",
}


@dataclass
class StudiedGoal:
    """The `number`th goal of a bag. `group` is the bag's letter, and the goal's label if it has one."""

    bag: str
    group: str
    number: int
    goal: RecordedGoal
    arm_trace: ArmTrace | None = None
    alternatives: Mapping[int, Alternative] = field(default_factory=dict)

    @property
    def outcome(self) -> str:
        result = self.goal.result
        return "no result" if result is None else "reached" if result.reached else result.error_code.name

    @cached_property
    def errors(self) -> dict[int, Errors]:
        """The distance and angle from the goal, by the count of pushes."""
        return {pushes: look.errors for pushes, look in self.goal.looks.items()}

    @cached_property
    def left(self) -> dict[int, Errors]:
        """How far the object that each push moved then was from the end of its move."""
        looks = ((move.earlier_pushes, move.looks) for move in self.goal.moves)
        return {earlier + n: look.errors for earlier, of_move in looks for n, look in of_move.items() if n}

    @property
    def final_errors(self) -> Errors:
        """The errors at the end; unknown if a push came after the last look."""
        goal = self.goal
        return UNKNOWN if goal.last_phase is Phase.PUSHING else self.errors.get(goal.pushes, UNKNOWN)

    @cached_property
    def true_errors_by_name(self) -> dict[str, tuple[Errors, bool]]:
        """Each object's errors by the simulator's truth, and whether they are within its tolerances.

        A path counts only if it was followed to its end.
        """
        goal, scores = self.goal, {}
        with suppress(PushError):
            for name, asked in goal.end_goals().items():
                if (pose := goal.true_poses.get(name)) and (goal.reached or not len(goal.waypoints)):
                    aim = asked.aim(goal.scene.focus(name, {}), pose, None)
                    scores[name] = aim.errors(pose), aim.is_within_tolerance(pose)
        return scores

    @property
    def true_errors(self) -> Errors:
        """The largest of any object."""
        return tuple(
            np.max([errors for errors, _ in self.true_errors_by_name.values()] or [UNKNOWN], axis=0).tolist()
        )

    @property
    def is_false_success(self) -> bool:
        return self.goal.reached and not all(is_met for _, is_met in self.true_errors_by_name.values())

    def miss(self, step: RecordedPush, predicted: Pose2D | None) -> Errors:
        """How far a prediction lay from the pose that was then seen."""
        if step.after is None or predicted is None:
            return UNKNOWN
        distance_m, angle_rad = pose_errors(step.after, predicted)
        return float(distance_m), math.nan if step.scene.object.footprint.is_disc else float(angle_rad)

    def diagnosis(self) -> list[str]:
        """What the recording shows about a goal that was not reached, or only seemed to be."""
        goal, result, errors = self.goal, self.goal.result, self.errors
        if self.is_false_success:
            return [
                f"It was reported as reached, but the object truly lay {errors_text(*self.true_errors)} off."
            ]
        if goal.reached:
            return []
        if result and not errors and result.error_code in _REFUSALS:
            return ["It was refused before anything moved."]
        doing = _DOING.get(goal.last_phase, f"making push {goal.pushes + 1}")
        done = f"{goal.pushes} push{'' if goal.pushes == 1 else 'es'}"
        facts = [f"{'It' if result else 'The recording'} ended while {doing}, with {done} made."]
        if self.arm_trace:
            facts += describe_fault(self.arm_trace)
        if not errors:
            return [*facts, "The object had not been seen."]
        which = "The farthest object" if goal.objects else "The object"
        facts.append(f"{which} was last seen {errors_text(*errors[max(errors)])} from the goal.")
        if (nearest := min(errors, key=errors.__getitem__)) != max(errors):
            when = f"after push {nearest}" if nearest else "at the start"
            facts.append(f"It was nearest {when}: {errors_text(*errors[nearest])}.")
        misses = {n: self.miss(step, step.predicted)[0] for n, step in goal.steps.items() if step.after}
        if misses:
            worst = max(misses, key=misses.__getitem__)
            facts.append(f"The model missed most at push {worst}, by {misses[worst] * 1000:.1f} mm.")
        for reason, count in goal.abandoned_pushes.items():
            facts.append(f"Pushes {_ABANDONED.get(reason, f'given up as {reason}')}: {count}.")
        return facts


class Study:
    """`what_if` describes the alternative, if one was asked about."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = {_letters(index): recording for index, recording in enumerate(recordings)}
        self.what_if = ""
        self.cases: list[StudiedGoal] = []
        for letter, recording in self.recordings.items():
            several = len({goal.namespace for goal in recording.goals}) > 1
            traces = read_arm_traces(recording)
            for number, goal in enumerate(recording.goals, 1):
                group = " ".join(filter(None, [letter, goal.namespace if several else "", goal.label]))
                trace = traces.get(goal.id)
                self.cases.append(StudiedGoal(str(recording.path), printable(group), number, goal, trace))
        self.groups: dict[str, list[StudiedGoal]] = defaultdict(list)
        for case in sorted(self.cases, key=lambda case: case.group):
            self.groups[case.group].append(case)

    @property
    def what_if_warning(self) -> str:
        """Which pushes the what-if model could not predict; empty if there are none."""
        others = [other for case in self.cases for other in case.alternatives.values()]
        if not (reasons := [other.remark for other in others if other.predicted is None]):
            return ""
        why = "; ".join(dict.fromkeys(reasons))
        return f"The what-if figures leave out {len(reasons)} of {len(others)} pushes: {why}"


def _letters(index: int) -> str:
    """A, B, ... Z, AA, AB, ..."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
