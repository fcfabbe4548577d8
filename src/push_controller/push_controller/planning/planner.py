"""`PushPlanner`: the next push towards a goal, one observation at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from push_arm.motion.track import Position
from push_controller.goals.goal import Aim, Goal, invalid_goal, outline_margin_m
from push_controller.planning.experience import Experience
from push_controller.planning.learning import Learner
from push_controller.planning.limits import Limits
from push_controller.planning.pace import Pace
from push_controller.planning.plan import Plan, Stretch
from push_controller.planning.presets import Preset, preset_named
from push_controller.planning.problem import Problem
from push_controller.planning.rollout import Cost, name_of
from push_controller.planning.route import Route
from push_controller.planning.run_up import joint_place, shortened
from push_controller.planning.sensing import (
    VAGUE_M,
    check_confirmable,
    checked_estimate,
    is_confirmable,
    is_decided,
    is_far,
    safe_contacts,
)
from push_controller.planning.stalls import StallDetector
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Push, PushError, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, Point
from push_dynamics import Dynamics, History, load_model
from push_dynamics.support import check_slides, check_trained_on

MAX_PUSHES = 100
_PUSHES_PER_M = 150
_MAX_REJECTIONS = 30
_ATTEMPTS = 3
_VAGUE_LOOKS = 2  # The tip may hide a part of the object, and stands elsewhere after another push.

_LEAST_STEERED_M = 0.012  # Nearer to the goal, a look at rest is worth its time.
_FAR_MARGINS = 15


class PushPlanner:
    """Plans for one goal, and learns the object from the pushes that it sees made.

    `model` is a shipped model's name, a weights file or any `Dynamics`; by default the preset's. A goal or
    an object that cannot be served raises `PushError` here, before anything moves. `max_pushes` is by
    default 100, and more for a path. `experience` is an earlier planner's.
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
        if len(scene.prisms) > 1:
            raise invalid_goal(f"the scene has {len(scene.prisms)} objects; arrange them, with goals by name")
        scene = scene.focus(next(iter(scene.prisms)), {}) if scene.objects else scene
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
        self.pushes = self._vague_looks = 0
        self.plan: Plan | None = None
        self._learner = Learner(scene, self.model, experience)
        self._route: Route | None = None
        self._is_wary = False
        self._settings = settings
        self._strategy = settings.strategy()
        self._stalls = StallDetector(settings.stall_pushes, scene.object.footprint, settings.creeping_pushes)
        self._rng = np.random.default_rng(seed)
        self._costs = tuple(costs)
        self._max_pushes = max_pushes
        self._max_push_m = min(scene.pusher.max_push, ranges.push_m[1])
        self._contacts = Contacts(scene.object.footprint, scene.contact_radius_m)
        self.limits = Limits(scene)
        self._aim: Aim | None = None
        self._tip: Point | None = None
        self._goal_is_checked = True
        self._rejected: list[Push] = []
        self._rejection, self._refusals = "", 0
        self._is_steered, self._was_asked_on = True, False

    @property
    def experience(self) -> Experience | None:
        """What is known of the object by now, for the planner of the next goal."""
        return self._learner.experience

    @property
    def history(self) -> History:
        return self._learner.history

    @property
    def stretches(self) -> tuple[Stretch, ...]:
        """Those of the stroke that is under way or has just ended, if it was watched on its way."""
        return self._learner.stretches

    @property
    def is_hemmed_in(self) -> bool:
        """Whether pushes move the object, but have stopped bringing it nearer."""
        return self._stalls.has_stalled(self.pushes) and not self._stalls.is_stuck

    def aim_at(self, pose: Pose2D) -> Aim:
        """Where the goal says to head from a pose."""
        return self.goal.aim(self.scene, pose, self._aim)

    def errors(self, pose: Pose2D) -> tuple[float, float]:
        """The distance in metres and the angle in radians that separate a pose from the goal."""
        return self.aim_at(pose).errors(pose)

    def is_within_tolerance(self, pose: Pose2D) -> bool:
        """Whether the goal is met at a pose that is known exactly, such as a simulator's."""
        return self.aim_at(pose).is_within_tolerance(pose)

    def can_plan_from(self, seen: Estimate) -> bool:
        """Whether a quick look will do: it shows the goal unmet, and is sharp enough for what is left."""
        if self._stalls.may_stall_soon(self.pushes):  # Only a long look would tell if the camera has moved.
            return False
        seen = checked_estimate(self.scene, seen.pose, seen.covariance)
        aim = self.aim_at(seen.pose)
        is_sharp = is_far(self.scene, aim, seen, _FAR_MARGINS, self.pushes > 0) or aim.is_sharp(
            seen.covariance
        )
        return is_sharp and not aim.is_within_tolerance(seen.pose)

    def is_decided_by(self, seen: Estimate) -> bool:
        """Whether a longer look would change nothing: the goal is surely reached, or plainly not."""
        return is_decided(self.scene, self.aim_at(seen.pose), seen, self.pushes > 0)

    @property
    def expects_more(self) -> bool:
        """Whether another push is expected after the one last returned."""
        plan, aim = self.plan, self._aim
        return bool(plan and aim and (plan.later or not aim.is_within_tolerance(plan.predicted)))

    def next_push(
        self,
        pose: Pose2D,
        covariance: ArrayLike | None = None,
        executed: Push | None = None,
        tip: Position | None = None,
    ) -> Push | None:
        """The push to make from `pose`, or None once the goal is reached.

        `pose` is taken as the outcome of the push last returned, or of `executed` if the tip did otherwise.
        Without `tip`, the fewest pushes are sought, and each starts 1 cm from the object. Given where the tip
        is, the fewest seconds of fluent motion are, and a push starts nearer, or at the tip itself.
        """
        seen, before = checked_estimate(self.scene, pose, covariance), self._learner.pose
        made = self.plan.push if executed is None and self.plan else executed
        made = made if isinstance(made, Push | None) else Push.of(made)
        seen, is_explained = self._learner.at_rest(seen, self.plan, made)
        if made and before:
            if not is_explained:
                self._stalls.note_surprise(before, seen.pose)
            self.pushes += 1
            self._is_steered, self._was_asked_on = self._was_asked_on, False
            self.plan, self._tip, self._rejected, self._refusals = None, made.end, [], 0
        self._check_goal()
        tip = tip if self._settings.fluent else None
        self._aim = aim = self.aim_at(seen.pose)
        if aim.reached(seen):
            return None
        if self.pushes == 0:
            check_confirmable(aim, seen.covariance)
        elif aim.is_within_tolerance(seen.pose):  # Only the uncertainty stands in the way.
            self._vague_looks = 0 if is_confirmable(aim, seen.covariance) else self._vague_looks + 1
            if self._vague_looks > _VAGUE_LOOKS:
                check_confirmable(aim, seen.covariance, ErrorCode.CAMERA_FAULT)
        problem = self._problem(seen, aim, tip)
        self._max_pushes = self._max_pushes or MAX_PUSHES + math.ceil(aim.beyond_m * _PUSHES_PER_M)
        if self.pushes >= self._max_pushes:
            raise PushError(
                ErrorCode.PUSH_LIMIT, f"still {self._shortfall(seen.pose)} off after {self.pushes} pushes"
            )
        if self._refusals >= _MAX_REJECTIONS:
            raise PushError(
                ErrorCode.UNREACHABLE, f"the arm refused {_MAX_REJECTIONS} pushes in a row{self._rejection}"
            )

        is_cornered = self._route and not self._is_wary and self._stalls.is_cornered(self.pushes)
        if is_cornered:  # The route counts on a turn that is not to be had.
            self._is_wary, self._route = True, None
        had_route, self._route = bool(self._route), self._route_for(problem)
        if self._route and not had_route:  # Progress is measured along it from now on.
            self._stalls.start_afresh()
        problem = replace(problem, route=self._route)
        self._stalls.is_gaining(self.pushes, aim, seen.pose, self._route)
        if self._stalls.is_creeping(self.pushes):  # Quick pushes have not helped, so take the best.
            problem = replace(problem, pace=None, joint=None)
        plan = next(filter(None, (self._strategy.choose(problem, self._rng) for _ in range(_ATTEMPTS))), None)
        if plan is None:
            raise PushError(
                ErrorCode.UNREACHABLE, f"every push is ruled out by {self._blocker(problem, None)}"
            )
        if self._stalls.has_stalled(self.pushes):
            raise PushError(
                ErrorCode.NO_PROGRESS,
                f"no nearer in {self._stalls.futile_pushes} pushes, and still {self._shortfall(seen.pose)}"
                f" off; held back by {self._blocker(problem, plan)}",
            )
        return self._adopt(problem, plan, is_fluent=bool(tip))

    def push_on(self, seen: Estimate) -> Push | None:
        """The push that joins the last one without a stop, or None if the tip had better stop and look.

        `seen` is the newest sighting of the stroke, however late. What the tip does after it is predicted,
        counts towards `max_push`, and widens the margins that the limits keep.
        """
        seen, self._was_asked_on = checked_estimate(self.scene, seen.pose, seen.covariance), True
        if not (self.expects_more and self._settings.fluent and (unseen := self._learner.under_way(seen))):
            return None
        start = replace(seen, pose=Pose2D.of(unseen[-1].poses[0, 0]))
        aim, footprint = self.aim_at(start.pose), self.scene.object.footprint
        doubt_m = sum(float(self.limits.straying_m(each).sum()) for each in unseen)
        allowed_m = self._max_push_m - sum(float(each.strokes_m.sum()) for each in unseen)
        room_m = min(map(float, self.limits.room(np.array(start.pose), doubt_m + VAGUE_M).values()))
        distance_m, angle_rad = aim.errors(start.pose)
        if (
            min(allowed_m, distance_m + footprint.lever_m * angle_rad) < _LEAST_STEERED_M
            or not outline_margin_m(footprint, start) < min(room_m - doubt_m, VAGUE_M)
            or (self._route and self._route.target != aim.target)
        ):
            return None
        problem = self._problem(start, aim, (*self._learner.corners[-1], self.scene.tip_height_m))
        problem = replace(problem, max_push_m=allowed_m, doubt_m=doubt_m, route=self._route)
        if problem.joint is None or not self._stalls.is_gaining(self.pushes, aim, start.pose, self._route):
            return None
        plan = self._strategy.choose(problem, self._rng)
        if plan is None or shortened(problem, plan.push).start != problem.tip:
            return None
        self._aim, unseen_stds = aim, sum(each.prediction.stds[0, 0] for each in unseen)
        return self._adopt(problem, replace(plan, predicted_std=plan.predicted_std + unseen_stds))

    def reject(self, push: Push, reason: str = "") -> None:
        """Say that the arm cannot make a push and has not moved. The next call offers another."""
        self._rejected.append(push)
        self._refusals += 1
        self._rejection = f": {reason}" if reason else ""
        self.plan = None

    def withdraw(self) -> None:
        """Say that the push last returned was not made, since the object or an obstacle has been moved."""
        self.plan = None
        self._stalls.start_afresh()

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """Replace the scene's obstacles from the next push on, or raise `PushError` if they bar the goal."""
        self.scene = self.scene.replace(obstacles=obstacles)
        self.limits, self._route, self._rejected = Limits(self.scene), None, []
        self._stalls.start_afresh()
        self._goal_is_checked = False
        self._check_goal()

    def _problem(self, start: Estimate, aim: Aim, tip: Position | None) -> Problem:
        contacts = safe_contacts(self._contacts, start)
        joint = joint_place(self.scene, contacts, start.pose, tip) if tip else None
        touch = None if joint is None else contacts.centres(np.array(joint))
        return Problem(
            scene=self.scene,
            contacts=contacts,
            limits=self.limits,
            model=self.model,
            max_push_m=self._max_push_m,
            history=self.history,
            start=start,
            tip=tip[:2] if tip else self._tip,
            aim=aim,
            costs=self._costs,
            rejected=tuple(self._rejected),
            pace=Pace(self.scene, start.pose, tip, touch, self._is_steered) if tip else None,
            joint=joint,
        )

    def _adopt(self, problem: Problem, plan: Plan, is_fluent: bool = True) -> Push:
        if self._route:  # Every other pose up to the last, since neighbouring cells zigzag.
            plan = replace(plan, route=self._route.poses_from(plan.pose)[::-2][::-1])
        self.plan = plan = replace(plan, push=shortened(problem, plan.push)) if is_fluent else plan
        self._learner.corners = [*(self._learner.corners or [plan.push.start]), plan.push.end]
        return plan.push

    def _check_goal(self) -> None:
        """Check the goal once for each scene, and on every call for as long as it fails."""
        if not self._goal_is_checked:
            check = self._aim.check_rest if self._aim else None
            (check or self.goal.check)(self.scene)
            self._goal_is_checked = True

    def _route_for(self, problem: Problem) -> Route | None:
        """The last route, unless the target has changed or the object has strayed. An open way needs none."""
        aim, pose, route = problem.aim, problem.start.pose, self._route
        if not (self._settings.routes and aim.waypoint is None):
            return None
        is_held_up = self._stalls.is_creeping(self.pushes) and self.limits.may_hold_up(pose, aim)
        if not (route or is_held_up) and self.limits.is_open(pose, aim.target):
            return None

        def motions_of(pushes: Array) -> Array:
            return problem.predict(pushes[:, None]).prediction.motions[:, 0]

        if route is None or route.target != aim.target or np.isinf(route.pushes(np.array(pose))):
            route = Route(
                self.scene, self.limits, self._contacts, motions_of, pose, aim, is_wary=self._is_wary
            )
            if np.isinf(route.pushes(np.array(pose))):
                if not self.limits.has_obstacles:  # The grid is too coarse for so tight a region.
                    return None
                raise PushError(ErrorCode.UNREACHABLE, f"there is no route: {route.obstruction(pose)}")
        return route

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
