"""Cost terms and strategies of the user's own."""

import numpy as np

from push_controller.goals.goal import invalid_goal
from push_controller.planning.plan import Plan
from push_controller.planning.problem import Problem
from push_controller.planning.rollout import Cost
from push_core import PushError
from push_core.plugins import failure_text, make_plugin
from push_core.push import pushes_into_frame

_ROUNDING_M = 1e-6


def load_cost(name: str) -> Cost:
    return make_plugin(name, "cost", "__call__(self, rollout)")


class OwnStrategy:
    """The strategy `module:Class`. A plan of its that breaks a hard limit counts as none."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._strategy = make_plugin(name, "planner", "choose(self, problem, rng)")

    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan | None:
        try:
            plan = self._strategy.choose(problem, rng)
        except PushError:
            raise
        except Exception as error:
            raise invalid_goal(f"the planner {self._name} failed with {failure_text(error)}") from error
        if plan is None:
            return None
        if not isinstance(plan, Plan):
            raise invalid_goal(f"the planner {self._name} gave a {type(plan).__name__}, not a Plan or None")
        push = pushes_into_frame(problem.start.pose, plan.push.array)
        if not np.isfinite(push).all():
            raise invalid_goal(f"the planner {self._name} gave a push that is not finite")
        return plan if problem.shortfall_m(problem.predict(push[None, None]))[0, 0] < _ROUNDING_M else None
