from functools import reduce
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from push_bringup.frame_tree import Edge, camera_edge, rooted_at_base

RNG = np.random.default_rng(0)
OURS = ["base table", "base link0", "table object"]
DRIVERS = ["camera_link depth_frame", "depth_frame optical"]


def placement(shift, angles):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", angles).as_matrix(), shift
    return matrix


def tree(pairs):
    edges = [Edge(*pair.split(), placement(*RNG.uniform(-1, 1, (2, 3)))) for pair in pairs]
    return {edge.child: edge for edge in edges}


@pytest.mark.parametrize(("others", "root"), [([], "optical"), (DRIVERS, "camera_link")])
def test_a_camera_that_nobody_has_placed_hangs_below_the_table_where_it_was_calibrated(others, root):
    edges, calibrated = tree([*OURS, "world base", *others]), placement([0.1, -0.5, 0.8], [2.5, 0.1, 0.3])
    edge = camera_edge(edges, "optical", calibrated)
    assert (edge.parent, edge.child) == ("table", root)
    chain = [edge, *(edges[pair.split()[1]] for pair in others)]
    assert reduce(np.matmul, [each.parent_from_child for each in chain]) == pytest.approx(calibrated)


@pytest.mark.parametrize(
    "pairs",
    [
        [*OURS, *DRIVERS, "link0 camera_link"],
        [*OURS, "base optical"],
        [*OURS, *DRIVERS, "lab base", "lab camera_link"],
        [*OURS, *DRIVERS, "world camera_link"],  # The base may yet be placed in that world.
        [*DRIVERS, "base camera_link"],  # robot_state_publisher has not been heard yet.
    ],
)
def test_a_camera_that_the_lab_has_placed_is_left_alone(pairs):
    assert camera_edge(tree(pairs), "optical", np.eye(4)) is None


def test_the_robots_base_becomes_the_root_and_the_table_stays_where_it_was():
    urdf = """<robot name="r"><joint name="j" type="fixed">
        <parent link="table"/><child link="base"/><origin xyz="0.1 -0.55 0.02" rpy="0.01 -0.02 1.5"/>
    </joint></robot>"""
    parent, child, origin = ElementTree.fromstring(rooted_at_base(urdf))[0]
    assert (parent.get("link"), child.get("link")) == ("base", "table")
    base_from_table = placement(*(np.array(origin.get(key).split(), float) for key in ("xyz", "rpy")))
    assert base_from_table @ placement([0.1, -0.55, 0.02], [0.01, -0.02, 1.5]) == pytest.approx(np.eye(4))
