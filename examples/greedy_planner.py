"""A planner that tries random pushes, and makes the one that ends nearest to the goal."""

import numpy as np

from push_controller import Plan, Problem, plan_of
from push_core.pose import pose_errors


class Greedy:
    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan:
        contacts = problem.contacts
        actions = rng.uniform([0, -1, 0], [contacts.perimeter_m, 1, 1], (3000, 3))  # Place, angle, length.
        actions[:, 2] = problem.max_push_m * 0.02 ** actions[:, 2]
        pushes = contacts.pushes(actions)
        rollout = problem.predict(pushes[contacts.are_possible(actions, pushes), None])
        distance_m, angle_rad = pose_errors(rollout.poses[:, 0], problem.aim.target)
        miss_m = np.hypot(distance_m, 0.05 * angle_rad * problem.aim.has_yaw)
        is_forbidden = problem.shortfall_m(rollout)[:, 0] > 0
        return plan_of(rollout, {"miss": miss_m}, int(np.argmin(miss_m + is_forbidden)))
