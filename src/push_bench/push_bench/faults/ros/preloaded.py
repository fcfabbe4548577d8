"""Importing this loads every node of the simulated graph and its kernels, for a process that forks them."""

from pathlib import Path

from push_bench.faults.processes import node_main
from push_bringup import warm_up
from push_bringup.graphs.nodes import NodeSpec
from push_bringup.graphs.simulated import SimulatedGraph
from push_core.processes import end_with_parent

end_with_parent()
for node in [*SimulatedGraph(record=Path()).nodes(), NodeSpec("push_perception", "pose_relay", {})]:
    node_main(node)
warm_up.main()
