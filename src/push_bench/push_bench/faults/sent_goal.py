"""A goal that runs in the background while a fault is caused."""

import threading
import time
from collections.abc import Callable

from push_controller import Event, Phase

NO_RESULT = "no result"
"""How a goal ends for a client that has given up on a dead server."""


class SentGoal:
    """Runs `send(on_event)` in a thread. `ending` is a code's name or `NO_RESULT`, and is set last."""

    def __init__(self, send: Callable[[Callable[[Event], None]], Event]) -> None:
        self.phases: list[Phase] = []
        self.ending = self.message = ""
        self.ended_s = 0.0
        threading.Thread(target=self._run, args=(send,), daemon=True).start()

    def __str__(self) -> str:
        return f"{self.ending} {self.message}"

    def _run(self, send: Callable[[Callable[[Event], None]], Event]) -> None:
        try:
            done = send(lambda event: self.phases.append(event.phase))
            ending, self.message = done.error_code.name, done.error_msg
        except (TimeoutError, ConnectionError) as error:
            ending, self.message = NO_RESULT, str(error)
        self.ended_s, self.ending = time.time(), ending
