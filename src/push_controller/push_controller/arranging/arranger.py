"""`Arranger`: the next move, or the next push, towards the goals of several objects."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from push_controller.arranging.floor import Floor, Move, Thing
from push_controller.arranging.inspection import explain, inspect
from push_controller.arranging.layout import Layout, naming
from push_controller.arranging.order import Obstruction, Order
from push_controller.arranging.progress import ObjectState
from push_controller.arranging.sites import (
    aside,
    assigned,
    check_known,
    check_names,
    refined,
    sites_of,
    staying,
)
from push_controller.goals.goal import Aim
from push_controller.goals.pose_goal import PoseGoal
from push_controller.planning.experience import Experience
from push_controller.planning.planner import PushPlanner
from push_controller.planning.presets import Preset
from push_controller.planning.rollout import Cost
from push_controller.planning.sensing import check_confirmable, is_decided, needs_better_view
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Push, PushError, Scene
from push_dynamics import Dynamics

_MOST_MOVES_OF_ONE = 10
_MOST_FAILURES_OF_ONE = 3
_STALE = 1.2  # A move begins afresh once the looks have become this much vaguer.


class Arranger:
    """Brings a scene's `objects` to their `goals`, one at a time, and decides the order.

    An object with no goal ends where it was first seen, unless a goal takes that place. The objects of each
    group in `interchangeable` may take each other's goals. The other arguments are those of `PushPlanner`,
    and hold for each move. Goals that cannot all be met raise `PushError` here, before anything moves.
    """

    def __init__(
        self,
        scene: Scene,
        goals: Mapping[str, PoseGoal],
        preset: str | Preset = "default",
        seed: int = 0,
        model: str | Path | Dynamics | None = None,
        costs: Sequence[Cost] = (),
        max_pushes: int | None = None,
        interchangeable: Sequence[Collection[str]] = (),
        experience: Mapping[str, Experience | None] | None = None,
    ) -> None:
        check_names(scene, goals, interchangeable)
        for name, goal in goals.items():
            with naming(name):
                model = self.model = PushPlanner(scene.focus(name, {}), goal, preset, seed, model).model
        sites_of(Floor(scene), goals, {name: goal.target for name, goal in goals.items()})
        self.layout, self.goals = Layout(scene), dict(goals)
        self.pushes = Counter[str]()
        self.move: Move | None = None
        self.planner: PushPlanner | None = None
        self._new_planner = partial(
            PushPlanner, preset=preset, model=model, costs=costs, max_pushes=max_pushes
        )
        self._asked, self._groups, self._seed = dict(goals), interchangeable, seed
        self._experience = dict(experience or {})
        self._homes: dict[str, PoseGoal] = {}
        self._obstructions: list[Obstruction] = []
        self._moves, self._failures = Counter[str](), Counter[str]()

    @property
    def scene(self) -> Scene:
        return self.layout.scene

    @property
    def moving(self) -> str:
        """The name of the object that is being pushed; empty between moves."""
        return self.move.name if self.move else ""

    @property
    def experience(self) -> dict[str, Experience | None]:
        """What is known of each object by now, for the next arranger."""
        return self._experience | ({self.moving: self.planner.experience} if self.planner else {})

    @property
    def states(self) -> tuple[ObjectState, ...]:
        return tuple(map(self._state, self.scene.prisms))

    def next_push(
        self,
        poses: Mapping[str, Pose2D],
        covariances: Mapping[str, ArrayLike] | None = None,
        executed: Push | None = None,
    ) -> Push | None:
        """The straight push to make, on the object `moving`, or None once these poses meet every goal."""
        covariances = covariances or {}
        check_known(self.scene, covariances)
        given: dict[str, Any] = {name: (poses.get(name), covariances.get(name)) for name in self.scene.prisms}
        seen = self.layout.checked({name: Estimate(*each) for name, each in given.items()})
        has_changed = self.planner and self.layout.notice(seen, self.moving)
        if (
            has_changed
            and self.planner
            and self.layout.cautious.clearance > _STALE * self.planner.scene.clearance
        ):
            self.end_move()
        while planner := self.planner or self.next_move(seen):
            try:
                if (obstacles := self.obstacles()) != planner.scene.obstacles:
                    planner.set_obstacles(obstacles)
                if push := planner.next_push(seen[self.moving].pose, seen[self.moving].covariance, executed):
                    return push
            except PushError as error:
                self.end_move(error)
            else:
                self.end_move()
        return None

    def reject(self, push: Push, reason: str = "") -> None:
        """Say that the arm cannot make a push and has not moved. The next call offers another."""
        if self.planner:
            self.planner.reject(push, reason)

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """Replace the scene's obstacles from the next push on."""
        if tuple(obstacles) != self.scene.obstacles:
            self.layout.scene, self._obstructions = self.scene.replace(obstacles=obstacles), []

    def obstacles(self) -> tuple[Obstacle, ...]:
        """The scene's obstacles and the objects that stand, for the move under way."""
        return self.layout.focus(self.scene, self.moving).obstacles

    def is_decided_by(self, name: str, seen: Estimate) -> bool:
        """Whether a longer look at an object would change nothing."""
        if self.planner and name == self.moving:
            return self.planner.is_decided_by(seen)
        goal, alone = self.goals.get(name), self.scene.focus(name, {})
        return bool(goal and is_decided(alone, goal.aim(alone, seen.pose, None), seen))

    def is_poor_start(self, seen: Mapping[str, Estimate]) -> bool:
        """Whether the task would be refused on this look at every object, but not on a sharper one."""
        poses = {name: each.pose for name, each in self.layout.checked(seen).items()}
        return needs_better_view(
            (alone := self.scene.focus(name, {}), goal.aim(alone, poses[name], None), seen[name])
            for name, goal in assigned(self.scene, self._asked, self._groups, poses).items()
        )

    def next_move(self, seen: Mapping[str, Estimate]) -> PushPlanner | None:
        """Begin a move from a look at every object, or give None if that look shows every goal met."""
        layout = self.layout
        layout.seen = layout.checked(seen)
        unlisted = dict.fromkeys(thing for each in seen.values() for thing in each.unlisted)
        floor = Floor(layout.cautious.model_copy(update={"obstacles": (*self.scene.obstacles, *unlisted)}))
        sites = self._sites(floor)
        if not (waiting := frozenset(name for name in sites if not self._state(name).placed)):
            self._moves, self._failures, self._obstructions = Counter(), Counter(), []
            return None
        order = Order(floor, sites, self._obstructions, partial(inspect, floor.scene, self.model))
        move = order.moves(layout.poses, waiting)[0]
        name = move.name
        self._moves[name] += 1
        with naming(name):
            if self._moves[name] > _MOST_MOVES_OF_ONE:
                raise PushError(
                    ErrorCode.NO_PROGRESS, f"it has been moved {_MOST_MOVES_OF_ONE} times in vain"
                )
            seed, experience = self._seed + self._failures[name], self._experience.get(name)
            goal = self._goal_of(move, sites.get(name))
            self.planner = self._new_planner(layout.begin(move), goal, seed=seed, experience=experience)
        self.move = move
        return self.planner

    def end_move(self, error: PushError | None = None) -> None:
        """End the move under way. Its `error` is raised again unless another order of moves may help."""
        assert self.move
        assert self.planner
        name, planner, poses, self._experience = self.moving, self.planner, self.layout.poses, self.experience
        self.pushes[name] += planner.pushes
        move, self.move, self.planner = self.move._replace(start=poses.pop(name)), None, None
        if error is None:
            return
        self._failures[name] += 1
        has_stalled = error.code is ErrorCode.NO_PROGRESS and planner.is_hemmed_in
        with naming(name):
            if (
                not (has_stalled or error.code is ErrorCode.UNREACHABLE)
                or self._failures[name] > _MOST_FAILURES_OF_ONE
            ):
                raise error
            others = list(map(Thing, poses, poses.values()))
            self._obstructions += explain(self.layout.cautious, self.model, move, others, error)

    def _sites(self, floor: Floor) -> dict[str, Pose2D]:
        """Deal out the goals, and give where each object is to end. One that may end anywhere is left out."""
        seen, poses, is_first = self.layout.seen, self.layout.poses, not self._homes
        self._homes = self._homes or {
            name: staying(each, self._asked.values()) for name, each in seen.items()
        }
        self.goals = assigned(self.scene, self._asked, self._groups, poses)
        homes = {name: home.target for name, home in self._homes.items() if name not in self.goals}
        sites = sites_of(floor, self.goals, poses | homes)
        taken = list(map(Thing, sites, sites.values()))
        for name, home in homes.items():
            if not floor.covering(Thing(name, home), taken):
                self.goals[name], sites[name] = self._homes[name], home
        for name in self.goals if is_first else ():
            with naming(name):
                check_confirmable(self._aim(name), seen[name].covariance)
        return sites

    def _goal_of(self, move: Move, site: Pose2D | None) -> PoseGoal:
        seen, alone = self.layout.seen[move.name], self.scene.focus(move.name, {})
        if move.end != site:
            return aside(move.end, alone.object.footprint, seen)
        if not self._aim(move.name).is_within_tolerance(seen.pose):
            return self.goals[move.name]
        goal = refined(self.goals[move.name], move.end, seen)  # It is in the way, or barely inside.
        if goal.aim(alone, seen.pose, None).reached(seen):
            raise PushError(
                ErrorCode.UNREACHABLE,
                "it is in place, and still in the way; move the goals apart, or lower the clearance",
            )
        return goal

    def _aim(self, name: str) -> Aim:
        return self.goals[name].aim(self.scene.focus(name, {}), self.layout.seen[name].pose, None)

    def _state(self, name: str) -> ObjectState:
        seen, planner = self.layout.seen.get(name), self.planner if name == self.moving else None
        pushes = self.pushes[name] + (planner.pushes if planner else 0)
        if not seen:
            return ObjectState(name, None, None, math.nan, math.nan, pushes, False)
        if name in self.goals:
            aim = self._aim(name)
            return ObjectState(name, seen.pose, aim.target, *aim.errors(seen.pose), pushes, aim.reached(seen))
        errors = planner.errors(seen.pose) if planner else (0.0, 0.0)
        return ObjectState(name, seen.pose, None, *errors, pushes, not planner)
