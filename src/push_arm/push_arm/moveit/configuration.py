"""Starting moveit_py as a planner only: it neither follows the robot's state nor moves it."""

import os
import tempfile
from typing import Any

import yaml
from moveit.planning import MoveItPy
from rclpy.logging import LoggingSeverity, set_logger_level

from push_arm.jointed.kinematics import Chain
from push_arm.jointed.trajectory_checks import JOINT_SPEED_SHARE

_REQUEST = "default_planning_request_adapters"
_RESPONSE = "default_planning_response_adapters"
_STARTED: list[MoveItPy] = []  # Never released, since the destructor crashes.


def start_moveit(urdf: str, srdf: str, joint_acceleration: float) -> MoveItPy:
    """Call this once in a process, and end that process with `os._exit`."""
    set_logger_level("", LoggingSeverity.WARN)
    parameters = _parameters(urdf, srdf, joint_acceleration)
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump({"/**": {"ros__parameters": parameters}}, file)
        file.flush()
        namespace, files = f"/moveit_{os.getpid()}", [file.name]
        moveit = MoveItPy("planner", namespace, launch_params_filepaths=files, provide_planning_service=False)
    _STARTED.append(moveit)
    return moveit


def _parameters(urdf: str, srdf: str, joint_acceleration: float) -> dict[str, Any]:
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
    before = ["ValidateWorkspaceBounds", "CheckStartStateBounds", "CheckStartStateCollision"]
    after = ["AddTimeOptimalParameterization", "ValidateSolution"]
    return {
        "robot_description": urdf,
        # It drives no controller, but MoveIt logs a FATAL line unless it is named.
        "moveit_controller_manager": "moveit_simple_controller_manager/MoveItSimpleControllerManager",
        "robot_description_semantic": srdf,
        "robot_description_planning": {"joint_limits": limits},
        "planning_scene_monitor_options": {"wait_for_initial_state_timeout": 0.0},
        "planning_pipelines": {"pipeline_names": ["ompl"]},
        "ompl": {
            "planning_plugins": ["ompl_interface/OMPLPlanner"],
            "request_adapters": [f"{_REQUEST}/{name}" for name in before],
            "response_adapters": [f"{_RESPONSE}/{name}" for name in after],
        },
        "free": {
            "plan_request_params": {
                "planning_pipeline": "ompl",
                "planner_id": "",  # OMPL's default, RRTConnect.
                "planning_time": 2.0,
                "planning_attempts": 1,
                "max_velocity_scaling_factor": 0.5,
                "max_acceleration_scaling_factor": 0.5,
            }
        },
    }
