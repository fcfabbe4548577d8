"""A maker's URDF and SRDF, adapted to a cell: standing in the table frame, and holding the stick."""

import itertools
from xml.etree import ElementTree

from scipy.spatial.transform import Rotation

from push_arm.jointed.kinematics import TIP_LINK, link_of
from push_arm.models import model_named
from push_core import InputError, Scene
from push_core.scene.equipment import Robot

ROOT_LINK = "table"
STICK_LINK = "stick"
GROUP = "pusher"
_STICK = (STICK_LINK, TIP_LINK)


def scene_robot(scene: Scene) -> Robot:
    if scene.robot is None:
        raise InputError("the scene has no robot section; add one that says where the arm's base stands")
    return scene.robot


def flange_to_tip_m(robot: Robot) -> float:
    hand_m = model_named(robot.model).flange_to_fingers_m if robot.stick.mount == "hand" else 0.0
    return hand_m + robot.stick.length


def with_stick(urdf: str, scene: Scene, flange: str) -> str:
    """Whatever the URDF has beyond the flange is left off, or held shut if the stick is in the hand."""
    cell, robot = scene_robot(scene), ElementTree.fromstring(urdf)
    links = {link.attrib["name"]: link for link in robot.findall("link")}
    if not robot.get("name", "").startswith(name := model_named(cell.model).name):
        raise InputError(f"the scene's robot.model is {name}, but the URDF is of {robot.get('name')}")
    if flange not in links:
        raise InputError(f"the URDF has no link {flange!r}; choose the flange from {', '.join(links)}")
    (base,) = links.keys() - {link_of(joint, "child") for joint in robot.findall("joint")}
    for joint in _joints_beyond(robot, flange):
        if cell.stick.mount == "hand":
            joint.set("type", "fixed")
            joint[:] = [part for part in joint if part.tag != "mimic"]
        else:
            robot.remove(joint)
            robot.remove(links[link_of(joint, "child")])

    length_m = cell.stick.length
    rod = f'<cylinder radius="{scene.pusher.rod_radius_m}" length="{length_m}"/>'
    radius_m = scene.pusher.radius
    ball, end = f'<sphere radius="{radius_m}"/>', f'<cylinder radius="{radius_m}" length="{2 * radius_m}"/>'
    turn = Rotation.from_quat(cell.base.orientation).as_euler("xyz")
    additions = [
        f'<link name="{ROOT_LINK}"/>',
        _fixed(ROOT_LINK, base, " ".join(map(str, cell.base.position)), " ".join(map(str, turn))),
        _link(STICK_LINK, rod, length_m / 2, "0.25 0.25 0.28 1"),
        _fixed(flange, STICK_LINK, f"0 0 {flange_to_tip_m(cell) - length_m}"),
        _link(TIP_LINK, ball if scene.pusher.is_ball else end, 0.0, "0.1 0.3 0.9 1"),
        _fixed(STICK_LINK, TIP_LINK, f"0 0 {length_m}"),
    ]
    robot.extend(map(ElementTree.fromstring, additions))
    return ElementTree.tostring(robot, encoding="unicode")


def semantics(srdf: str, urdf: str) -> str:
    """An SRDF for `with_stick`'s URDF: one group, and the pairs of links that need no check.

    Those are the maker's pairs, if `srdf` is given, and the links on either side of each joint.
    """
    robot = ElementTree.fromstring(urdf)
    links = {link.attrib["name"] for link in robot.findall("link")}
    pairs = [
        (pair.attrib["link1"], pair.attrib["link2"])
        for pair in ElementTree.fromstring(srdf or "<robot/>").iter("disable_collisions")
    ]
    for joint in robot.findall("joint[@type='revolute']"):
        neighbours = rigid_with(urdf, link_of(joint, "parent")) + rigid_with(urdf, link_of(joint, "child"))
        pairs += itertools.combinations([each for each in neighbours if each not in _STICK], 2)
    pairs += itertools.product(_STICK, rigid_with(urdf, TIP_LINK))
    exempt = "".join(
        f'<disable_collisions link1="{a}" link2="{b}"/>' for a, b in pairs if a != b and {a, b} <= links
    )
    group = f'<group name="{GROUP}"><chain base_link="{ROOT_LINK}" tip_link="{TIP_LINK}"/></group>'
    return f'<robot name="{robot.get("name")}">{group}{exempt}</robot>'


def rigid_with(urdf: str, link: str) -> list[str]:
    """The links that only fixed joints part from this one, itself included."""
    joints = ElementTree.fromstring(urdf).findall("joint[@type='fixed']")
    pairs = [{link_of(joint, "parent"), link_of(joint, "child")} for joint in joints]
    body = {link}
    for _ in pairs:
        body = body.union(*(pair for pair in pairs if pair & body))
    return sorted(body)


def _joints_beyond(robot: ElementTree.Element, link: str) -> list[ElementTree.Element]:
    nearest = [joint for joint in robot.findall("joint") if link_of(joint, "parent") == link]
    return nearest + [far for joint in nearest for far in _joints_beyond(robot, link_of(joint, "child"))]


def _fixed(parent: str, child: str, xyz: str, rpy: str = "0 0 0") -> str:
    return (
        f'<joint name="{child}_mount" type="fixed"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/></joint>'
    )


def _link(name: str, shape: str, z_m: float, rgba: str) -> str:
    placed = f'<origin xyz="0 0 {z_m}"/><geometry>{shape}</geometry>'
    paint = f'<material name="{name}"><color rgba="{rgba}"/></material>'
    return f'<link name="{name}"><visual>{placed}{paint}</visual><collision>{placed}</collision></link>'
