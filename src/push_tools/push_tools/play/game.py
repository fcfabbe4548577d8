"""The simulated cell to play with. It pushes towards its goals until a hand changes something."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely

from push_arm.motion.room import Block, Blocks
from push_controller import Arranger, Event, Phase, Plan, PoseGoal, PushPlanner, run_arrangement, run_goal
from push_controller.arranging.progress import Arrangement
from push_controller.planning.experience import Experience
from push_core import ErrorCode, Obstacle, Pose2D, PushError
from push_core.scene.things import Prism
from push_sim.cell import SimulatedCell
from push_sim.live import LiveWorld
from push_sim.physics import Physics
from push_sim.starts import parked_tip
from push_sim.world import World
from push_tools.play.levels import Level

_FRAME_S = 1 / 30
_NEW_OBSTACLE = Prism(box=(0.04, 0.12), height=0.05)
_DRAWS = 300
_NO_ROOM = "There is no room left for that."


class Thing(NamedTuple):
    """What a hand can move. A goal has its object's name, and an obstacle its index."""

    kind: Literal["object", "goal", "obstacle"]
    name: str


class Game(ExitStack):
    """One thread calls `advance`, which calls `on_frame` whenever there is something new to show.

    Other threads hand it the methods that change the table through `ask`, and may set `speed`.
    `event` is the loop's latest, or None while a hand holds something. `plan` is for the object `moving`.
    `remark` says why the last change was refused.
    """

    def __init__(self, level: Level, preset: str = "default", seed: int = 0) -> None:
        super().__init__()
        self.on_frame: Callable[[], None] = lambda: None
        self.preset, self.speed, self.remark = preset, 1.0, ""
        self._seed, self._rng = seed, np.random.default_rng(seed)
        self._orders = SimpleQueue[Callable[[], None]]()
        self.load(level)

    def ask(self, order: Callable[[], None]) -> None:
        """Stop the tip, and have the game's own thread carry out an order."""
        self._orders.put(order)

    def advance(self) -> None:
        """Carry out the next order, or else push if that is due, or else wait for an order."""
        if self._is_due and self._orders.empty():
            self._push()
        else:
            order, self.remark = self._orders.get(), ""
            order()
        self.on_frame()

    def things(self) -> dict[Thing, tuple[Prism, Pose2D]]:
        scene, poses = self.world.scene, self.world.object_poses()
        things = {
            Thing("obstacle", str(n)): (each, Pose2D(*each.pose)) for n, each in enumerate(scene.obstacles)
        }
        return {
            **things,
            **{Thing("object", name): (prism, poses[name]) for name, prism in scene.prisms.items()},
            **{Thing("goal", name): (scene.prisms[name], goal.target) for name, goal in self.goals.items()},
        }

    def errors(self) -> tuple[float, float]:
        """The distance and angle between the object that is `moving` and the end of its move."""
        scene, pose = self.world.scene.focus(self.moving, {}), self.world.object_pose(self.moving)
        goal = self.event.move.goal if self.event and self.event.move else self.goals[self.moving]
        return goal.aim(scene, pose, None).errors(pose)

    def load(self, level: Level) -> None:
        """Begin afresh. The tip flies free, and sees by the simulator's truth."""
        self.close()
        scene = level.scene.replace(camera=None, marker=None, robot=None)
        self.world = self.enter_context(World(scene, Physics.of_paper(np.random.default_rng(self._seed))))
        self._paced = LiveWorld(self.world, self.speed)
        self.world.on_step.append(self._on_step)
        staying = {name: PoseGoal(pose) for name, pose in self.world.object_poses().items()}
        goals, self._interchangeable = level.arrangement or Arrangement(staying)
        self.goals, self._shown_s = dict(goals), 0.0
        self.set_preset(self.preset)

    def set_preset(self, preset: str) -> None:
        self.preset = preset
        self._experience: dict[str, Experience | None] = {}
        self._start_over()

    def hold(self) -> None:
        """Keep still until something is `put`."""
        self._start_over(is_due=False)

    def put(self, thing: Thing, pose: Pose2D) -> None:
        """A goal may go anywhere, since the planner says what is wrong with it. Solid things need room."""
        world, things = self.world, self.things()
        self._start_over()
        if thing not in things:  # It was held while the scene was switched.
            return
        if thing.kind == "goal":
            self.goals[thing.name] = replace(self.goals[thing.name], target=pose)
            return
        placed = things[thing][0].at(pose)
        self.remark = self._objection(thing, placed)
        if self.remark:
            return
        if thing.kind == "object":
            world.place_object(pose, thing.name)
        else:
            obstacles = list(world.scene.obstacles)
            obstacles[int(thing.name)] = placed
            world.set_obstacles(obstacles)
        self._make_way_for(placed)

    def add_obstacle(self) -> None:
        """Put one down at random, clear of everything else."""
        spaces = [self._space_of(*each) for each in self.things().values()]
        if (pose := next(self._free_poses(_NEW_OBSTACLE, spaces), None)) is None:
            self.remark = _NO_ROOM
            return
        self.world.set_obstacles([*self.world.scene.obstacles, _NEW_OBSTACLE.at(pose)])
        self._make_way_for(_NEW_OBSTACLE.at(pose))
        self._start_over()

    def draw_goals(self) -> None:
        """Put each goal somewhere at random."""
        scene, goals = self.world.scene, {}
        spaces = [self._space_of(each, Pose2D(*each.pose)) for each in scene.obstacles]
        for name, prism in scene.prisms.items():
            if (pose := next(self._free_poses(prism, spaces), None)) is None:
                self.remark = _NO_ROOM
                return
            goals[name] = replace(self.goals.get(name) or PoseGoal(pose), target=pose)
            spaces.append(self._space_of(prism, pose))
        self.goals = goals
        self._start_over()

    def _start_over(self, is_due: bool = True) -> None:
        self._is_due = is_due
        self.event: Event | None = Event(Phase.OBSERVING) if is_due else None
        self.plan: Plan | None = None
        self.moving = next(iter(self.goals))

    def _push(self) -> None:
        try:
            done = self._run_the_loop()
        except PushError as refusal:
            done = Event(Phase.DONE, error_code=refusal.code, error_msg=refusal.message)
        if done.error_code is not ErrorCode.CANCELED:
            self._is_due, self.event, self.plan = False, done, None

    def _run_the_loop(self) -> Event:
        """As `push run` does, but from what earlier goals have taught."""
        self._paced.scene = scene = self.world.scene
        cell, clock, known = SimulatedCell(self._paced), lambda: self.world.time_s, self._experience
        if scene.objects:
            more: dict[str, Any] = {"interchangeable": self._interchangeable, "experience": known}
            arranger = Arranger(scene, self.goals, self.preset, self._seed, **more)
            done = run_arrangement(arranger, cell.observers, cell.executor, self._on_event, clock=clock)
            self._experience = arranger.experience
            asked = list(self.goals.values())  # Look-alikes may have taken each other's.
            self.goals = {name: goal for name, goal in arranger.goals.items() if goal in asked}
        else:
            name = self.moving
            planner = PushPlanner(
                scene, self.goals[name], self.preset, self._seed, experience=known.get(name)
            )
            done = run_goal(planner, cell.observer, cell.executor, self._on_event, clock=clock)
            known[name] = planner.experience
        return done

    def _on_event(self, event: Event) -> None:
        if event.phase is not Phase.DONE:
            self.event, self.plan, self.moving = event, event.plan, event.moving or self.moving
            self.on_frame()

    def _on_step(self) -> None:
        if not self._orders.empty():
            raise PushError(ErrorCode.CANCELED, "a hand has changed the table")
        self._paced.speed = self.speed
        if self.world.time_s - self._shown_s > _FRAME_S * self.speed - 1e-6:
            self._shown_s = self.world.time_s
            self.on_frame()

    def _objection(self, thing: Thing, placed: Obstacle) -> str:
        shape = placed.footprint.placed(placed.pose)
        if thing.kind == "object" and not self.world.scene.table.shape.covers(shape):
            return "It would not be wholly on the table there."
        for other, (prism, pose) in self.things().items():
            may_touch = other.kind == "goal" or other == thing or other.kind == thing.kind == "obstacle"
            if not may_touch and shape.intersects(prism.footprint.placed(pose)):
                return f"There is an {other.kind} in that place."
        return ""

    def _make_way_for(self, placed: Obstacle) -> None:
        """Park the tip if something has been put down on it."""
        world = self.world
        (gap_m,) = Blocks([Block.of(placed)], world.scene.pusher).gaps(np.array([world.tip()]))
        if gap_m < world.scene.clearance:
            world.place_tip(parked_tip(world.scene, world.object_poses()))

    def _space_of(self, prism: Prism, pose: Pose2D) -> shapely.Polygon:
        """A footprint, with room for the tip round it."""
        scene = self.world.scene
        return prism.footprint.placed(pose).buffer(2 * (scene.pusher.radius + scene.clearance))

    def _free_poses(self, prism: Prism, spaces: list[shapely.Polygon]) -> Iterator[Pose2D]:
        table = self.world.scene.table
        for pose in map(Pose2D.of, self._rng.uniform(-0.5, 0.5, (_DRAWS, 3)) * (*table.size, math.tau)):
            is_on_table = table.shape.covers(self._space_of(prism, pose))
            if is_on_table and not shapely.intersects(spaces, prism.footprint.placed(pose)).any():
                yield pose
