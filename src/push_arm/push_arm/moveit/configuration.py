"""Starting moveit_py as a planner only: it neither follows the robot's state nor moves it."""

import os
import tempfile
from typing import Any

import yaml
from moveit.planning import MoveItPy
from rclpy.logging import LoggingSeverity, set_logger_level

from push_arm.jointed.description import GROUP
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory_checks import JOINT_SPEED_SHARE

PILZ = "pilz_industrial_motion_planner"
MAX_SPEED_M_S = 1.0
MAX_ACCELERATION_M_S2 = 1.0
"""What Pilz's scaling factors are shares of."""
_REQUEST = "default_planning_request_adapters"
_RESPONSE = "default_planning_response_adapters"
_STARTED: list[MoveItPy] = []  # Never released, since the destructor crashes.


def start_moveit(urdf: str, srdf: str, joint_acceleration: float, swivel_joint: int) -> MoveItPy:
    """Call this once in a process, and end that process with `os._exit`."""
    set_logger_level("", LoggingSeverity.WARN)  # Pilz logs its limits for every line.
    parameters = _parameters(urdf, srdf, joint_acceleration, swivel_joint)
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump({"/**": {"ros__parameters": parameters}}, file)
        file.flush()
        namespace, files = f"/moveit_{os.getpid()}", [file.name]
        moveit = MoveItPy("planner", namespace, launch_params_filepaths=files, provide_planning_service=False)
    _STARTED.append(moveit)
    return moveit


def _parameters(urdf: str, srdf: str, joint_acceleration: float, swivel_joint: int) -> dict[str, Any]:
    chain = Chain(urdf)
    limits = {
        joint.name: {
            "has_velocity_limits": True,
            "max_velocity": JOINT_SPEED_SHARE * joint.max_speed_rad_s,
            "has_acceleration_limits": True,
            "max_acceleration": joint_acceleration,
        }
        for joint in chain.joints
    }
    swivel = chain.names[swivel_joint]
    solver = {
        "kinematics_solver": "kdl_kinematics_plugin/KDLKinematicsPlugin",
        "kinematics_solver_timeout": 0.05,
        "joints": [swivel],
        swivel: {"weight": 0.01},
    }
    cartesian = {
        "max_trans_vel": MAX_SPEED_M_S,
        "max_trans_acc": MAX_ACCELERATION_M_S2,
        "max_trans_dec": -MAX_ACCELERATION_M_S2,
        "max_rot_vel": 1.57,
    }
    return {
        "robot_description": urdf,
        # It drives no controller, but MoveIt logs a FATAL line unless it is named.
        "moveit_controller_manager": "moveit_simple_controller_manager/MoveItSimpleControllerManager",
        "robot_description_semantic": srdf,
        "robot_description_kinematics": {GROUP: solver},
        "robot_description_planning": {"joint_limits": limits, "cartesian_limits": cartesian},
        "planning_scene_monitor_options": {"wait_for_initial_state_timeout": 0.0},
        "planning_pipelines": {"pipeline_names": [PILZ, "ompl"]},
        PILZ: _pipeline(f"{PILZ}/CommandPlanner"),
        "ompl": _pipeline("ompl_interface/OMPLPlanner", f"{_RESPONSE}/AddTimeOptimalParameterization"),
        "line": _request(PILZ, "LIN"),
        "free": _request("ompl", ""),  # OMPL's default, RRTConnect.
    }


def _pipeline(plugin: str, *timing: str) -> dict[str, list[str]]:
    """Only `ValidateSolution` checks a Pilz path for collisions."""
    before = ["ValidateWorkspaceBounds", "CheckStartStateBounds", "CheckStartStateCollision"]
    return {
        "planning_plugins": [plugin],
        "request_adapters": [f"{_REQUEST}/{name}" for name in before],
        "response_adapters": [*timing, f"{_RESPONSE}/ValidateSolution"],
    }


def _request(pipeline: str, planner: str) -> dict[str, Any]:
    return {
        "plan_request_params": {
            "planning_pipeline": pipeline,
            "planner_id": planner,
            "planning_time": 2.0,
            "planning_attempts": 1,
            "max_velocity_scaling_factor": 0.5,
            "max_acceleration_scaling_factor": 0.2,
        }
    }
