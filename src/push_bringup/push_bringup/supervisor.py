"""Running the nodes of a graph without `ros2 launch`, which the ROS wheels lack."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Self

from push_bringup.graphs.nodes import EXIT_S, NodeSpec, node_environment
from push_core.processes import Child


class Supervisor:
    """Starts the nodes on entry, and stops them in reverse on exit. They also end with the entering thread.

    Their output goes to `log`, by default to this process's own.
    """

    def __init__(self, nodes: Sequence[NodeSpec], namespace: str = "", log: IO[str] | None = None) -> None:
        self.processes: dict[str, Child] = {}
        self._nodes = nodes
        self._namespace = namespace
        self._log = log

    def __enter__(self) -> Self:
        with ExitStack() as running:
            for node in self._nodes:
                child = Child(node.command(self._namespace), log=self._log, environment=node_environment())
                running.callback(child.stop, EXIT_S)
                self.processes[node.name] = child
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
