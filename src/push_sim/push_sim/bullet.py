"""PyBullet, with every call bound to one physics server."""

import functools
from typing import Any

import pybullet

__all__ = ["Client", "pybullet"]


class Client:
    """Like `pybullet_utils.BulletClient`, but it binds each function once and prints nothing."""

    def __init__(self, gui: bool) -> None:
        self._id = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        bound = functools.partial(getattr(pybullet, name), physicsClientId=self._id)
        setattr(self, name, bound)
        return bound
