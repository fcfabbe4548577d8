"""A jointed arm as an `Arm`: whatever its planner returns is cleaned and checked before it may run."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

import numpy as np

from push_arm.arm import CONTACT_SPEED_M_S, Position, Segment, Stage, Unplannable
from push_arm.jointed.drive import Drive, Move
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.solids import Solid, fixed_solids, object_anywhere
from push_arm.jointed.trajectory import Trajectory
from push_arm.jointed.trajectory_checks import SAMPLE_S, TrajectoryChecks, peak_speed_m_s, speed_limit_m_s
from push_arm.motion.checks import check_arrival
from push_arm.motion.room import transit_height_m
from push_core import Obstacle, Scene, TableState
from push_core.pose import Array
from push_core.scene.schema import TABLE_CLEARANCE_M

_SPEED_SHARE = 0.94  # The controller's cubics run a little faster than the points that they join.
_PACES = (1.0, 0.5)  # Near the edge of its reach an arm's joints cannot keep up with the tip.
_HOMING_TRIES = 5
_SLOW_FACTOR = speed_limit_m_s(contact=False) / CONTACT_SPEED_M_S
_HIGHEST_M = 1.2
_MAX_LAG_M = 0.002
_GAP_SAMPLE_S = 0.05
_RESPONSE_S = 0.1
_ARRIVED_M = 0.0003
_ARRIVED_RAD = 0.001


class MotionPlanner(Protocol):
    """Plans from the (J,) angles `start`, clear of `solids`, or raises `Unplannable`."""

    def line(
        self, start: Array, goal: Array, speed_m_s: float, acceleration_m_s2: float, solids: tuple[Solid, ...]
    ) -> Trajectory:
        """Plan a straight line to the tip's (4, 4) frame `goal`."""

    def free(self, start: Array, goal: Array, solids: tuple[Solid, ...]) -> Trajectory:
        """Plan any way to the angles `goal`."""


