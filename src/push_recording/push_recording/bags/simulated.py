"""Recording a run in one process on the topics that a graph would have."""

import math
import time
import uuid
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from push_controller import Arranger, Event, PathGoal, Phase, PoseGoal, PushPlanner
from push_controller.execution.event_fields import (
    NOWHERE,
    build_pose,
    build_time,
    event_fields,
    pose_goal_fields,
)
from push_controller.planning.planner import MAX_PUSHES
from push_core import Estimate, Pose2D, Scene
from push_core.pose import Array
from push_core.scene.topics import of_object
from push_perception import Intrinsics, Tracker
from push_recording.bags.messages import (
    CAMERA_INFO,
    EVENTS,
    FRAMES,
    POSES,
    STATUSES,
    TRUE_POSES,
    TRUE_TIP,
    build,
    encode,
    type_of,
)
from push_recording.bags.writer import BagWriter
from push_sim.world import World

_TRUTH_PERIOD_S = 1 / 30
_OPTICAL_FRAME = "kinect_depth"


class RunRecorder:
    """`setup` holds the fields of a `PushEvent` that describe the planner. A malformed goal is None,
    and so is an arrangement, whose events hold its goals.

    Stamps are the simulator's time, counted on from the wall clock at the start.
    """

    def __init__(self, bag: BagWriter, scene: Scene, goal: PoseGoal | PathGoal | None, **setup: Any) -> None:
        goal_id = build("unique_identifier_msgs/msg/UUID", uuid=list(uuid.uuid4().bytes))
        self._context = {"goal_id": goal_id, "scene": scene.to_yaml(), **setup, **_goal_fields(goal)}
        if isinstance(goal, PoseGoal):
            self._context["max_pushes"] = setup.get("max_pushes") or MAX_PUSHES
        self._bag, self._scene = bag, scene
        self._epoch_s = time.time()
        self._world: World | None = None
        self._truth_due_s = 0.0
        self._write("scene", data=self._context["scene"])

    def follow(self, planner: PushPlanner | Arranger, world: World) -> None:
        """Record the planner's model and the truth, from now on."""
        self._context["model_identity"] = planner.model.describe().identity
        self._world = world
        world.on_step.append(lambda: self._write_truth(world) if world.time_s >= self._truth_due_s else None)

    def write_event(self, event: Event) -> None:
        if self._world and event.phase is not Phase.PUSHING:
            self._write_truth(self._world)
        self._write(
            EVENTS, **event_fields(event, build, self._epoch_s, header=self._header(), **self._context)
        )

    def write_frame(self, depth_m: Array, lens: Intrinsics) -> None:
        height, width = depth_m.shape
        shared = {"header": self._header(_OPTICAL_FRAME), "height": height, "width": width}
        k = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        matrices = {"k": k.ravel(), "r": np.eye(3).ravel(), "p": (k @ np.eye(3, 4)).ravel()}
        self._write(CAMERA_INFO, distortion_model="plumb_bob", d=np.zeros(5), **matrices, **shared)
        depth_mm = np.rint(depth_m * 1000).astype("<u2")
        self._write(FRAMES, encoding="16UC1", step=2 * width, data=depth_mm.view("u1").ravel(), **shared)

    def write_sighting(self, name: str, estimate: Estimate | None, **status: Any) -> None:
        """What the latest frame showed of one object."""
        self._write(of_object(self._scene, name, STATUSES), header=self._header(_OPTICAL_FRAME), **status)
        if estimate:
            covariance = np.zeros((6, 6))
            covariance[np.ix_([0, 1, 5], [0, 1, 5])] = estimate.covariance
            fields = {"pose": _pose_message(estimate.pose), "covariance": covariance.ravel()}
            pose = build("geometry_msgs/msg/PoseWithCovariance", **fields)
            self._write(of_object(self._scene, name, POSES), header=self._header(), pose=pose)

    def _write_truth(self, world: World) -> None:
        self._truth_due_s = world.time_s + _TRUTH_PERIOD_S
        x, y, z = world.tip()
        self._write(TRUE_TIP, header=self._header(), point=build("geometry_msgs/msg/Point", x=x, y=y, z=z))
        for name, pose in world.object_poses().items():
            self._write(
                of_object(self._scene, name, TRUE_POSES), header=self._header(), pose=_pose_message(pose)
            )

    def _now_s(self) -> float:
        return self._epoch_s + (self._world.time_s if self._world else 0.0)

    def _header(self, frame: str = "table") -> Any:
        return build("std_msgs/msg/Header", stamp=build_time(build, self._now_s()), frame_id=frame)

    def _write(self, name: str, /, **fields: Any) -> None:
        self._bag.write(name, self._now_s(), encode(build(type_of(name), **fields)))


class RecordedTracker(Tracker):
    """A tracker that shows the recorder each frame, and what it made of it."""

    def __init__(self, recorder: RunRecorder, scene: Scene, intrinsics: Intrinsics, start_yaw: float) -> None:
        super().__init__(scene, intrinsics, start_yaw)
        self._recorder, self._lens = recorder, intrinsics

    def update_all(
        self, depth_m: ArrayLike, stamp_s: float = 0.0, tip: ArrayLike | None = None, settled: bool = True
    ) -> dict[str, Estimate]:
        started_s = time.perf_counter()
        estimates = super().update_all(depth_m, stamp_s, tip, settled)
        spent_s = time.perf_counter() - started_s
        self._recorder.write_frame(np.asarray(depth_m), self._lens)
        for name in self.scene.prisms:
            problem = self.problems.get(name)
            trouble = {"error_code": int(problem.code), "error_msg": problem.message} if problem else {}
            self._recorder.write_sighting(name, estimates.get(name), processing_time=spent_s, **trouble)
        return estimates


def _goal_fields(goal: PoseGoal | PathGoal | None) -> dict[str, Any]:
    if goal is None:
        return {"target": build_pose(build, NOWHERE)}
    if isinstance(goal, PoseGoal):
        return pose_goal_fields(goal, build)
    return {
        "target": build_pose(build, goal.target),
        "position_tolerance": goal.position_tolerance_m,
        "yaw_tolerance": goal.yaw_tolerance_rad,
        "waypoints": np.pad(goal.waypoints, [(0, 0), (0, 3 - goal.waypoints.shape[1])]).ravel(),
        "ignore_yaw": not goal.path.has_yaw,
    }


def _pose_message(pose: Pose2D) -> Any:
    turn = build("geometry_msgs/msg/Quaternion", z=math.sin(pose.yaw / 2), w=math.cos(pose.yaw / 2))
    position = build("geometry_msgs/msg/Point", x=pose.x, y=pose.y)
    return build("geometry_msgs/msg/Pose", position=position, orientation=turn)
