"""`Arranger`: the next move, or the next push, towards the goals of several objects."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from numpy.typing import ArrayLike

from push_controller.arranging.floor import ASIDE_TOLERANCE_M, Floor, Move, Thing
from push_controller.arranging.inspection import inspect
from push_controller.arranging.order import Obstruction, Order
from push_controller.arranging.progress import ObjectState
from push_controller.arranging.sites import assigned, check_names, refined, sites_of, staying
from push_controller.execution.guard import has_moved
from push_controller.goals.goal import Aim, sensing_margins
from push_controller.goals.pose_goal import PoseGoal
from push_controller.planning.experience import Experience
from push_controller.planning.planner import PushPlanner
from push_controller.planning.presets import Preset
from push_controller.planning.rollout import Cost
from push_controller.planning.sensing import check_confirmable, checked_estimate, is_decided
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Push, PushError, Scene
from push_dynamics import Dynamics

_MOST_MOVES_OF_ONE = 10
_MOST_FAILURES_OF_ONE = 3
_SHARE_OF_CLEARANCE = 0.2  # By which a standing object may seem to move before it is believed.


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
                model = PushPlanner(scene.focus(name, {}), goal, preset, seed, model).model
        sites_of(Floor(scene), goals, {name: goal.target for name, goal in goals.items()})
        self.scene, self.goals, self.model = scene, dict(goals), model
        self.pushes = Counter[str]()
        self.move: Move | None = None
        self.planner: PushPlanner | None = None
        self._new_planner = partial(
            PushPlanner, preset=preset, model=model, costs=costs, max_pushes=max_pushes
        )
        self._asked, self._groups, self._seed = dict(goals), interchangeable, seed
        self._experience = dict(experience or {})
        self._seen: dict[str, Estimate] = {}
        self._homes: dict[str, PoseGoal] = {}
        self._obstructions: list[Obstruction] = []
        self._moves, self._failures = Counter[str](), Counter[str]()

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
        seen = {
            name: self._checked(name, poses.get(name), (covariances or {}).get(name))
            for name in self.scene.prisms
        }
        while planner := self.planner or self.next_move(seen):
            try:
                self.notice(seen)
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
            self.scene, self._obstructions = self.scene.replace(obstacles=obstacles), []

    def obstacles(self) -> tuple[Obstacle, ...]:
        """The scene's obstacles and the objects that stand, for the move under way."""
        return self.scene.focus(self.moving, self._poses).obstacles

    def is_decided_by(self, name: str, seen: Estimate) -> bool:
        """Whether a longer look at an object would change nothing."""
        if self.planner and name == self.moving:
            return self.planner.is_decided_by(seen)
        goal, alone = self.goals.get(name), self.scene.focus(name, {})
        return bool(goal and is_decided(alone, goal.aim(alone, seen.pose, None), seen))

    def notice(self, seen: Mapping[str, Estimate]) -> bool:
        """Take looks at some objects during a move. Says whether one that should stand has moved."""
        slack_m, prisms, is_disturbed = _SHARE_OF_CLEARANCE * self.scene.clearance, self.scene.prisms, False
        for name, now in seen.items():
            if now.pose == self._seen[name].pose and name != self.moving:
                continue
            if name == self.moving or has_moved(
                prisms[name].footprint, self._seen[name], now, slack_m, math.inf
            ):
                self._seen[name] = now
                is_disturbed |= name != self.moving
        return is_disturbed

    def next_move(self, seen: Mapping[str, Estimate]) -> PushPlanner | None:
        """Begin a move from a look at every object, or give None if that look shows every goal met."""
        self._seen = {name: self._checked(name, each.pose, each.covariance) for name, each in seen.items()}
        unlisted = dict.fromkeys(thing for each in seen.values() for thing in each.unlisted)
        scene = self.scene.replace(obstacles=(*self.scene.obstacles, *unlisted)) if unlisted else self.scene
        floor, poses, is_first = Floor(scene), self._poses, not self._homes
        self._homes = self._homes or {name: staying(each) for name, each in self._seen.items()}
        self.goals = assigned(scene, self._asked, self._groups, poses)
        sites = sites_of(floor, self.goals, poses)
        taken = list(map(Thing, sites, sites.values()))
        for name, home in self._homes.items():
            if name not in sites and not floor.covering(Thing(name, home.target), taken):
                self.goals[name], sites[name] = home, home.target
        for name in self.goals if is_first else ():
            with naming(name):
                check_confirmable(self._aim(name), self._seen[name].covariance)
        if not (waiting := frozenset(name for name in sites if not self._state(name).placed)):
            return None

        order = Order(floor, sites, self._obstructions, partial(inspect, scene, self.model))
        move = order.moves(poses, waiting)[0]
        name, site = move.name, sites.get(move.name)
        self._moves[name] += 1
        if self._moves[name] > _MOST_MOVES_OF_ONE:
            raise PushError(
                ErrorCode.NO_PROGRESS, f"{name} is still not in place after {_MOST_MOVES_OF_ONE} moves"
            )
        if move.end != site:
            lever_m = max(scene.prisms[name].footprint.lever_m, 2 * ASIDE_TOLERANCE_M)
            goal = PoseGoal(move.end, ASIDE_TOLERANCE_M, ASIDE_TOLERANCE_M / lever_m)
        elif self._aim(name).is_within_tolerance(move.start):  # But it is in the way, or barely inside.
            goal = refined(self.goals[name], move.end, sensing_margins(self._seen[name].covariance))
        else:
            goal = self.goals[name]
        with naming(name):
            seed, experience = self._seed + self._failures[name], self._experience.get(name)
            self.planner = self._new_planner(
                self.scene.focus(name, poses), goal, seed=seed, experience=experience
            )
        self.move = move
        return self.planner

    def end_move(self, error: PushError | None = None) -> None:
        """End the move under way. Its `error` is raised again unless another order of moves may help."""
        assert self.move
        assert self.planner
        name, self._experience = self.moving, self.experience
        self.pushes[name] += self.planner.pushes
        move, self.move, self.planner = self.move._replace(start=self._seen[name].pose), None, None
        if error is None:
            return
        floor, others = Floor(self.scene), [Thing(*each) for each in self._poses.items() if each[0] != name]
        self._failures[name] += 1
        with naming(name):
            is_geometric = error.code in (ErrorCode.UNREACHABLE, ErrorCode.NO_PROGRESS)
            if not is_geometric or self._failures[name] > _MOST_FAILURES_OF_ONE:
                raise error
            if floor.covering(Thing(name, move.end), others):
                return
            if found := inspect(self.scene, self.model, move, others, trusting=False):
                self._obstructions.append(found)
            elif worst := [each for each in others if floor.seconds(move, [each]) > floor.seconds(move, [])]:
                blocker = max(worst, key=lambda each: floor.seconds(move, [each]))
                self._obstructions.append(
                    Obstruction(move, (blocker,), error.message, (Thing(name, move.start),))
                )
            else:
                raise error

    @property
    def _poses(self) -> dict[str, Pose2D]:
        return {name: each.pose for name, each in self._seen.items()}

    def _checked(self, name: str, pose: Pose2D | None, covariance: ArrayLike | None) -> Estimate:
        with naming(name):
            return checked_estimate(self.scene.focus(name, {}), pose, covariance)

    def _aim(self, name: str) -> Aim:
        return self.goals[name].aim(self.scene.focus(name, {}), self._seen[name].pose, None)

    def _state(self, name: str) -> ObjectState:
        seen, planner = self._seen.get(name), self.planner if name == self.moving else None
        pushes = self.pushes[name] + (planner.pushes if planner else 0)
        if not seen:
            return ObjectState(name, None, None, math.nan, math.nan, pushes, False)
        if name in self.goals:
            aim = self._aim(name)
            return ObjectState(name, seen.pose, aim.target, *aim.errors(seen.pose), pushes, aim.reached(seen))
        errors = planner.errors(seen.pose) if planner else (0.0, 0.0)
        return ObjectState(name, seen.pose, None, *errors, pushes, not planner)


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except PushError as error:
        cause = error.message.removeprefix(f"{name}: ")  # The tracker names the object too.
        raise PushError(error.code, f"{name}: {cause}") from None
