"""`python -m push_bench.scaling.twice CODE WORDS...`: run code twice, each time in a new folder.

`WORDS` become its command line. The seconds of the second run go to `WARM`, by the clock and of CPU time.
"""

import json
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import psutil

WARM = Path("warm.json")


def tree_cpu_s(pid: int | None = None) -> float:
    """The CPU time of a process, by default this one, and of all that it has started."""
    root = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (root, *root.children(recursive=True)))


def _run(code: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as folder, chdir(folder):
        try:
            exec(code, {})
        except SystemExit as ending:
            if ending.code:
                raise


def main() -> None:
    code = sys.argv.pop(1)
    _run(code)
    wall_s, cpu_s = time.monotonic(), tree_cpu_s()
    _run(code)
    WARM.write_text(json.dumps([time.monotonic() - wall_s, tree_cpu_s() - cpu_s]), encoding="utf-8")


if __name__ == "__main__":
    main()