class JointArm:
    """`planning_s` sums the time spent in the planner.

    `lag_s2` is how many metres the tip trails its plan for each m/s² that it accelerates. An arm under
    effort control overshoots by as much in braking, so moves are made gentle enough to keep that small.
    """

    def __init__(
        self, scene: Scene, chain: Chain, planner: MotionPlanner, drive: Drive, lag_s2: float = 0.0
    ) -> None:
        self._lag_s2 = lag_s2
        self.planning_s = 0.0
        self._scene = scene
        self._chain = chain
        self._planner = planner
        self._drive = drive
        self._checks = TrajectoryChecks(scene, chain)

    def plan(self, segments: Sequence[Segment], table: TableState) -> list[Move]:
        stops, angles = self._drive.stops, self._drive.start_angles()
        fixed, moves = fixed_solids(self._scene, table.obstacles), []
        for segment in segments:
            solids = (*fixed, Solid.of("the object", table.placed_object, pushable=segment.contact))
            trajectory = self._line(angles, segment, solids)
            is_loaded = segment.stage in (Stage.PUSH, Stage.RETREAT)
            moves.append(
                Move(trajectory, stops, segment.stage, self._gap_m(trajectory, fixed) if is_loaded else 0.0)
            )
            angles = trajectory.angles_rad[-1]
        return moves

    def execute(self, plan: Move) -> None:
        self._drive.run(plan)

    def stop(self) -> None:
        self._drive.stop()

    def tip(self) -> Position:
        x, y, z = self._chain.tips(self._drive.joints()).tolist()
        return x, y, z

    def park(
        self, home: Array, obstacles: Sequence[Obstacle], interrupt: Callable[[], None], slowly: bool = False
    ) -> None:
        """Go to the angles `home` without knowing where the object is: slowly up, then over everything."""
        stops, angles = self._drive.stops, self._drive.start_angles()
        fixed = fixed_solids(self._scene, obstacles)
        up = self._lift(angles, fixed)
        over = self._free(up.angles_rad[-1], home, (*fixed, object_anywhere(self._scene)))
        self._run([up, over.slowed(_SLOW_FACTOR) if slowly else over], stops, interrupt)

    def move_tip(
        self, target: Position, obstacles: Sequence[Obstacle], interrupt: Callable[[], None]
    ) -> None:
        """Take the tip slowly to a point that is higher than the object, wherever that may be."""
        scene = self._scene
        (half_x, half_y), lowest_m = np.divide(scene.table.size, 2), transit_height_m(scene, ())
        x, y, z = target
        if not (abs(x) <= half_x and abs(y) <= half_y and lowest_m <= z <= _HIGHEST_M):
            raise Unplannable(
                f"({x:.3f}, {y:.3f}, {z:.3f}) is not over the table at {lowest_m:.4g} to {_HIGHEST_M:g} m"
            )
        stops, angles = self._drive.stops, self._drive.start_angles()
        fixed = fixed_solids(scene, obstacles)
        way = [self._lift(angles, fixed)]
        from_x, from_y, from_z = self._chain.tips(way[0].angles_rad[-1]).tolist()
        high = max(from_z, z, transit_height_m(scene, obstacles))
        for end in [(from_x, from_y, high), (x, y, high), target]:
            segment = Segment(end, CONTACT_SPEED_M_S)
            way.append(self._line(way[-1].angles_rad[-1], segment, (*fixed, object_anywhere(scene))))
        self._run(way, stops, interrupt)

    def _gap_m(self, trajectory: Trajectory, solids: Sequence[Solid]) -> float:
        """How near the ball comes to any solid but the table."""
        tips = self._chain.tips(trajectory.sampled(_GAP_SAMPLE_S))
        distances_m = [float(solid.distances(tips).min()) for solid in solids if not solid.ground]
        return min(distances_m, default=math.inf) - self._scene.pusher.radius

    def _lift(self, start: Array, fixed: tuple[Solid, ...]) -> Trajectory:
        """Plan straight up until the tip is higher than the object, which it may be touching."""
        x, y, z = self._chain.tips(start).tolist()
        lift = Segment((x, y, max(z, transit_height_m(self._scene, ()))), CONTACT_SPEED_M_S, contact=True)
        return self._line(start, lift, fixed)

    def _run(self, way: Sequence[Trajectory], stops: int, interrupt: Callable[[], None]) -> None:
        for trajectory in way:
            interrupt()
            self._drive.run(Move(trajectory, stops))
            check_arrival(
                self.tip(), self._chain.tips(trajectory.angles_rad[-1]).tolist(), self._drive.limits
            )

    def _line(self, start: Array, segment: Segment, solids: tuple[Solid, ...]) -> Trajectory:
        frame = self._chain.tip_frames(start)
        if math.dist(frame[:3, 3], segment.end) < _ARRIVED_M:
            return Trajectory.at_rest(start)
        goal = _upright(segment.end, math.atan2(frame[1, 0], frame[0, 0]))
        speed_m_s = min(segment.speed_m_s, _SPEED_SHARE * speed_limit_m_s(segment.contact))
        room_m = min(frame[2, 3], segment.end[2]) - self._scene.pusher.radius
        acceleration_m_s2 = segment.acceleration_m_s2 / self._slowdown(segment.acceleration_m_s2, room_m)

        def attempt(pace: float) -> Trajectory:
            limits = (pace * speed_m_s, pace**2 * acceleration_m_s2)
            trajectory = self._timed(self._planner.line, start, goal, *limits, solids)
            self._checks.line(trajectory, start, segment, solids)
            return trajectory

        return _first_accepted(attempt, _PACES)

    def _free(self, start: Array, goal: Array, solids: tuple[Solid, ...]) -> Trajectory:
        if np.abs(start - goal).max() < _ARRIVED_RAD:
            return Trajectory.at_rest(start)

        def attempt(pace: float) -> Trajectory:
            trajectory = self._timed(self._planner.free, start, goal, solids)
            peak_m_s = peak_speed_m_s(self._chain.tips(trajectory.sampled(SAMPLE_S)))
            bends = np.diff(self._chain.tips(trajectory.sampled(_RESPONSE_S)), 2, axis=0)
            excess = self._slowdown(np.linalg.norm(bends, axis=1).max(initial=0.0) / _RESPONSE_S**2)
            trajectory = trajectory.slowed(
                max(peak_m_s / (pace * speed_limit_m_s(contact=False)), excess**0.5)
            )
            self._checks.free(trajectory, start, goal, solids)
            return trajectory

        return _first_accepted(attempt, [_SPEED_SHARE] * _HOMING_TRIES)

    def _slowdown(self, acceleration_m_s2: float, room_m: float = math.inf) -> float:
        """By what factor, at least 1, an acceleration is too hard for an overshoot of at most `room_m`."""
        return max(self._lag_s2 * acceleration_m_s2 / min(max(room_m, TABLE_CLEARANCE_M), _MAX_LAG_M), 1.0)

    def _timed(self, plan: Callable[..., Trajectory], *arguments: object) -> Trajectory:
        started_s = time.perf_counter()
        try:
            return plan(*arguments).cleaned()
        finally:
            self.planning_s += time.perf_counter() - started_s


def _upright(position: Position, yaw: float) -> Array:
    (x, y, z), cos, sin = position, math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0, x], [sin, -cos, 0, y], [0, 0, -1, z], [0, 0, 0, 1]])


def _first_accepted(attempt: Callable[[float], Trajectory], paces: Sequence[float]) -> Trajectory:
    """The first attempt that is not refused, or the last refusal."""
    for pace in paces[:-1]:
        with suppress(Unplannable):
            return attempt(pace)
    return attempt(paces[-1])
