"""moveit_py as a `MotionPlanner`: Pilz for straight lines, OMPL for the way home."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from moveit.core.robot_state import RobotState
from moveit.planning import PlanRequestParameters
from moveit_msgs.msg import CollisionObject, MoveItErrorCodes
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive

from push_arm import Unplannable
from push_arm.jointed.description import GROUP, ROOT_LINK, STICK_LINK, rigid_with
from push_arm.jointed.kinematics import TIP_LINK, Chain
from push_arm.jointed.ros.conversions import trajectory_from
from push_arm.jointed.ros.parameters import ArmParameters
from push_arm.jointed.solids import Solid
from push_arm.jointed.trajectory import Trajectory
from push_arm.models import arm_model
from push_arm.moveit.configuration import MAX_ACCELERATION_M_S2, MAX_SPEED_M_S, start_moveit
from push_core import Scene
from push_core.pose import Array
from push_core.ros.conversions import header_message, point_message, pose_message

_WORKSPACE_M = 10.0  # It bounds only floating joints, but MoveIt warns at every plan without it.
_CODE_NAMES = {
    getattr(MoveItErrorCodes, name): name for name in dir(type(MoveItErrorCodes)) if name.isupper()
}


class MoveItPlanner:
    """Each request has a planning scene of its own, so contact is allowed for one segment at a time."""

    def __init__(self, settings: ArmParameters, scene: Scene) -> None:
        urdf = settings.description(scene)
        srdf, swivel_joint = settings.semantics(scene), arm_model(scene).swivel_joint
        self._moveit = moveit = start_moveit(urdf, srdf, settings.joint_acceleration, swivel_joint)
        self._names = Chain(urdf).names
        self._base_links = rigid_with(urdf, ROOT_LINK)
        self._arm = moveit.get_planning_component(GROUP)
        self._arm.set_workspace(*[-_WORKSPACE_M] * 3, *[_WORKSPACE_M] * 3)
        self._line, self._free = (PlanRequestParameters(moveit, name) for name in ("line", "free"))
        with moveit.get_planning_scene_monitor().read_only() as monitored:
            self._empty = copy.copy(monitored)
        self._scene_of = lru_cache(maxsize=2)(self._planning_scene)

    def line(
        self, start: Array, goal: Array, speed_m_s: float, acceleration_m_s2: float, solids: tuple[Solid, ...]
    ) -> Trajectory:
        x, y, z, w = Rotation.from_matrix(goal[:3, :3]).as_quat().tolist()
        pose = Pose(position=point_message(goal[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))
        target = PoseStamped(header=header_message(0.0, ROOT_LINK), pose=pose)
        self._arm.set_goal_state(pose_stamped_msg=target, pose_link=TIP_LINK)
        self._line.max_velocity_scaling_factor = speed_m_s / MAX_SPEED_M_S
        self._line.max_acceleration_scaling_factor = acceleration_m_s2 / MAX_ACCELERATION_M_S2
        return self._plan(start, self._line, solids)

    def free(self, start: Array, goal: Array, solids: tuple[Solid, ...]) -> Trajectory:
        self._arm.set_goal_state(robot_state=self._state(goal))
        return self._plan(start, self._free, solids)

    def _plan(self, start: Array, request: PlanRequestParameters, solids: tuple[Solid, ...]) -> Trajectory:
        self._arm.set_start_state(robot_state=self._state(start))
        response = self._arm.plan(single_plan_parameters=request, planning_scene=self._scene_of(solids))
        if (code := response.error_code.val) != MoveItErrorCodes.SUCCESS:  # It may still hold a trajectory.
            raise Unplannable(f"MoveIt answers {_CODE_NAMES.get(code, code)}")
        return trajectory_from(self._names, response.trajectory.get_robot_trajectory_msg().joint_trajectory)

    def _state(self, angles: Array) -> RobotState:
        state = RobotState(self._moveit.get_robot_model())
        state.set_to_default_values()
        state.set_joint_group_positions(GROUP, angles)
        state.update()
        return state

    def _planning_scene(self, solids: tuple[Solid, ...]) -> Any:
        scene = copy.copy(self._empty)
        for solid in solids:
            scene.apply_collision_object(_collision_object(solid))
            may_touch = [STICK_LINK, TIP_LINK] if solid.pushable else self._base_links if solid.ground else []
            for link in may_touch:
                scene.allowed_collision_matrix.set_entry(solid.name, link, True)
        return scene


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
