"""Time to plan and pushes needed, beside the paper's presets and pytorch_mppi."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_mppi import MPPI

from push_bench.cases import Case, paper_cases
from push_bench.episodes import Outcome, run_case, summary
from push_bench.report import Options, Report, Section
from push_controller import Plan
from push_controller.mppi.costs import CostToGo
from push_controller.planning.presets import PRESETS, Preset
from push_controller.planning.problem import Problem, plan_of
from push_core.pose import compose
from push_dynamics.layers import one_thread
from push_tools.output import progress

_RIVAL_HORIZON = 1  # The best of 1 to 3 in the time allowed, as are the other settings.
_RIVAL_ITERATIONS = 3
_RIVAL_TEMPERATURE = 0.003
_RIVAL_NOISE = (0.3, 0.4, 0.4)


@dataclass
class PytorchMppi:
    """The library's optimiser over our actions and our model.

    An action is a share of the outline, an angle, and a share of the work left, which lets it scale its
    pushes down near the goal. The cost is the work left after each push, relative to that at the start.
    """

    samples: int

    def choose(self, problem: Problem, rng: np.random.Generator) -> Plan | None:
        contacts, start = problem.contacts, np.array(problem.start.pose)
        cost_to_go = CostToGo(problem)
        target = np.array(problem.aim.target)
        left_m = float(cost_to_go.distance_m(start, target))
        units = np.array([contacts.perimeter_m, 1.0, min(1.5 * left_m, problem.max_push_m)])

        breaches_m = []

        def step(poses: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
            rollout = problem.predict(contacts.pushes(actions.numpy() * units)[:, None], 1)
            is_first = bool((poses.numpy() == start).all())
            breaches_m.append(problem.shortfall_m(rollout)[:, 0] if is_first else np.zeros(len(poses)))
            return torch.from_numpy(compose(poses.numpy(), rollout.prediction.motions[:, 0]))

        def cost(poses: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
            return torch.from_numpy(
                cost_to_go.distance_m(poses.numpy(), target) / left_m + (breaches_m[-1] > 0)
            )

        tensor = partial(torch.tensor, dtype=torch.float64)
        torch.manual_seed(int(rng.integers(2**31)))
        optimiser = MPPI(
            step,
            cost,
            nx=3,
            noise_sigma=torch.diag(tensor(_RIVAL_NOISE) ** 2),
            num_samples=self.samples,
            horizon=_RIVAL_HORIZON,
            lambda_=_RIVAL_TEMPERATURE,
            u_min=tensor([-10.0, -1.0, 0.02]),
            u_max=tensor([10.0, 1.0, 1.0]),
            U_init=tensor([[rng.uniform(), 0.0, 0.7]] * _RIVAL_HORIZON),
            sample_null_action=False,
        )
        with one_thread():
            for _ in range(_RIVAL_ITERATIONS):
                action = optimiser.command(tensor(start), shift_nominal_trajectory=False).numpy() * units
        # The library returns a mean, which may break a limit that its samples kept; it is then shortened.
        shortened = action * np.column_stack([np.ones((4, 2)), [1.0, 0.8, 0.5, 0.2]])
        rollout = problem.predict(contacts.pushes(shortened)[:, None])
        allowed = np.flatnonzero(problem.shortfall_m(rollout)[:, 0] == 0)
        return plan_of(rollout, {}, int(allowed[0])) if len(allowed) else None


def _median_ms(outcomes: Sequence[Outcome]) -> float:
    return 1000 * float(np.median([seconds for outcome in outcomes for seconds in outcome.planning_s]))


def _rival(cases: Sequence[Case], budget_ms: float, model: str | None) -> tuple[Preset, int]:
    """pytorch_mppi with as many samples as fit in the budget."""
    samples = 500
    for _ in range(4):
        preset = replace(PRESETS["default"], strategy=partial(PytorchMppi, samples), stall_pushes=50)
        taken_ms = _median_ms([run_case(case, preset, model) for case in cases])
        samples = max(round(samples * budget_ms / taken_ms), 10)
    return replace(preset, strategy=partial(PytorchMppi, samples)), samples


def compare(options: Options) -> Report:
    """Time the planners in this one process. They take turns, so that they meet the same load."""
    cases = paper_cases(options.seed, options.count)
    warm_up = paper_cases(options.seed + 1, 6)
    budget_ms = _median_ms([run_case(case, model=options.model) for case in warm_up])
    rival, samples = _rival(warm_up[:2], budget_ms, options.model)
    planners: dict[str, dict[str, Any]] = {
        "default": {"model": options.model},
        f"pytorch_mppi, {samples} samples": {"preset": rival, "model": options.model},
        "paper-improved": {"preset": "paper-improved"},
        "paper-basic": {"preset": "paper-basic"},
    }
    rounds = [
        [run_case(case, **settings) for settings in planners.values()] for case in progress(cases, "Planning")
    ]
    rows = [
        {"planner": name, "median plan (ms)": _median_ms(outcomes), **summary(outcomes)}
        for name, outcomes in zip(planners, zip(*rounds, strict=True), strict=True)
    ]
    return Report([Section("The paper's categories, on one core", rows)])
