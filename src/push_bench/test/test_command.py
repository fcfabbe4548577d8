import inspect
import json

import pytest

from push_bench.command import SUITES, bench, suite_named
from push_core import InputError


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_resolves_to_a_function_of_the_options(name):
    assert list(inspect.signature(suite_named(name)).bind("options").arguments.values()) == ["options"]


def test_a_suite_writes_its_tables(tmp_path):
    bench("far", count=1, model="limit-surface", out=tmp_path)
    (section,) = json.loads((tmp_path / "far.json").read_text())["sections"]
    assert [(row["episodes"], row["successes"]) for row in section["rows"]] == [(1, 1)]


def test_an_unknown_suite_and_a_film_of_the_wrong_suite_are_refused(tmp_path):
    with pytest.raises(InputError, match="choose from"):
        bench("near", out=tmp_path)
    with pytest.raises(InputError, match="only the suites arm"):
        bench("far", out=tmp_path, film=tmp_path / "far.gif")
