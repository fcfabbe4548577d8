import numpy as np
import pytest

from push_bench.scaling import jobs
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
