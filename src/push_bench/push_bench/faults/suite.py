"""`push bench faults`."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

import numpy as np

from push_bench.faults.case import Breach, FaultOutcome, run_fault
from push_bench.faults.kinds import KINDS
from push_bench.faults.poses import Setup
from push_bench.faults.servo import ServoCell
from push_bench.report import Options, Report, Section
from push_bringup.graphs.nodes import node_environment
from push_bringup.graphs.simulated import SimulatedGraph
from push_core.processes import end_with_parent
from push_sim.world import World
from push_tools import ros_setup
from push_tools.output import notes, progress

_FAULTS = 1000
_LOG = Path("out/faults.log")
_GRAPHS_PER_CORE = 1.5  # A case mostly waits, but with more a starved node would look like a fault.
_LEAST_CASES_PER_GRAPH = 10
_ROUND = 500  # These are sorted by set-up, since each change of it starts a graph.


class Bench:
    """Runs one case after another. A graph is kept until a breach, or until a case needs another."""

    def __init__(self, log: Path, table: SimulatedGraph) -> None:
        self._log, self._table = log, table
        self._running = ExitStack()
        self._setup: Setup | None = None

    def run(self, number: int) -> FaultOutcome:
        kind = KINDS[number % len(KINDS)]
        if kind.setup is Setup.POLICY:
            self.close()
            with World(kind.setup.scene) as world:
                return run_fault(ServoCell(world, number, self._table.model), kind, number)
        from push_bench.faults.ros.graph import running_graph

        if kind.setup is not self._setup:
            self.close()
            self._graph = self._running.enter_context(running_graph(self._log, kind.setup.scene, self._table))
            self._setup = kind.setup
        with self._log.open("a") as log:
            print(f"case {number} in {self._graph.namespace}: {kind.name}", file=log)
        outcome = run_fault(self._graph, kind, number)
        if outcome.breaches:
            self.close()
        return outcome

    def close(self) -> None:
        self._setup = None
        self._running.close()


def inject(options: Options) -> Report:
    """A case's number is its seed and picks its kind, so runs can be split. Ctrl-C reports those done."""
    ros_setup.prepare_ros()
    os.environ.update(node_environment())
    numbers, outcomes = range(options.seed, options.seed + (options.count or _FAULTS)), list[FaultOutcome]()
    _LOG.parent.mkdir(exist_ok=True)
    most = int(_GRAPHS_PER_CORE * len(os.sched_getaffinity(0)))
    graphs = max(min(most, len(numbers) // _LEAST_CASES_PER_GRAPH), 1)
    rounds = [numbers[first : first + _ROUND] for first in range(0, len(numbers), _ROUND)]
    ordered = [number for each in rounds for number in sorted(each, key=_setup_of)]
    with ProcessPoolExecutor(graphs, multiprocessing.get_context("spawn"), _leave_terminal) as pool:
        try:
            for outcome in progress(pool.map(partial(_run, options.model), ordered), "faults", len(numbers)):
                outcomes.append(outcome)
                for breach, detail in outcome.breaches.items():
                    notes.print(
                        f"Case {outcome.number}, {outcome.kind}, {outcome.moment}: {breach}; {detail}"
                    )
        except (KeyboardInterrupt, OSError) as error:  # A graph that does not start must not cost the report.
            notes.print(str(error) or "Finishing the cases under way")
        pool.shutdown(cancel_futures=True)
    if len(outcomes) < len(numbers):
        left = numbers[len(outcomes) // _ROUND * _ROUND :]
        notes.print(f"Stopped; to go on, give --seed {left.start} --count {len(left)} and another --out")
    return report_of(outcomes)


def _setup_of(number: int) -> int:
    return list(Setup).index(KINDS[number % len(KINDS)].setup)


def _leave_terminal() -> None:
    """A worker misses Ctrl-C, and ends when the command does."""
    end_with_parent()
    os.setsid()


@cache
def _own_bench(model: str | None) -> Bench:
    bench = Bench(_LOG, SimulatedGraph(model=model))
    Finalize(None, bench.close, exitpriority=1)  # Unlike `atexit`, it runs before the nodes are waited for.
    return bench


def _run(model: str | None, number: int) -> FaultOutcome:
    return _own_bench(model).run(number)


def report_of(outcomes: Sequence[FaultOutcome]) -> Report:
    totals = {breach.value: sum(breach in each.breaches for each in outcomes) for breach in Breach}
    title = f"Breaches, at a load average of {os.getloadavg()[2]:.1f}"
    by_kind = {kind: [each for each in outcomes if each.kind == kind.name] for kind in KINDS}
    kinds = [_row(group, kind.stops_the_tip) for kind, group in by_kind.items() if group]
    breaches = [
        {"case": each.number, "fault": each.kind, "moment": each.moment, "breach": breach, "detail": detail}
        for each in outcomes
        for breach, detail in each.breaches.items()
    ]
    tables = {title: [{"faults": len(outcomes), **totals}], "By kind": kinds, "Each breach": breaches}
    return Report([Section(title, rows) for title, rows in tables.items() if rows])


def _row(group: Sequence[FaultOutcome], stops_the_tip: bool) -> dict[str, Any]:
    ended_s, moved_s = np.fmax.reduce([(each.ended_s, each.moved_s) for each in group]).tolist()
    return {
        "fault": group[0].kind,
        "cases": len(group),
        "clean": sum(not each.breaches for each in group),
        "ended as": ", ".join(sorted({each.ending for each in group} - {""})),
        "latest end (s)": ended_s,
        "latest motion (s)": moved_s if stops_the_tip else None,
    }
