"""A person's go-ahead for each push."""

import threading
from collections.abc import Callable

from push_core import ErrorCode, PushError
from push_core.waiting import Interrupt, wait_until


class Confirmation:
    """A go-ahead counts only for the push that is waiting when it comes. None is kept for later."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._waiting: threading.Event | None = None

    def give(self) -> bool:
        """Whether a push was waiting. Any thread may call this."""
        if (waiting := self._waiting) is None or waiting.is_set():
            return False
        waiting.set()
        return True

    def wait(self, show: Callable[[], None], interrupt: Interrupt) -> None:
        """Call `show` once a go-ahead can be taken, and return when it has come. Or raise `CANCELED`."""
        self._waiting = waiting = threading.Event()
        try:
            show()
            if not wait_until(waiting.is_set, self._timeout_s, interrupt):
                message = f"nobody confirmed the push within {self._timeout_s:g} s; use `push confirm`"
                raise PushError(ErrorCode.CANCELED, message)
        finally:
            self._waiting = None
