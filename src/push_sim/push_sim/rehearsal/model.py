"""The MuJoCo model of a cell, from its scene and the URDF of its arm."""

from xml.etree import ElementTree

import mujoco

from push_arm.jointed.description import STICK_LINK, scene_robot
from push_arm.jointed.kinematics import TIP_LINK
from push_core import Scene
from push_sim.mujoco.bodies import add_prisms
from push_sim.physics import Physics
from push_sim.starts import start_poses

STEP_S = 0.001
LOAD = "declared_load"
"""A body of next to no mass on the flange, through which the robot lifts what it was told that it carries."""
TABLETOP = "tabletop"
_LOAD_KG = 1e-6
# The FR3's joints, as `franka_fr3` of MuJoCo Menagerie has them.
FRICTION_NM = (1.137, 1.137, 1.137, 1.137, 0.763, 0.44, 0.248)
_ROTORS_KG_M2 = (0.195, 0.195, 0.195, 0.195, 0.074, 0.074, 0.074)
_DAMPING_NM_S_RAD = 0.21
_CONTACT = [0.005, 1.0]
_TABLE_THICKNESS_M = 0.04
_PRISMS, _SLAB = 1, 2
"""Bits of `contype`. Two geoms can touch if the `conaffinity` of one has a bit of the other."""
_COMPILER = '<mujoco><compiler discardvisual="true" fusestatic="false" strippath="false"/></mujoco>'


def cell_model(scene: Scene, urdf: str, flange: str, physics: Physics) -> mujoco.MjModel:
    """`urdf` has the stick, and paths to its meshes. The arm's joints come first, and then the object's."""
    robot = ElementTree.fromstring(urdf)
    robot.append(ElementTree.fromstring(_COMPILER))
    for link in robot.findall("link"):
        link[:] = [part for part in link if part.tag != "visual"]
    for shape in robot.iter("collision"):
        shape.attrib.pop("name", None)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.option.timestep = STEP_S
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    _fit_out_arm(spec, scene, flange, physics)
    _add_table(spec, scene, physics)
    add_prisms(spec, scene, physics, start_poses(scene))
    for geom in spec.geoms:
        geom.solref = _CONTACT
    model = spec.compile()
    model.dof_damping[: len(FRICTION_NM)] = _DAMPING_NM_S_RAD
    return model


def _fit_out_arm(spec: mujoco.MjSpec, scene: Scene, flange: str, physics: Physics) -> None:
    """A Franka bears its own weight, but not the stick's. Its links touch all but each other."""
    bodies = {body.name: body for body in spec.bodies[1:]}
    for name, body in bodies.items():
        body.gravcomp = float(name != STICK_LINK)
    bodies[STICK_LINK].first_geom().mass = scene_robot(scene).stick.mass
    bodies[TIP_LINK].first_geom().mass = 0.0
    load = bodies[flange].add_body(name=LOAD, mass=_LOAD_KG, inertia=[_LOAD_KG**2] * 3, ipos=[0, 0, 0])
    load.explicitinertial = True
    for joint, friction_nm, rotor_kg_m2 in zip(spec.joints, FRICTION_NM, _ROTORS_KG_M2, strict=True):
        joint.frictionloss, joint.armature = friction_nm, rotor_kg_m2
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = 0, _SLAB | _PRISMS
        geom.priority, geom.friction = 2, [physics.pusher_friction, 0, 0]


def _add_table(spec: mujoco.MjSpec, scene: Scene, physics: Physics) -> None:
    """The arm meets a slab. The object slides on a plane, where every shape rests without rocking."""
    half_m = [*(side_m / 2 for side_m in scene.table.size), _TABLE_THICKNESS_M / 2]
    slab = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=half_m, pos=[0, 0, -half_m[2]])
    slab.contype, slab.conaffinity = _SLAB, 0
    plane = spec.worldbody.add_geom(name=TABLETOP, type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1])
    plane.contype, plane.conaffinity = 0, _PRISMS
    plane.priority, plane.friction = 1, [physics.table_friction, 0, 0]
