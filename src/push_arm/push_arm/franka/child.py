"""A program that runs for us, with all that it starts, and does not outlive us."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from push_core.waiting import wait_until


class Child:
    """It is interrupted when the thread that started it ends, and misses the terminal's Ctrl-C."""

    def __init__(self, command: Sequence[str]) -> None:
        self._process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "INT", *command], stdin=subprocess.DEVNULL, start_new_session=True
        )

    def has_exited(self) -> bool:
        """It is left unreaped, so that `stop` cannot reach a stranger who has been given its number."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return self._process.returncode is not None or bool(os.waitid(os.P_PID, self._process.pid, flags))

    def stop(self, patience_s: float) -> None:
        """Ctrl-C first, and after `patience_s` a kill."""
        if self._process.returncode is None:
            os.kill(self._process.pid, signal.SIGINT)
            wait_until(self.has_exited, patience_s)
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
