"""Importing this loads every node of the simulated graph and its kernels, for a process that forks them."""

import importlib
from pathlib import Path

from push_bringup import warm_up
from push_bringup.graphs.nodes import SimulatedGraph

for node in SimulatedGraph(record=Path()).nodes():
    importlib.import_module(f"{node.package}.{node.module}")
warm_up.main()
