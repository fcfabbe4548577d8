"""Asking at the terminal whether a push may go ahead."""

import _thread
import io
import termios
import threading
from collections.abc import Callable

from push_controller import Event, Phase
from push_controller.execution.results import errors_text
from push_tools.output import notes


class Prompter:
    """Follows a goal's events, and calls `confirm` on a yes. Any other answer acts as Ctrl-C."""

    def __init__(self, confirm: Callable[[], object]) -> None:
        self._confirm = confirm
        self._asking = threading.Event()
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def follow(self, event: Event) -> None:
        if event.phase is not Phase.CONFIRMING:
            self._asking.clear()
            return
        errors = errors_text(event.position_error, event.yaw_error)
        self._asking.set()  # First, or a quick answer would be taken for one that was typed ahead.
        notes.print(f"Push {event.pushes + 1} is shown in RViz, with {errors} to go. Make it? [y/N]")
        if self._listener.ident is None:
            self._listener.start()

    def _listen(self) -> None:
        # A thread that waits on the buffered `sys.stdin` would hold its lock when the program exits.
        with io.FileIO(0, closefd=False) as keyboard:
            while self._asking.wait():
                if keyboard.isatty():  # What was typed ahead is no answer to this question.
                    termios.tcflush(keyboard, termios.TCIFLUSH)
                if not (answer := keyboard.readline()):
                    notes.print("There is no keyboard; answer each with `push confirm`.")
                    return
                if self._asking.is_set():
                    self._asking.clear()
                    (self._confirm if answer.strip().lower() in (b"y", b"yes") else _thread.interrupt_main)()
