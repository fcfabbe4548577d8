"""`push bench faults`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from push_bench.faults.case import Breach, FaultOutcome, run_fault
from push_bench.faults.kinds import KINDS
from push_bench.report import Options, Report, Section
from push_bringup.graphs.simulated import SimulatedGraph
from push_tools import ros_setup
from push_tools.output import notes, progress

_FAULTS = 500
_LOG = Path("out/faults.log")


def inject(options: Options) -> Report:
    """A case's number is its seed and picks its kind, so runs can be split. Ctrl-C reports those done."""
    ros_setup.prepare_ros()
    from push_bench.faults.ros.graph import running_graph

    numbers, outcomes = range(options.seed, options.seed + (options.count or _FAULTS)), list[FaultOutcome]()
    _LOG.parent.mkdir(exist_ok=True)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        for number in progress(numbers, "faults"):
            if not outcomes or outcomes[-1].breaches:  # A breach may leave the graph unfit for more.
                running.close()
                graph = running.enter_context(running_graph(_LOG, SimulatedGraph(model=options.model)))
            outcomes.append(run_fault(graph, KINDS[number % len(KINDS)], number))
    if left := numbers[len(outcomes) :]:
        notes.print(f"Stopped; to go on, give --seed {left.start} --count {len(left)} and another --out")
    return report_of(outcomes)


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
