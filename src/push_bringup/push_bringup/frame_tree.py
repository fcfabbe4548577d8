"""Joining a cell to a lab's TF tree, in which every frame has one parent (REP 105)."""

from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from push_arm.jointed.description import ROOT_LINK as TABLE
from push_core.pose import Array

_WORLD_FRAMES = ("earth", "map", "odom", "world")


class Edge(NamedTuple):
    parent: str
    child: str
    parent_from_child: Array


def rooted_at_base(urdf: str) -> str:
    """Turn the joint between table and robot round, so that a lab may give the robot's base a parent."""
    robot = ElementTree.fromstring(urdf)
    (joint,) = robot.findall(f"joint/parent[@link='{TABLE}']/..")
    parent, child, origin = (joint.findall(tag)[0] for tag in ("parent", "child", "origin"))
    parent.attrib, child.attrib = child.attrib, parent.attrib
    shift_m, angles_rad = (np.array(origin.attrib[key].split(), float) for key in ("xyz", "rpy"))
    turn = Rotation.from_euler("xyz", angles_rad).inv()
    origin.set("xyz", " ".join(map(str, -turn.apply(shift_m))))
    origin.set("rpy", " ".join(map(str, turn.as_euler("xyz"))))
    return ElementTree.tostring(robot, encoding="unicode")


def camera_edge(edges: Mapping[str, Edge], optical: str, table_from_optical: Array) -> Edge | None:
    """The edge that hangs the camera's tree below the table, or None if that is not ours to do.

    `edges` holds everybody else's, by child. The root of the camera's tree has no parent yet, so the edge
    gives no frame a second one. A lab that has placed the camera on the robot or in its world keeps it there.
    """
    root, root_from_optical = _root(edges, optical)
    if TABLE not in edges or root == _root(edges, TABLE)[0] or root in _WORLD_FRAMES:
        return None
    return Edge(TABLE, root, table_from_optical @ np.linalg.inv(root_from_optical))


def _root(edges: Mapping[str, Edge], frame: str) -> tuple[str, Array]:
    """The top of a frame's tree, and the frame's pose in it."""
    above, root_from_frame = dict(edges), np.eye(4)
    while edge := above.pop(frame, None):
        frame, root_from_frame = edge.parent, edge.parent_from_child @ root_from_frame
    return frame, root_from_frame
