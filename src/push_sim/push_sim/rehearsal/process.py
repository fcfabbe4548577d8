"""The robot in a process of its own, where nothing else competes for the interpreter."""

import contextlib
import importlib.util
import multiprocessing
import os
import signal
from multiprocessing.managers import BaseManager
from typing import Any

from push_core import InputError, Scene
from push_core.processes import end_with_parent
from push_sim.physics import Physics
from push_sim.rehearsal.network import check_isolated, interfaces_up
from push_sim.rehearsal.world import ArmWorld


class SimulatedRobot:
    """The world and its server. The methods are what a person beside a real cell could see and do."""

    def __init__(self, scene: Scene, urdf: str, flange: str, physics: Physics, steps_per_cycle: int) -> None:
        from push_sim.rehearsal.server import RehearsalServer

        world = ArmWorld(scene, urdf, flange, physics)
        server = RehearsalServer(world, steps_per_cycle)
        self.snapshot, self.place_object = world.snapshot, world.place_object
        self.remove_object, self.set_physics = world.remove_object, world.set_physics
        self.guide, self.jam = world.guide, world.jam
        self.trip_reflex, self.plug_in = server.trip_reflex, server.plug_in
        self.listen, self.refuse_load = server.listen, server.refuse_load


class _Manager(BaseManager):
    pass


_Manager.register("SimulatedRobot", SimulatedRobot)


def start_robot(
    scene: Scene, urdf: str, flange: str, physics: Physics, steps_per_cycle: int
) -> SimulatedRobot:
    """A proxy for a `SimulatedRobot` in a new process, which ends when this one does."""
    check_isolated(interfaces_up())
    if not importlib.util.find_spec("franka_sim"):
        raise InputError("a rehearsal needs franka-sim; run `pip install --no-deps franka-sim==1.1.7`")
    manager: Any = _Manager(ctx=multiprocessing.get_context("spawn"))
    manager.start(_initialise)
    robot = manager.SimulatedRobot(scene, urdf, flange, physics, steps_per_cycle)
    robot.listen()
    return robot


def _initialise() -> None:
    """End with the parent, not before it. Like the driver, take real-time priority where that is allowed."""
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
