"""PyBullet, with every call bound to one physics server."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from push_core import InputError


@contextmanager
def _without_stderr() -> Iterator[None]:
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


with _without_stderr():  # PyBullet's C code prints its build time.
    import pybullet

__all__ = ["Client", "pybullet"]


class Client:
    """A connection to PyBullet. Unlike `BulletClient`, it binds each function once and prints nothing."""

    def __init__(self, gui: bool) -> None:
        if gui and not os.environ.get("DISPLAY"):  # PyBullet would wait for its window for ever.
            raise InputError("PyBullet's window needs a display, and DISPLAY is not set; leave out --gui")
        self._id = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        bound = functools.partial(getattr(pybullet, name), physicsClientId=self._id)
        setattr(self, name, bound)
        return bound
