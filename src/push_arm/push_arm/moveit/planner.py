"""moveit_py as a `MotionPlanner`: it judges every link's collisions, and OMPL finds ways of its own."""

import copy
import itertools
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose
from moveit.core.robot_state import RobotState
from moveit.planning import PlanRequestParameters
from moveit_msgs.msg import CollisionObject, MoveItErrorCodes
from scipy.spatial import ConvexHull
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive

from push_arm import Unplannable
from push_arm.jointed.description import GROUP, ROOT_LINK, STICK_LINK, rigid_with
from push_arm.jointed.kinematics import TIP_LINK, Chain
from push_arm.jointed.ros.conversions import trajectory_from
from push_arm.jointed.ros.parameters import ArmParameters
from push_arm.jointed.solids import Solid
from push_arm.jointed.trajectory import Trajectory
from push_arm.moveit.configuration import start_moveit
from push_core import Scene
from push_core.pose import Array
from push_core.ros.conversions import header_message, point_message, pose_message

_WORKSPACE_M = 10.0  # It bounds only floating joints, but MoveIt warns at every plan without it.
_CODE_NAMES = {
    getattr(MoveItErrorCodes, name): name for name in dir(type(MoveItErrorCodes)) if name.isupper()
}


class MoveItPlanner:
    """One planning scene serves all requests. Each request first brings it to its own solids."""

    def __init__(self, settings: ArmParameters, scene: Scene) -> None:
        urdf = settings.description(scene)
        self._moveit = moveit = start_moveit(urdf, settings.semantics(scene), settings.joint_acceleration)
        self._names = Chain(urdf).names
        self._base_links = rigid_with(urdf, ROOT_LINK)
        self._arm = moveit.get_planning_component(GROUP)
        self._arm.set_workspace(*[-_WORKSPACE_M] * 3, *[_WORKSPACE_M] * 3)
        self._request = PlanRequestParameters(moveit, "free")
        with moveit.get_planning_scene_monitor().read_only() as monitored:
            self._scene: Any = copy.copy(monitored)
        self._solids: tuple[Solid, ...] = ()
        self._state = RobotState(moveit.get_robot_model())
        self._state.set_to_default_values()

    def check(self, postures: Array, in_contact: Array, solids: tuple[Solid, ...]) -> None:
        self._set_solids(solids)
        for may_touch in (False, True):
            self._allow_contact(may_touch)
            for angles in postures[in_contact == may_touch]:
                if self._scene.is_state_colliding(self._posed(angles), GROUP, False):
                    raise Unplannable("MoveIt finds that a link would hit something")

    def free(self, start: Array, goal: Array, solids: tuple[Solid, ...]) -> Trajectory:
        self._set_solids(solids)
        self._allow_contact(False)
        self._arm.set_goal_state(robot_state=self._posed(goal))
        self._arm.set_start_state(robot_state=self._posed(start))
        response = self._arm.plan(single_plan_parameters=self._request, planning_scene=self._scene)
        if (code := response.error_code.val) != MoveItErrorCodes.SUCCESS:  # It may still hold a trajectory.
            raise Unplannable(f"MoveIt answers {_CODE_NAMES.get(code, code)}")
        return trajectory_from(self._names, response.trajectory.get_robot_trajectory_msg().joint_trajectory)

    def _posed(self, angles: Array) -> RobotState:
        self._state.set_joint_group_positions(GROUP, angles)
        self._state.update()
        return self._state

    def _set_solids(self, solids: tuple[Solid, ...]) -> None:
        for solid in self._solids:
            if solid not in solids:
                self._scene.apply_collision_object(
                    CollisionObject(id=solid.name, operation=CollisionObject.REMOVE)
                )
        for solid in solids:
            if solid not in self._solids:
                self._scene.apply_collision_object(_collision_object(solid))
                for link in self._base_links:
                    self._scene.allowed_collision_matrix.set_entry(solid.name, link, solid.ground)
        self._solids = solids

    def _allow_contact(self, is_allowed: bool) -> None:
        for solid, link in itertools.product(self._solids, (STICK_LINK, TIP_LINK)):
            self._scene.allowed_collision_matrix.set_entry(solid.name, link, is_allowed and solid.pushable)


def _collision_object(solid: Solid) -> CollisionObject:
    footprint, height_m = solid.footprint, float(solid.top_m - solid.bottom_m)
    message = CollisionObject(
        header=header_message(0.0, ROOT_LINK),
        id=solid.name,
        pose=pose_message(solid.pose),
        operation=CollisionObject.ADD,
    )
    if footprint.is_disc:
        shape = SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[height_m, footprint.radius_m])
    elif footprint.is_box:
        shape = SolidPrimitive(
            type=SolidPrimitive.BOX, dimensions=[*np.ptp(footprint.vertices, axis=0), height_m]
        )
    else:
        message.meshes = [_mesh(part, solid) for part in footprint.convex_parts()]
        message.mesh_poses = [Pose() for _ in message.meshes]
        return message
    message.primitives = [shape]
    message.primitive_poses = [
        Pose(position=point_message([*footprint.centroid, solid.bottom_m + height_m / 2]))
    ]
    return message


def _mesh(convex: Array, solid: Solid) -> Mesh:
    corners = [(x, y, z) for z in (solid.bottom_m, solid.top_m) for x, y in convex]
    faces = [MeshTriangle(vertex_indices=face) for face in ConvexHull(corners).simplices.tolist()]
    return Mesh(vertices=[point_message(corner) for corner in corners], triangles=faces)
