"""Running the nodes of a graph as processes, none of which is left behind."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Self

from push_bringup.graphs.nodes import ONE_THREAD, NodeSpec

_EXIT_S = 6.0


class Supervisor:
    """Starts the nodes on entry and stops them on exit. They also stop if the entering thread dies.

    Their output goes to `log`, by default to this process's own.
    """

    def __init__(self, nodes: Sequence[NodeSpec], namespace: str = "", log: IO[str] | None = None) -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._nodes = nodes
        self._namespace = namespace
        self._log = log

    def __enter__(self) -> Self:
        with ExitStack() as running:
            for node in self._nodes:
                # In a session of its own a node misses Ctrl-C, so that the order of stopping holds.
                self.processes[node.name] = process = subprocess.Popen(
                    node.command(self._namespace),
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    env={**ONE_THREAD, **os.environ},
                    start_new_session=True,
                )
                running.callback(_stop, process)
            self._running = running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def check(self) -> None:
        """Raise `ChildProcessError` if a node has died."""
        for name, process in self.processes.items():
            if (status := process.poll()) is not None:
                where = f"; see {self._log.name}" if self._log else ""
                raise ChildProcessError(f"{name} {cause_of_death(status)}{where}")


def cause_of_death(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_EXIT_S)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()
