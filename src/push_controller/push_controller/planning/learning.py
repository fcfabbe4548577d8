"""Learning an object from what pushes do to it, between strokes and during them."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from push_controller.goals.path import distances_to_polyline
from push_controller.planning.experience import Experience
from push_controller.planning.plan import Plan, Stretch
from push_controller.planning.rollout import Rollout
from push_controller.planning.sensing import is_as_predicted, is_plausible
from push_core import ErrorCode, Estimate, Pose2D, Push, PushError, Scene
from push_core.pose import Point, compose, motion_between
from push_core.push import pushes_into_frame
from push_dynamics import Dynamics, History, Query

_STRAIGHT_M = 0.0015  # A stretch of a stroke that strays less from its chord is learned as that chord.
_TELLING_M = 0.025  # A shorter stretch shows more of the sensor's noise than of the object.


class Learner:
    """The `history` of one object, and the stroke that is under way.

    `pose` is where the object was last seen, and `corners` is the tip's way from that moment to the stroke's
    planned end. An `earlier` goal's experience is dropped if
    the object is another, lies elsewhere, or does not move as that experience predicts.
    """

    def __init__(self, scene: Scene, model: Dynamics, earlier: Experience | None) -> None:
        self._scene, self._model, self._earlier = scene, model, earlier
        self._footprint, self._radius_m = scene.object.footprint, scene.contact_radius_m
        self.history = self._own_history = History()
        self.pose: Pose2D | None = None
        self.corners: list[Point] = []
        self._behind: list[Stretch] = []

    @property
    def experience(self) -> Experience | None:
        return Experience(self._scene, self.history, self.pose) if self.pose else self._earlier

    @property
    def stretches(self) -> tuple[Stretch, ...]:
        """The stroke up to its planned end; empty if it is one push, seen only before and after."""
        if not (self.pose and (self._behind or len(self.corners) > 2)):
            return ()
        return *self._behind, Stretch(
            self.pose, Push(self.corners[0], self.corners[-1]), _is_straight(self.corners)
        )

    def at_rest(self, seen: Estimate, plan: Plan | None, made: Push | None) -> tuple[Estimate, bool]:
        """Take a look between strokes. Gives it back with a yaw, and whether pushing explains it."""
        if self._footprint.is_disc:  # No tracker sees a disc's yaw, so the model's prediction stands in.
            known = plan.predicted if plan else self.pose or (self._earlier.pose if self._earlier else None)
            seen = replace(seen, pose=seen.pose._replace(yaw=known.yaw if known else 0.0))
        if self.pose is None and self._earlier and self._earlier.holds_for(self._scene, seen):
            self.history = self._earlier.history
        is_explained = True
        if made and self.pose:
            if not np.isfinite(made.array).all():
                raise PushError(ErrorCode.ARM_FAULT, "the executed push is not finite")
            way = [*self.corners[:-1], made.end] if self.stretches else [made.start, made.end]
            is_explained = not _is_straight(way) or self._learn(self.pose, way, seen, keep=True)
        self.pose, self.corners, self._behind = seen.pose, [], []
        return seen, is_explained

    def under_way(self, seen: Estimate) -> list[Rollout] | None:
        """Take a late look at the stroke. Gives the predictions of its rest, or None if the look is odd.

        The tip was where its way first meets the outline that was seen, whatever the look's stamp.
        """
        assert self.pose is not None
        legs = np.array([[*start, *end] for start, end in pairwise(self.corners)])
        engaged_m = self._footprint.contact_travels(pushes_into_frame(seen.pose, legs), self._radius_m)
        if not engaged_m.any():
            return None
        leg = int(np.flatnonzero(engaged_m)[0])
        start, end = legs[leg].reshape(2, 2)
        tip = tuple((end + (start - end) * engaged_m[leg] / math.dist(start, end)).tolist())
        behind, ahead = [*self.corners[: leg + 1], tip], [tip, *self.corners[leg + 1 :]]
        if self._footprint.is_disc:
            yaw = self.predict(self.pose, behind)[-1].poses[0, 0, 2]
            seen = replace(seen, pose=seen.pose._replace(yaw=float(yaw)))
        is_straight = _is_straight(behind)
        is_telling = math.dist(behind[0], tip) > _TELLING_M
        if is_straight and not self._learn(self.pose, behind, seen, keep=is_telling):
            return None
        if is_telling or not is_straight:
            self._behind.append(Stretch(self.pose, Push(behind[0], tip), is_straight))
            self.pose, self.corners = seen.pose, ahead
        return self.predict(seen.pose, ahead)

    def predict(self, pose: Pose2D, way: list[Point]) -> list[Rollout]:
        """One rollout for each leg of the tip's way, each from where the last ends."""
        rollouts = []
        for start, end in pairwise(way):
            push = pushes_into_frame(pose, np.array([[[*start, *end]]]))
            prediction = self._model.rollout(Query(self._footprint, self._radius_m, self.history, push))
            rollouts.append(Rollout(self._scene, Estimate(pose), start, push, prediction))
            pose = Pose2D.of(compose(pose, prediction.motions[0, 0]))
        return rollouts

    def _learn(self, before: Pose2D, way: list[Point], seen: Estimate, keep: bool) -> bool:
        """Whether a straight way explains a look. If so it joins the history, given `keep`."""
        (rollout,) = self.predict(before, [way[0], way[-1]])
        push, motion = rollout.local_pushes[0, 0], motion_between(before, seen.pose)
        expected, stds = rollout.prediction.motions[0, 0], rollout.prediction.stds[0, 0]
        spread_m = self._footprint.lever_m * stds[2]
        is_explained = is_plausible(self._footprint, self._radius_m, push, motion, expected, spread_m)
        if not (is_explained and is_as_predicted(motion - expected, stds, seen.covariance)):
            self.history = self._own_history  # The object may no longer be the one of earlier goals.
        if is_explained and keep:
            self.history = self.history.after(push, motion)
            self._own_history = self._own_history.after(push, motion)
        return is_explained


def _is_straight(way: list[Point]) -> bool:
    points = np.array(way)
    return bool(distances_to_polyline(points, points[[0, -1]]).max() < _STRAIGHT_M)
