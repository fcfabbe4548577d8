"""`PushPlanner`: the next push towards a goal, one observation at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from push_controller.goals.goal import Aim, Goal
from push_controller.planning.experience import Experience
from push_controller.planning.limits import Limits
from push_controller.planning.plan import Plan
from push_controller.planning.presets import Preset, preset_named
from push_controller.planning.problem import Problem
from push_controller.planning.rollout import Cost, name_of
from push_controller.planning.route import Route
from push_controller.planning.sensing import (
    check_confirmable,
    checked_estimate,
    is_as_predicted,
    is_plausible,
    safe_contacts,
)
from push_controller.planning.stalls import StallDetector
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Push, PushError, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, Point, motion_between
from push_core.push import pushes_into_frame
from push_dynamics import Dynamics, History, Query, load_model
from push_dynamics.support import check_slides, check_trained_on

MAX_PUSHES = 100
_PUSHES_PER_M = 150
_MAX_REJECTIONS = 30
_ATTEMPTS = 3


class PushPlanner:
    """Plans for one goal, and learns the object from the pushes that it sees made.

    `model` is a shipped model's name, a weights file or any `Dynamics`; by default the preset's. A goal or
    an object that cannot be served raises `PushError` here, before anything moves. `max_pushes` is by
    default 100, and more for a path. `experience` is an earlier planner's. It is dropped if the object is
    another, lies elsewhere, or does not move as that experience predicts.
    """

    def __init__(
        self,
        scene: Scene,
        goal: Goal,
        preset: str | Preset = "default",
        seed: int = 0,
        model: str | Path | Dynamics | None = None,
        costs: Sequence[Cost] = (),
        max_pushes: int | None = None,
        experience: Experience | None = None,
    ) -> None:
        settings = preset_named(preset) if isinstance(preset, str) else preset
        goal.check(scene)
        model = model or settings.model
        self.model = load_model(model) if isinstance(model, str | Path) else model
        ranges = self.model.describe().ranges
        check_trained_on(ranges, scene)
        check_slides(scene)
        if settings.boxes_only and not scene.object.footprint.is_box:
            raise PushError(
                ErrorCode.UNSUPPORTED_OBJECT, "the paper's presets push only boxes; use the default"
            )
        self.scene = scene
        self.goal = goal
        self.pushes = 0
        self.history = History()
        self.plan: Plan | None = None
        self._earlier = experience
        self._own_history = History()
        self._last_pose: Pose2D | None = None
        self._route: Route | None = None
        self._plans_routes = settings.routes
        self._strategy = settings.strategy()
        self._stalls = StallDetector(settings.stall_pushes, scene.object.footprint)
        self._rng = np.random.default_rng(seed)
        self._costs = tuple(costs)
        self._max_pushes = max_pushes
        self._max_push_m = min(scene.pusher.max_push, ranges.push_m[1])
        self._contacts = Contacts(scene.object.footprint, scene.contact_radius_m)
        self._limits = Limits(scene)
        self._aim: Aim | None = None
        self._tip: Point | None = None
        self._goal_is_checked = True
        self._disc_yaw = experience.pose.yaw if experience else 0.0
        self._rejected: list[Push] = []
        self._rejection = ""

    @property
    def experience(self) -> Experience | None:
        """What is known of the object by now, for the planner of the next goal."""
        return Experience(self.scene, self.history, self._last_pose) if self._last_pose else self._earlier

    def errors(self, pose: Pose2D) -> tuple[float, float]:
        """The distance in metres and the angle in radians that separate a pose from the goal."""
        return self.goal.aim(self.scene, pose, self._aim).errors(pose)

    def is_within_tolerance(self, pose: Pose2D) -> bool:
        """Whether the goal is met at a pose that is known exactly, such as a simulator's."""
        return self.goal.aim(self.scene, pose, self._aim).is_within_tolerance(pose)

    def next_push(
        self, pose: Pose2D, covariance: ArrayLike | None = None, executed: Push | None = None
    ) -> Push | None:
        """The push to make from `pose`, or None once the goal is reached.

        `pose` is taken as the outcome of the push last returned, or of `executed` if the tip did otherwise.
        """
        seen = checked_estimate(self.scene, pose, covariance)
        if self.scene.object.footprint.is_disc:
            # No tracker sees a disc's yaw, so the model's own prediction stands in for it.
            self._disc_yaw = self.plan.predicted.yaw if self.plan else self._disc_yaw
            seen = replace(seen, pose=seen.pose._replace(yaw=self._disc_yaw))
        if self._last_pose is None and self._earlier and self._earlier.holds_for(self.scene, seen):
            self.history = self._earlier.history
        made = self.plan.push if executed is None and self.plan else executed
        if made is not None and self._last_pose:
            self._learn(self._last_pose, made if isinstance(made, Push) else Push.of(made), seen)
        self._last_pose = seen.pose
        self._check_goal()
        self._aim = aim = self.goal.aim(self.scene, seen.pose, self._aim)
        if aim.reached(seen):
            return None
        if self.pushes == 0:
            check_confirmable(aim, seen.covariance)
        elif aim.is_within_tolerance(seen.pose):  # Only the uncertainty stands in the way.
            check_confirmable(aim, seen.covariance, ErrorCode.CAMERA_FAULT)
        contacts = safe_contacts(self._contacts, seen)
        self._max_pushes = self._max_pushes or MAX_PUSHES + math.ceil(aim.beyond_m * _PUSHES_PER_M)
        if self.pushes >= self._max_pushes:
            raise PushError(
                ErrorCode.PUSH_LIMIT, f"still {self._shortfall(seen.pose)} off after {self.pushes} pushes"
            )
        if len(self._rejected) >= _MAX_REJECTIONS:
            raise PushError(
                ErrorCode.UNREACHABLE, f"the arm refused {_MAX_REJECTIONS} pushes in a row{self._rejection}"
            )

        problem = Problem(
            scene=self.scene,
            contacts=contacts,
            limits=self._limits,
            model=self.model,
            max_push_m=self._max_push_m,
            history=self.history,
            start=seen,
            tip=self._tip,
            aim=aim,
            costs=self._costs,
            rejected=tuple(self._rejected),
        )
        self._route = self._route_for(problem)
        problem = replace(problem, route=self._route)
        plan = next(filter(None, (self._strategy.choose(problem, self._rng) for _ in range(_ATTEMPTS))), None)
        if plan is None:
            raise PushError(
                ErrorCode.UNREACHABLE, f"every push is ruled out by {self._blocker(problem, None)}"
            )
        if self._stalls.has_stalled(self.pushes, aim, seen.pose, self._route):
            raise PushError(
                ErrorCode.NO_PROGRESS,
                f"no nearer in {self._stalls.futile_pushes} pushes, and still {self._shortfall(seen.pose)}"
                f" off; held back by {self._blocker(problem, plan)}",
            )
        if self._route:  # Every other pose up to the last, since neighbouring cells zigzag.
            plan = replace(plan, route=self._route.poses_from(seen.pose)[::-2][::-1])
        self.plan = plan
        return plan.push

    def reject(self, push: Push, reason: str = "") -> None:
        """Say that the arm cannot make a push and has not moved. The next call offers another."""
        self._rejected.append(push)
        self._rejection = f": {reason}" if reason else ""
        self.plan = None

    def withdraw(self) -> None:
        """Say that the push last returned was not made, since the object or an obstacle has been moved."""
        self.plan = None
        self._stalls.start_afresh()

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """Replace the scene's obstacles from the next push on, or raise `PushError` if they bar the goal."""
        self.scene = self.scene.replace(obstacles=obstacles)
        self._limits, self._route, self._rejected = Limits(self.scene), None, []
        self._stalls.start_afresh()
        self._goal_is_checked = False
        self._check_goal()

    def _check_goal(self) -> None:
        """Check the goal once for each scene, and on every call for as long as it fails."""
        if not self._goal_is_checked:
            check = self._aim.check_rest if self._aim else None
            (check or self.goal.check)(self.scene)
            self._goal_is_checked = True

    def _route_for(self, problem: Problem) -> Route | None:
        """The last route, unless the target has changed or the object has strayed out of its reach."""
        aim, pose, route = problem.aim, problem.start.pose, self._route
        if not (self._plans_routes and self._limits.has_obstacles and aim.waypoint is None):
            return None

        def motions_of(pushes: Array) -> Array:
            return problem.predict(pushes[:, None]).prediction.motions[:, 0]

        if route is None or route.target != aim.target or np.isinf(route.pushes(np.array(pose))):
            route = Route(self.scene, self._limits, self._contacts, motions_of, pose, aim)
            if np.isinf(route.pushes(np.array(pose))):
                raise PushError(ErrorCode.UNREACHABLE, f"there is no route: {route.obstruction(pose)}")
        return route

    def _learn(self, before: Pose2D, made: Push, seen: Estimate) -> None:
        if not np.isfinite(made.array).all():
            raise PushError(ErrorCode.ARM_FAULT, "the executed push is not finite")
        push, motion = pushes_into_frame(before, made.array), motion_between(before, seen.pose)
        footprint, radius_m = self._contacts.footprint, self._contacts.pusher_radius_m
        if self.plan and made == self.plan.push:
            expected, stds = motion_between(before, self.plan.predicted), self.plan.predicted_std
        else:
            prediction = self.model.rollout(Query(footprint, radius_m, self.history, push[None, None]))
            expected, stds = prediction.motions[0, 0], prediction.stds[0, 0]
        is_explained = is_plausible(footprint, radius_m, push, motion, expected, footprint.lever_m * stds[2])
        if not (
            is_explained and is_as_predicted(motion - expected, stds, seen.covariance)
        ):  # The object may no longer be the one of earlier goals.
            self.history = self._own_history
        if is_explained:
            self.history = self.history.after(push, motion)
            self._own_history = self._own_history.after(push, motion)
        else:
            self._stalls.note_surprise(before, seen.pose)
        self.pushes += 1
        self.plan, self._tip, self._rejected = None, made.end, []

    def _shortfall(self, pose: Pose2D) -> str:
        distance_m, angle_rad = self.errors(pose)
        return f"{distance_m * 1000:.1f} mm and {math.degrees(angle_rad):.1f}°"

    def _blocker(self, problem: Problem, plan: Plan | None) -> str:
        """The likeliest cause of a failure."""
        if self._stalls.is_stuck:
            return "an object that does not move when pushed"
        if plan is not None and problem.costs:
            return f"the cost {max(map(name_of, problem.costs), key=plan.costs.__getitem__)}"
        if blocked := (+problem.blocked).most_common(1):
            return blocked[0][0] + (self._rejection if self._rejected else "")
        return "the accuracy of the model and the sensor; try a wider tolerance"
