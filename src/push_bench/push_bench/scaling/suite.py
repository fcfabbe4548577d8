"""Time and memory with each input at its usual size and at ten times that."""

import gc
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from push_bench.report import Options, Report, Section
from push_bench.scaling import jobs
from push_tools.output import progress

_FACTOR = 10
_REPEATS = 3

Prepare = Callable[[int, Path, np.random.Generator], jobs.Work]
"""Makes an input of a size in a folder, and gives the work to be measured on it."""

ROWS: list[tuple[str, str, int, Prepare]] = [
    ("vertices", "load and plan", 24, jobs.plan_for_outline),
    ("vertices", "find in a frame", 24, jobs.find_outline),
    ("vertices", "simulate a push", 24, jobs.simulate_outline),
    ("obstacles", "load", 50, jobs.load_obstacles),
    ("obstacles", "load, route and plan", 10, jobs.plan_among_obstacles),
    ("obstacles", "find in a frame", 10, jobs.find_among_obstacles),
    ("waypoints", "read, check and plan", 1000, jobs.plan_along_path),
    ("rows", "read a push table", 1000, jobs.read_table),
    ("rows", "evaluate", 100, jobs.evaluate_table),
    ("rows", "check a list of trials", 320, jobs.check_trials),
    ("episodes", "read a data set", 300, jobs.read_data_set),
    ("pixels", "read and detect", 640 * 480, jobs.detect_in_image),
    ("pixels", "decode and find", 640 * 480, jobs.find_in_image),
    ("rollout batch", "predict", 2000, jobs.roll_out),
    ("goals in a bag", "analyze", 30, jobs.analyze_goals),
    ("pushes in a goal", "analyze", 300, jobs.analyze_pushes),
]


def tenfold(options: Options) -> Report:
    """`count` is how many times each size is timed."""
    rng, repeats = np.random.default_rng(options.seed), options.count or _REPEATS
    rows = [measure(*row, rng, repeats) for row in progress(ROWS, "Scaling")]
    title = f"At the usual size and at {_FACTOR} times that: least CPU time of {repeats}"
    return Report([Section(title, rows)])


def measure(
    name: str, work: str, usual: int, prepare: Prepare, rng: np.random.Generator, repeats: int
) -> dict[str, Any]:
    """Every run has an input of its own, so that no cache serves it. The first only warms up."""

    def run(size: int, meter: Callable[[jobs.Work], float]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return meter(prepare(size, Path(folder), rng))

    run(usual, _cpu_ms)
    sizes = (usual, _FACTOR * usual)
    usual_ms, larger_ms = np.min([[run(size, _cpu_ms) for size in sizes] for _ in range(repeats)], axis=0)
    usual_mb, larger_mb = (run(size, _peak_mb) for size in sizes)
    return {
        "input": name,
        "work": work,
        "usual size": usual,
        "ms": usual_ms,
        f"ms at {_FACTOR}x": larger_ms,
        "time grows": larger_ms / usual_ms,
        "MB": usual_mb,
        f"MB at {_FACTOR}x": larger_mb,
        "memory grows": larger_mb / usual_mb,
    }


def _cpu_ms(job: jobs.Work) -> float:
    gc.collect()
    started_s = time.process_time()
    job()
    return 1000 * (time.process_time() - started_s)


def _peak_mb(job: jobs.Work) -> float:
    """What Python, NumPy and Numba allocate; not what torch, GEOS or Bullet do."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
