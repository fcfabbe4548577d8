"""The entry point of the `push` command. It imports nothing until it can catch a Ctrl-C."""

import gc
import os
import sys

_INTERRUPTED = 130
_ALLOCATIONS_PER_COLLECTION = 50_000  # At Python's 700, searching the libraries as they load takes 0.2 s.


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    _reserve_stdout()
    try:
        from push_tools.commands.app import app

        app(prog_name="push")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except Exception as error:
        from push_core import InputError, PushError
        from push_tools.output import notes

        if not isinstance(error, InputError | PushError | OSError):
            raise
        notes.print(f"push: {error}", style="red")
        sys.exit(1)
    finally:
        gc.freeze()  # Searching the libraries for garbage would hold up the exit by as much as a second.


def _reserve_stdout() -> None:
    """Send what native libraries and child processes print to standard error, where it cannot spoil JSON."""
    sys.stdout.flush()
    sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(2, 1)
