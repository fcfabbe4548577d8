"""Nodes run one by one, forked from a process that has loaded everything, so that they start at once."""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from push_bringup.graphs.nodes import ONE_THREAD, NodeSpec

_EXIT_S = 10.0


class Processes:
    """`clock_offset.value` is added to the wall clock of every node, as if the machine's had been set."""

    def __init__(self, namespace: str, log: Path) -> None:
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["push_bench.faults.ros.preloaded"])
        self.clock_offset = self._context.RawValue("d", 0.0)
        self._namespace = namespace
        self._log = log
        self._running: dict[str, BaseProcess] = {}
        for key, value in ONE_THREAD.items():
            os.environ.setdefault(key, value)

    def start(self, node: NodeSpec, remappings: Sequence[str] = ()) -> None:
        command = node.command(self._namespace)
        words = command[command.index("--ros-args") :] + [
            word for each in remappings for word in ("-r", each)
        ]
        setting = (f"{node.package}.{node.module}", words, dict(os.environ), self._log, self.clock_offset)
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
        os.kill(process.pid, signal.SIGCONT)
        os.kill(process.pid, number)
        process.join(_EXIT_S)
        if process.is_alive():
            process.kill()
            raise TimeoutError(f"{name} has not exited within {_EXIT_S:g} s")

    def close(self) -> None:
        """Kill the nodes that do not exit when asked."""
        processes, self._running = list(self._running.values()), {}
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(_EXIT_S)
            process.kill()


def _run(module: str, words: list[str], environment: dict[str, str], log: Path, clock_offset: Any) -> None:
    from push_core.ros.node import PushNode

    os.setsid()  # So it misses Ctrl-C.
    os.environ.update(environment)
    with log.open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    true_now_s = PushNode.now_s
    PushNode.now_s = lambda self: true_now_s(self) + clock_offset.value  # type: ignore[method-assign]
    sys.argv[1:] = words
    gc.freeze()
    importlib.import_module(module).main()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
