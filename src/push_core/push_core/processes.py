"""Child processes, none of which outlives its parent.

Linux sends a process its parent-death signal when the thread that started it ends, however that ends.
A program gets the signal from the prefix `tether`, and a forked Python process from `end_with_parent`.
"""

import ctypes
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from signal import SIGCONT, SIGKILL, SIGTERM, Signals
from typing import IO

from push_core.waiting import wait_until

_PR_SET_PDEATHSIG = 1


def tether(signal: Signals = SIGTERM) -> list[str]:
    """The words to put before a command."""
    return ["setpriv", "--pdeathsig", signal.name]


def end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(SIGTERM))


def stop_session(leader: int, has_exited: Callable[[], bool], signal: int, timeout_s: float) -> bool:
    """Signal a session's leader, then kill what is left of its group. Says whether it exited in time."""
    with suppress(ProcessLookupError):
        os.kill(leader, signal)
        os.kill(leader, SIGCONT)
    try:
        return wait_until(has_exited, timeout_s)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(leader, SIGKILL)


class Child(subprocess.Popen[bytes]):
    """A program in a session of its own, so that it misses the terminal's Ctrl-C and stops in its turn.

    `signal` asks it to end. Its output goes to `log`, by default to this process's own.
    """

    def __init__(
        self,
        command: Sequence[str],
        signal: Signals = SIGTERM,
        log: IO[str] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._signal = signal
        super().__init__(
            [*tether(signal), *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
        )

    def has_exited(self) -> bool:
        """The process is left unreaped, so that `stop` cannot reach a stranger who was given its number."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return self.returncode is not None or bool(os.waitid(os.P_PID, self.pid, flags))

    def stop(self, timeout_s: float) -> None:
        """End the program and all that it started."""
        if self.returncode is None:
            stop_session(self.pid, self.has_exited, self._signal, timeout_s)
            self.wait()
