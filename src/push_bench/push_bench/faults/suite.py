"""`push bench faults`."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from push_bench.faults.kinds import KINDS
from push_bench.faults.trial import Breach, Verdict, run_trial
from push_bench.report import Options, Report, Section
from push_bringup.graphs.nodes import Overrides
from push_tools import ros_setup
from push_tools.output import notes, progress

_FAULTS = 500
_LOG = Path("out/faults.log")


def inject(options: Options) -> Report:
    """Cases are numbered from the seed on, so runs can be split. Ctrl-C reports those that are done."""
    ros_setup.prepare_ros()
    numbers, verdicts = range(options.seed, options.seed + (options.count or _FAULTS)), list[Verdict]()
    _LOG.parent.mkdir(exist_ok=True)
    with suppress(KeyboardInterrupt), closing(run_cases(numbers, _LOG, options.model)) as cases:
        for verdict in progress(cases, "faults", len(numbers)):
            verdicts.append(verdict)
    if left := numbers[len(verdicts) :]:
        notes.print(f"Stopped; to go on, give --seed {left.start} --count {len(left)} and another --out")
    return report_of(verdicts)


def run_cases(
    numbers: Iterable[int], log: Path, model: str | None = None, overrides: Overrides | None = None
) -> Generator[Verdict, None, None]:
    """A case's number is its seed, and picks its kind in turn. One graph serves until there is a breach."""
    from push_bench.faults.ros.rig import running_rig

    waiting = list(numbers)
    while waiting:
        with running_rig(log, model, overrides or {}) as rig:
            while waiting:
                number = waiting.pop(0)
                yield (verdict := run_trial(rig, KINDS[number % len(KINDS)], number))
                if verdict.breaches:
                    break


def report_of(verdicts: Sequence[Verdict]) -> Report:
    totals = {breach.value: sum(breach in each.breaches for each in verdicts) for breach in Breach}
    title = f"Breaches, at a load average of {os.getloadavg()[2]:.1f}"
    by_kind = {kind: [each for each in verdicts if each.kind == kind.name] for kind in KINDS}
    kinds = [_row(group, kind.stops_the_tip) for kind, group in by_kind.items() if group]
    breaches = [
        {"case": each.number, "fault": each.kind, "moment": each.moment, "breach": breach, "detail": detail}
        for each in verdicts
        for breach, detail in each.breaches.items()
    ]
    tables = {title: [{"faults": len(verdicts), **totals}], "By kind": kinds, "Each breach": breaches}
    return Report([Section(title, rows) for title, rows in tables.items() if rows])


def _row(group: Sequence[Verdict], stops_the_tip: bool) -> dict[str, Any]:
    return {
        "fault": group[0].kind,
        "cases": len(group),
        "clean": sum(not each.breaches for each in group),
        "ended as": ", ".join(sorted({each.ending for each in group} - {""})),
        "latest end (s)": float(np.fmax.reduce([each.ended_s for each in group])),
        "latest motion (s)": float(np.fmax.reduce([each.moved_s for each in group]))
        if stops_the_tip
        else None,
    }
