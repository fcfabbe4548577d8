import numpy as np
import pytest

from push_bench.scaling import jobs
from push_bench.scaling.commands import timed_twice
from push_bench.scaling.suite import measure


def test_it_counts_the_memory_of_the_work_and_not_of_making_the_input():
    def squared(size, folder, rng):
        given = np.ones(1_000_000)
        return lambda: np.outer(given[:size], given[:size])

    row = measure("side", "square", 200, squared, np.random.default_rng(0), 1)
    assert (row["MB"], row["MB at 10x"]) == pytest.approx((0.32, 32), abs=0.2)


def test_a_push_table_is_read_in_little_more_memory_than_its_file_takes():
    row = measure("rows", "read", 200, jobs.read_table, np.random.default_rng(0), 1)
    assert row["MB at 10x"] < 2000 * 500e-6


def test_work_that_a_process_does_once_counts_as_cold_and_a_failure_is_not_timed(tmp_path):
    once = "import time\nwhile time.process_time() < 0.5: pass"
    row = timed_twice("once", once, [], tmp_path)
    assert row["warm CPU"] < 0.2 < 0.4 < row["cold CPU"]
    with pytest.raises(ChildProcessError, match="no such goal"):
        timed_twice("fails", "raise SystemExit('no such goal')", [], tmp_path)
