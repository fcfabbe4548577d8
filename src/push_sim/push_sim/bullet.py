"""PyBullet, with every call bound to one physics server."""

import functools
import os
from typing import Any

import pybullet

from push_core import InputError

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
