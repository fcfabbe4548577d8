"""Nodes run one by one, forked from a process that has loaded everything, so that they start at once."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import distribution
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from push_bringup.graphs.nodes import NodeSpec, node_environment
from push_core.processes import end_with_parent, stop_session

_EXIT_S = 30.0


class Processes:
    """`clock_offset.value` is added to the wall clock of every node, as if the machine's had been set."""

    def __init__(self, namespace: str, log: Path) -> None:
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["push_bench.faults.ros.preloaded"])
        self.clock_offset = self._context.RawValue("d", 0.0)
        self._namespace = namespace
        self._log = log
        self._running: dict[str, BaseProcess] = {}
        os.environ.update(node_environment())

    def start(self, node: NodeSpec, remappings: Sequence[str] = ()) -> None:
        words = node.ros_arguments(self._namespace) + [word for each in remappings for word in ("-r", each)]
        setting = (node, words, dict(os.environ), self._log, self.clock_offset)
        self._running[node.name] = process = self._context.Process(target=_run, args=setting)
        process.start()

    def pid(self, name: str) -> int:
        pid = self._running[name].pid
        assert pid
        return pid

    def dead(self) -> list[str]:
        """The nodes that have ended unasked."""
        return [name for name, process in list(self._running.items()) if not process.is_alive()]

    def stop(self, name: str, number: int = signal.SIGTERM) -> None:
        """Raises `TimeoutError` if the node has to be killed instead."""
        if (process := self._running.pop(name, None)) is None or not (process.is_alive() and process.pid):
            return
        if not stop_session(process.pid, lambda: not process.is_alive(), number, _EXIT_S):
            raise TimeoutError(f"{name} has not exited within {_EXIT_S:g} s")

    def close(self) -> None:
        """Kill the nodes that do not exit when asked."""
        for name in reversed(list(self._running)):
            with suppress(TimeoutError):
                self.stop(name)


def node_main(node: NodeSpec) -> Callable[[], None]:
    """What the node's console script calls."""
    return distribution(node.package).entry_points[node.name].load()


def _run(node: NodeSpec, words: list[str], environment: dict[str, str], log: Path, clock_offset: Any) -> None:
    from push_core.ros.node import PushNode

    end_with_parent()
    os.setsid()  # So it misses Ctrl-C.
    os.environ.update(environment)
    with log.open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    true_now_s = PushNode.now_s
    PushNode.now_s = lambda self: true_now_s(self) + clock_offset.value  # type: ignore[method-assign]
    sys.argv[1:] = words
    node_main(node)()
