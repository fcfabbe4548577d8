"""Waits that have a deadline and can be interrupted."""

import time
from collections.abc import Callable

Interrupt = Callable[[], None]
"""Raises `PushError` if there is a reason to stop waiting."""

POLL_S = 0.01


def wait_until(condition: Callable[[], bool], timeout_s: float, interrupt: Interrupt = lambda: None) -> bool:
    """Whether `condition` came true in time."""
    deadline_s = time.monotonic() + timeout_s
    while True:
        interrupt()
        if condition():
            return True
        if time.monotonic() > deadline_s:
            return False
        time.sleep(POLL_S)
