"""A jointed arm as an `Arm`: tracks become joint trajectories, which are checked before they may run."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from push_arm.arm import Unplannable, Watch
from push_arm.jointed.drive import Drive, Move
from push_arm.jointed.dynamics import InverseDynamics
from push_arm.jointed.inverse_kinematics import InverseKinematics, eased
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.solids import Solid, fixed_solids, object_anywhere
from push_arm.jointed.trajectory import Trajectory
from push_arm.jointed.trajectory_checks import SAMPLE_S, TrajectoryChecks, check_motion_limits, in_contact_at
from push_arm.models import ArmModel, arm_model
from push_arm.motion.checks import check_arrival
from push_arm.motion.room import transit_height_m
from push_arm.motion.track import Position, Stage, Track
from push_core import InputError, Obstacle, Scene, TableState
from push_core.pose import Array

Result = TypeVar("Result")

_HOMING_TRIES = 5
_HIGHEST_M = 1.2
_MAX_HOME_LEAN_RAD = math.radians(10)
_PARKED_M = 0.02  # A tip that is this far above the transit height has been parked.
_JUDGED_M = 0.02
"""The most that the tip moves between two postures whose collisions the planner judges."""
_GAP_SAMPLE_S = 0.05
_ARRIVED_M = 0.0003
_ARRIVED_RAD = 0.001
_STRAIGHT_ON_COSINE = math.cos(math.radians(20))


class MotionPlanner(Protocol):
    """Knows the shape of every link. Both methods raise `Unplannable`."""

    def check(self, postures: Array, in_contact: Array, solids: tuple[Solid, ...]) -> None:
        """Refuse (N, J) angles at which a link collides. The stick may touch the object `in_contact`."""

    def free(self, start: Array, goal: Array, solids: tuple[Solid, ...]) -> Trajectory:
        """Plan any way from the angles `start` to the angles `goal`, clear of `solids`."""


@dataclass(frozen=True)
class Plan:
    """A track as the arm makes it: the planner's `approach`, if any, then `move` from `from_s` of the track.

    `move` takes `slowdown` times as long as the track does.
    """

    move: Move
    slowdown: float = 1.0
    approach: Sequence[Move] = ()
    from_s: float = 0.0


class JointArm:
    """`model` is by default the scene's, without its lag, as a simulated arm follows exactly.

    With `dynamics`, every trajectory carries the torques that it needs. `planning_s` sums the time spent in
    planning and checking.
    """

    def __init__(
        self,
        scene: Scene,
        chain: Chain,
        planner: MotionPlanner,
        drive: Drive,
        model: ArmModel | None = None,
        dynamics: InverseDynamics | None = None,
    ) -> None:
        check_motion_limits(scene)
        model = model or arm_model(scene).model_copy(update={"lag_s2": 0.0})
        self.planning_s = 0.0
        self._scene = scene
        self._chain = chain
        self._planner = planner
        self._drive = drive
        self._dynamics = dynamics
        self._home = np.array(model.home)
        if (lean_rad := math.acos(min(-chain.tip_frames(self._home)[2, 2], 1.0))) > _MAX_HOME_LEAN_RAD:
            raise InputError(
                f"at `home` the stick leans by {math.degrees(lean_rad):.0f}°; choose angles at which it "
                "points down, and a `flange` whose z axis runs along it"
            )
        self._kinematics = InverseKinematics(chain, self._home, model.held_joints)
        self._checks = TrajectoryChecks(scene, chain, model)

    def plan(self, tracks: Sequence[Track], table: TableState) -> list[Plan]:
        stops, angles = self._drive.stops, self._drive.at_rest()
        pushed = Solid.of("the object", table.placed_object, pushable=True)
        solids, plans = (*fixed_solids(self._scene, table.obstacles), pushed), list[Plan]()
        with self._timed():
            for track in tracks:
                if plans:
                    plans.append(self._following(plans[-1].move.end_rad, track, solids, stops))
                else:
                    plans.append(self._first(angles, track, solids, stops, table))
        return plans

    def execute(self, plan: Plan, watch: Watch) -> None:
        self._run(plan.approach, lambda: watch(0.0))
        self._drive.run(plan.move, lambda elapsed_s: watch(plan.from_s + elapsed_s / plan.slowdown))

    def stop(self) -> None:
        self._drive.stop()

    def tip(self) -> Position:
        x, y, z = self._chain.tips(self._drive.joints()).tolist()
        return x, y, z

    def warm_up(self) -> None:
        """Plan moves that are never made, so that the first real one finds everything loaded and compiled."""
        tip, fixed = self._chain.tips(self._home), fixed_solids(self._scene, ())
        track = self._line(tip, np.add(tip, (0.0, 0.0, 0.01)), Stage.LIFT)
        with suppress(Unplannable):
            raised = self._following(self._home, track, fixed, 0).move.end_rad
            self._free(raised, self._home, fixed, self._scene.pusher.free_speed, 0)

    def park(
        self, obstacles: Sequence[Obstacle], interrupt: Callable[[], None], slowly: bool = False
    ) -> None:
        """Go home without knowing where the object is: slowly up, then over everything."""
        stops, angles = self._drive.stops, self._drive.at_rest()
        fixed, pusher = fixed_solids(self._scene, obstacles), self._scene.pusher
        with self._timed():
            up = self._lift(angles, fixed, stops)
            solids = (*fixed, object_anywhere(self._scene))
            speed_m_s = pusher.speed if slowly else pusher.free_speed
            attempt = partial(self._free, up.end_rad, self._home, solids, speed_m_s, stops)
            over = _first_accepted([attempt] * _HOMING_TRIES)
        self._run([up, over], interrupt)

    def move_tip(
        self, target: Position, obstacles: Sequence[Obstacle], interrupt: Callable[[], None]
    ) -> None:
        """Take the tip slowly to a point that is higher than the object, wherever that may be."""
        scene = self._scene
        (x, y, z), lowest_m = target, transit_height_m(scene, ())
        if not (
            np.isfinite(target).all() and scene.table.margins_m((x, y)) >= 0 and lowest_m <= z <= _HIGHEST_M
        ):
            raise Unplannable(
                f"({x:.3f}, {y:.3f}, {z:.3f}) is not over the table at {lowest_m:.4g} to {_HIGHEST_M:g} m"
            )
        stops, angles = self._drive.stops, self._drive.at_rest()
        fixed = fixed_solids(scene, obstacles)
        with self._timed():
            way = [self._lift(angles, fixed, stops)]
            from_x, from_y, from_z = self._chain.tips(way[0].end_rad).tolist()
            high = transit_height_m(scene, obstacles) if obstacles else 0.0
            for end in [(from_x, from_y, max(from_z, high)), (x, y, max(z, high)), target]:
                track = self._line(self._chain.tips(way[-1].end_rad), end, Stage.TRANSIT, scene.pusher.speed)
                way.append(
                    self._following(way[-1].end_rad, track, (*fixed, object_anywhere(scene)), stops).move
                )
        self._run(way, interrupt)

    def _first(
        self, angles: Array, track: Track, solids: tuple[Solid, ...], stops: int, table: TableState
    ) -> Plan:
        """The plan for a track that starts at the measured tip.

        It starts from the measured angles, which releases whatever force the arm still exerts. Only a push
        that goes straight on starts from the held command, and keeps the lead that this has on the tip.
        """
        away_m = math.dist(self._chain.tips(angles), track.start)
        if not away_m <= self._drive.limits.max_tip_error_m:
            raise Unplannable(f"the track starts {away_m * 1000:.1f} mm from the tip")
        if (pressing := self._drive.pressing) and _goes_straight_on(track, pressing.track):
            return self._following(pressing.end_rad, track, solids, stops, keeps_lead=True)
        ways = [partial(self._following, angles, track, solids, stops)]
        is_parked = track.start[2] > transit_height_m(self._scene, table.obstacles) + _PARKED_M
        if Stage.PUSH in list(track.stages) and track.stages[0] != Stage.PUSH:
            if is_parked:
                ways.insert(0, partial(self._approaching, angles, track, solids, stops))
            elif self._scene.pusher.lifts:
                ways.append(partial(self._approaching, angles, track, solids, stops))
        return _first_accepted(ways)

    def _following(
        self, start: Array, track: Track, solids: tuple[Solid, ...], stops: int, keeps_lead: bool = False
    ) -> Plan:
        """Follow a track from the angles `start`. Their tip's offset from it fades, unless `keeps_lead`."""
        if track.length_m < _ARRIVED_M:
            return Plan(Move(Trajectory.at_rest(start), stops, track))
        shares = 1.0 if keeps_lead else 1 - eased(track.times_s / track.duration_s)[:, None]
        command = replace(track, positions=track.positions + shares * (self._chain.tips(start) - track.start))
        trajectory = self._kinematics.follow(start, command.at, track.duration_s)
        slowdown = self._checks.slowdown(trajectory, command)
        trajectory, command = trajectory.slowed(slowdown), command.slowed(slowdown)
        self._checks.along(trajectory, start, command, solids)
        self._judge_links(trajectory, command, solids)
        gap_m = self._gap_m(trajectory, solids)
        return Plan(Move(self._fed_forward(trajectory), stops, track.slowed(slowdown), gap_m), slowdown)

    def _approaching(self, start: Array, track: Track, solids: tuple[Solid, ...], stops: int) -> Plan:
        """In place of the track's way to its push: the planner's to a point above, and a descent."""
        scene, first = self._scene, list(track.stages).index(Stage.PUSH)
        fixed, beside = solids[:-1], track.positions[first]
        above = np.r_[beside[:2], transit_height_m(scene, ())]
        over = self._kinematics.posture_at(self._home, above)
        down = self._following(over, self._line(above, beside, Stage.DESCEND), solids, stops).move
        speeds_m_s = np.full(len(track.stages) - first, scene.pusher.speed)
        rest = Track.along(
            track.positions[first:], speeds_m_s, track.stages[first:], scene.pusher.acceleration
        )
        push = self._following(down.end_rad, rest, solids, stops)
        up = self._lift(start, fixed, stops)
        anywhere = object_anywhere(scene)
        anywhere = replace(anywhere, top_m=anywhere.top_m + self._drive.limits.max_stray_m)
        across = self._free(up.end_rad, over, (*fixed, anywhere), scene.pusher.free_speed, stops)
        if self._gap_m(across.trajectory, fixed) < scene.clearance:
            raise Unplannable("the only way that was found passes an obstacle too closely")
        return replace(push, approach=[up, across, down], from_s=float(track.times_s[first]))

    def _lift(self, start: Array, fixed: tuple[Solid, ...], stops: int) -> Move:
        """Straight up until the tip is higher than the object, which it may be touching."""
        x, y, z = self._chain.tips(start).tolist()
        top = (x, y, max(z, transit_height_m(self._scene, ())))
        track = self._line((x, y, z), top, Stage.RELEASE, self._scene.pusher.speed)
        return self._following(start, track, fixed, stops).move

    def _line(
        self, start: Position | Array, end: Position | Array, stage: Stage, speed_m_s: float = 0
    ) -> Track:
        pusher = self._scene.pusher
        return Track.line(start, end, speed_m_s or pusher.free_speed, pusher.acceleration, stage)

    def _free(
        self, start: Array, goal: Array, solids: tuple[Solid, ...], speed_m_s: float, stops: int
    ) -> Move:
        """The planner's own way to the angles `goal`, as fast as the limits allow."""
        if np.abs(start - goal).max() < _ARRIVED_RAD:
            return self._free_move(Trajectory.at_rest(start), stops)
        trajectory = self._planner.free(start, goal, solids).cleaned()
        trajectory = trajectory.slowed(self._checks.time_scale(trajectory, speed_m_s))
        self._checks.free(trajectory, start, goal, solids)
        return self._free_move(trajectory, stops)

    def _free_move(self, trajectory: Trajectory, stops: int) -> Move:
        tips = self._chain.tips(trajectory.sampled(SAMPLE_S))
        track = Track(tips, np.full(len(tips), Stage.TRANSIT, object), SAMPLE_S)
        return Move(self._fed_forward(trajectory), stops, track)

    def _judge_links(self, trajectory: Trajectory, track: Track, solids: tuple[Solid, ...]) -> None:
        times_s = trajectory.sample_times_s(SAMPLE_S)
        travels_m = np.interp(times_s, track.times_s, track.speeds_m_s.cumsum() * track.step_s)
        marks_m = np.linspace(0.0, travels_m[-1], math.ceil(travels_m[-1] / _JUDGED_M) + 1)
        judged = np.searchsorted(travels_m, marks_m)
        postures = trajectory.sampled(SAMPLE_S)[judged]
        self._planner.check(postures, in_contact_at(track, times_s[judged]), solids)

    def _fed_forward(self, trajectory: Trajectory) -> Trajectory:
        return self._dynamics.fed_forward(trajectory) if self._dynamics else trajectory

    def _gap_m(self, trajectory: Trajectory, solids: Sequence[Solid]) -> float:
        """How near the ball comes to any solid but the table and the object."""
        tips = self._chain.tips(trajectory.sampled(_GAP_SAMPLE_S))
        others = [solid for solid in solids if not (solid.ground or solid.pushable)]
        nearest_m = min((float(solid.distances(tips).min()) for solid in others), default=math.inf)
        return nearest_m - self._scene.pusher.radius

    def _run(self, way: Sequence[Move], interrupt: Callable[[], None]) -> None:
        for move in way:
            self._drive.run(move, lambda _: interrupt())
            check_arrival(self.tip(), move.track.end, self._drive.limits)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started_s = time.perf_counter()
        try:
            yield
        finally:
            self.planning_s += time.perf_counter() - started_s


def _goes_straight_on(track: Track, last: Track) -> bool:
    """Whether a track pushes from its start, and so nearly as `last` ended that the load stays the same."""
    to_end, steps = (last.end - last.positions)[:, :2], np.diff(track.positions[:, :2], axis=0)
    headings, lengths_m = (
        to_end[np.linalg.norm(to_end, axis=1) >= _ARRIVED_M / 2],
        np.linalg.norm(steps, axis=1),
    )
    if track.stages[0] != Stage.PUSH or not len(headings) or lengths_m.sum() < _ARRIVED_M:
        return False
    along_m = steps @ headings[-1] / np.linalg.norm(headings[-1])
    return bool((along_m >= _STRAIGHT_ON_COSINE * lengths_m - 1e-9).all())


def _first_accepted(attempts: Sequence[Callable[[], Result]]) -> Result:
    """The first attempt that is not refused, or else the first refusal."""
    refusals = []
    for attempt in attempts:
        try:
            return attempt()
        except Unplannable as refusal:
            refusals.append(refusal)
    raise refusals[0]
