"""One finding for each thing that a goal needs. A failure's message ends with its remedy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from push_arm.models import arm_model
from push_arm.region import WorkingRegion
from push_arm.topics import EXTERNAL_FORCE
from push_controller.goals.goal import CONFIDENCE_SIGMAS, Aim
from push_controller.planning.limits import Limits
from push_controller.planning.sensing import check_confirmable
from push_core import ErrorCode, InputError, Pose2D, PushError, Scene
from push_core.scene.equipment import Marker, Stick
from push_core.waiting import remedy_for_silence
from push_perception.tracking.height_map import ExpectedTable, HeightMap
from push_tools.check import realtime
from push_tools.check.snapshot import ARM_PARTS, POSE_NODES, Arrival, CellSnapshot

MIN_RATE_HZ = 5.0
MAX_LAG_S = 1.0
MAX_LEAD_S = 0.05
MAX_VERTICAL_N = 2.5
MAX_SIDEWAYS_N = 5.0
_GRAVITY_M_S2 = 9.81
_GRID_CELLS = 45
_CALIBRATE = "launch with calibrate:=true and run `push calibrate`"


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    UNKNOWN = "unknown"
    """It cannot be judged until another failure is mended."""
    NOT_APPLICABLE = "not applicable"


@dataclass(frozen=True)
class Finding:
    status: Status
    message: str

    @property
    def passed(self) -> bool:
        return self.status in (Status.OK, Status.NOT_APPLICABLE)


_OWN_DRIVER = Finding(Status.NOT_APPLICABLE, "you start this arm's driver; see the check `arm`")
_SIMULATED = Finding(Status.NOT_APPLICABLE, "the arm is simulated")
_EXACT_POSES = Finding(Status.NOT_APPLICABLE, "the simulator gives the object's pose without a camera")
_HAS_MARKER = Finding(Status.NOT_APPLICABLE, "a marker takes the camera's place")
_NO_IMAGE = Finding(Status.UNKNOWN, "there is no depth image; mend the camera rate first")
_NO_SCENE = Finding(Status.UNKNOWN, "there is no scene; start the graph, or give --scene")


def judge(snapshot: CellSnapshot, given: Scene | None, tolerance_m: float) -> dict[str, Finding]:
    """The findings by name. `given` replaces the live scene, and goals will ask for `tolerance_m`."""
    scene = given or snapshot.live_scene
    table = _table(snapshot, scene)
    is_exact = snapshot.simulated and not snapshot.has_camera and snapshot.nodes.isdisjoint(POSE_NODES)
    marker = scene.marker if scene and not is_exact else None
    no_camera = _EXACT_POSES if is_exact else _HAS_MARKER if marker else None
    if scene and marker:
        calibration = _marker_calibration(snapshot, scene, marker, tolerance_m)
    else:
        calibration = no_camera or _calibration(snapshot, scene, table, tolerance_m)
    return {
        "scene": _scene(snapshot, given),
        **_robot(snapshot, scene),
        "camera rate": no_camera or _camera_rate(snapshot),
        "table height": no_camera or _table_height(table),
        "calibration": calibration,
        "object seen": _marker_seen(snapshot) if marker else _object_seen(snapshot),
        "working region": _working_region(snapshot, scene),
    }


def _ok(message: str) -> Finding:
    return Finding(Status.OK, message)


def _failed(message: str) -> Finding:
    return Finding(Status.FAILED, message)


def _launch() -> str:
    return remedy_for_silence("start the graph, with the same ROS_DOMAIN_ID and --namespace")


def _scene(snapshot: CellSnapshot, given: Scene | None) -> Finding:
    if (live := snapshot.live_scene) is None:
        return _failed(f"push_server has published no {snapshot.full_name('scene')}; {_launch()}")
    if stale := [key for key, value in given or () if key != "obstacles" and value != getattr(live, key)]:
        return _failed(f"the graph's scene differs from the file in {', '.join(stale)}; restart the graph")
    return _ok("the graph runs with this scene" if given else "taken from the graph")


def _robot(snapshot: CellSnapshot, scene: Scene | None) -> dict[str, Finding]:
    """Of a driver that the user starts, only what it sends can be judged."""
    parts = {part: _arm_part(snapshot, part) for part in ARM_PARTS}
    if snapshot.simulated:
        return {"real-time kernel": _SIMULATED, **parts, "resting force": _SIMULATED}
    if scene and scene.robot and not arm_model(scene).driver:
        parts = {part: parts[part] if part == "arm" else _OWN_DRIVER for part in parts}
        return {"real-time kernel": _OWN_DRIVER, **parts, "resting force": _resting_wrench(snapshot)}
    return {"real-time kernel": _kernel(), **parts, "resting force": _resting_force(snapshot, scene)}


def _kernel() -> Finding:
    faults = []
    if not realtime.has_realtime_kernel():
        faults.append(f"{realtime.KERNEL_FLAG} does not hold 1; boot a PREEMPT_RT kernel")
    if not realtime.may_take_top_priority():
        faults.append(
            "this user may not take real-time priority 99; allow `rtprio 99` in /etc/security/limits.conf "
            "and log in again"
        )
    return _failed(". Also, ".join(faults)) if faults else _ok("PREEMPT_RT, and priority 99 is allowed")


def _arm_part(snapshot: CellSnapshot, part: str) -> Finding:
    if report := snapshot.arm.get(part):
        return Finding(Status.OK if report.ok else Status.FAILED, report.message)
    name = snapshot.full_name("moveit_arm")
    if snapshot.simulated and (snapshot.arm or "moveit_arm" not in snapshot.nodes):
        return _SIMULATED
    if snapshot.arm:
        return _failed(f"{name} watches no robot's driver; start it with real.launch.py")
    if "moveit_arm" in snapshot.nodes:
        remedy = remedy_for_silence("let it finish starting, or see its log")
        return _failed(f"{name} runs but reports nothing; {remedy}")
    return _failed(f"{name} was not found; {_launch()}")


def _resting_wrench(snapshot: CellSnapshot) -> Finding:
    """A sensor has a frame of its own, so only the force's size counts."""
    if not snapshot.forces_n:
        if (arm := snapshot.arm.get("arm")) and arm.ok:
            return Finding(Status.NOT_APPLICABLE, "the arm was launched with no force limit")
        return Finding(Status.UNKNOWN, "no force has come; mend the arm first")
    if not (size_n := np.linalg.norm(np.median(snapshot.forces_n, axis=0))) <= MAX_SIDEWAYS_N:
        return _failed(
            f"the arm feels {size_n:.1f} N (max {MAX_SIDEWAYS_N:g}); see that it touches nothing, give the "
            "robot the stick as its payload, and zero its sensor"
        )
    return _ok(f"{size_n:.1f} N")


def _resting_force(snapshot: CellSnapshot, scene: Scene | None) -> Finding:
    """The robot takes the weight of any mass that it was not told of for a force F_z, so m = F_z / g."""
    if scene is None:
        return _NO_SCENE
    if not snapshot.forces_n:
        topic = snapshot.full_name(EXTERNAL_FORCE)
        return Finding(Status.UNKNOWN, f"no force came on {topic}; mend the driver first")
    x_n, y_n, up_n = np.median(snapshot.forces_n, axis=0).tolist()
    sideways_n = math.hypot(x_n, y_n)
    if not (math.isfinite(up_n) and sideways_n <= MAX_SIDEWAYS_N):
        return _failed(
            f"the arm feels {sideways_n:.1f} N sideways (max {MAX_SIDEWAYS_N:g}); see that no cable or hand "
            "pulls at it, run `push home`, and check again"
        )
    if abs(up_n) <= MAX_VERTICAL_N:
        return _ok(f"{up_n:+.1f} N vertically and {sideways_n:.1f} N sideways")
    listed_kg = (scene.robot.stick if scene.robot else Stick()).mass
    found = f"the arm feels {up_n:+.1f} N vertically (max {MAX_VERTICAL_N:g})"
    if (felt_kg := listed_kg + up_n / _GRAVITY_M_S2) < 0:
        return _failed(
            f"{found}, more than the stick's weight explains; run `push home` so that it touches nothing, "
            "and see that Desk's end effector is the one that is mounted"
        )
    return _failed(
        f"{found}, as if the stick weighed {felt_kg:.2f} kg and not {listed_kg:g} kg; weigh it with its "
        "holder, correct robot.stick.mass or Desk's end effector, and launch again"
    )


def _camera_rate(snapshot: CellSnapshot) -> Finding:
    topic = snapshot.full_name("depth/image_raw")
    if not snapshot.has_camera:
        return _failed(f"nothing publishes {topic}; {_launch()}")
    if not snapshot.images:
        return _failed(
            f"no image came on {topic}; check the camera's power and cable, its driver's log, and the "
            "launch's `camera` and `depth_topic`"
        )
    if failure := _wrong_stamps("images", snapshot.images):
        return failure
    if (rate_hz := snapshot.rate_hz(snapshot.images)) < MIN_RATE_HZ:
        return _failed(
            f"{rate_hz:.1f} new images a second (at least {MIN_RATE_HZ:g}); give the camera a USB port of "
            "its own, raise its frame rate, or close what keeps the processor busy"
        )
    return _ok(f"{rate_hz:.0f} images a second")


def _wrong_stamps(name: str, arrivals: Sequence[Arrival]) -> Finding | None:
    lag_s = min(each.heard_s - each.stamp_s for each in arrivals)
    if -MAX_LEAD_S <= lag_s <= MAX_LAG_S:
        return None
    return _failed(
        f"{name} are stamped {abs(lag_s):.3g} s in the {'past' if lag_s > 0 else 'future'} (limits "
        f"{MAX_LAG_S:g} s back and {MAX_LEAD_S:g} s ahead); have the driver stamp them with the "
        "system's time, and synchronise the machines' clocks"
    )


def _table(snapshot: CellSnapshot, scene: Scene | None) -> HeightMap | Finding:
    """The last image, held to the tracker's own test of the table."""
    if scene is None:
        return _NO_SCENE
    if (frame := snapshot.frame) is None:
        return _NO_IMAGE
    if isinstance(frame, PushError):
        return _failed(frame.message)
    try:
        return ExpectedTable(scene, frame.intrinsics, frame.depth_m.shape).height_map(frame.depth_m)
    except PushError as error:
        return _failed(error.message)
    except InputError as error:
        return _failed(str(error))


def _table_height(table: HeightMap | Finding) -> Finding:
    if isinstance(table, Finding):
        return table
    tilt_deg = math.degrees(math.hypot(*table.plane[:2]))
    return _ok(f"{table.plane[2] * 1000:+.1f} mm from the scene's at its centre, tilted by {tilt_deg:.2f}°")


def _calibration(
    snapshot: CellSnapshot, scene: Scene | None, table: HeightMap | Finding, tolerance_m: float
) -> Finding:
    if scene is None:
        return _NO_SCENE
    error_m = scene.camera.error if scene.camera else 0.0
    needs = {"robot.calibrated": scene.robot and scene.robot.calibrated, "camera.error": error_m}
    if not snapshot.simulated and (missing := [key for key, value in needs.items() if not value]):
        return _failed(f"the scene has no {' and no '.join(missing)}; {_CALIBRATE}")
    if table is _NO_IMAGE:
        return _NO_IMAGE
    if isinstance(table, Finding):
        return _failed(f"the table is not seen where the scene says; if anything was moved, {_CALIBRATE}")
    # The tracker, too, widens its uncertainty to cover what a skewed table may mean.
    drift_m = math.hypot(*table.drift_m(0.0, 0.0, scene.object.height))
    spread_m = max(error_m, drift_m / CONFIDENCE_SIGMAS)
    found = f"camera.error is {error_m * 1000:.2g} mm, and the table's skew may mean {drift_m * 1000:.1f} mm"
    return _confirmable(found, spread_m, tolerance_m, _CALIBRATE)


def _confirmable(found: str, spread_m: float, tolerance_m: float, remedy: str) -> Finding:
    try:
        check_confirmable(Aim(Pose2D(0, 0, 0), tolerance_m, math.inf), np.diag([spread_m, spread_m, 0]) ** 2)
    except PushError as error:
        return _failed(f"{found}: {error.message}; {remedy}, or use a wider --position-tolerance")
    return _ok(found)


def _marker_calibration(snapshot: CellSnapshot, scene: Scene, marker: Marker, tolerance_m: float) -> Finding:
    if not (snapshot.simulated or scene.is_calibrated):
        return _failed(f"the scene has no robot.calibrated; {_CALIBRATE}")
    found = f"marker.error is {marker.error * 1000:.2g} mm"
    return _confirmable(found, marker.error, tolerance_m, "lower it if your source is truly better")


def _marker_seen(snapshot: CellSnapshot) -> Finding:
    if (sighting := snapshot.sighting) is None:
        return _failed(f"{snapshot.full_name('pose_relay')} was not heard; {_launch()}")
    if isinstance(sighting, PushError):
        return _failed(sighting.message)
    if failure := _wrong_stamps("poses", snapshot.poses):
        return failure
    if (rate_hz := snapshot.rate_hz(snapshot.poses)) < MIN_RATE_HZ:
        return _failed(f"{rate_hz:.1f} new poses a second (at least {MIN_RATE_HZ:g}); publish them faster")
    return _ok(_places(snapshot, rate_hz))


def _places(snapshot: CellSnapshot, rate_hz: float) -> str:
    places = (
        f"{name} at ({x:.3f}, {y:.3f}), yaw {yaw:.3f}" for name, (x, y, yaw) in snapshot.object_poses.items()
    )
    return f"{'; '.join(places).lstrip()}, {rate_hz:.0f} times a second"


def _object_seen(snapshot: CellSnapshot) -> Finding:
    if (sighting := snapshot.sighting) is None:
        if "tracker" not in snapshot.nodes:
            return _failed(f"{snapshot.full_name('tracker')} was not found; {_launch()}")
        if not snapshot.images:
            return _NO_IMAGE
        remedy = remedy_for_silence("set its `reliable` to false for a best-effort driver")
        return _failed(f"the tracker gets no images; {remedy}")
    if isinstance(sighting, PushError):
        if sighting.code is not ErrorCode.OBJECT_LOST:
            return _failed(sighting.message)
        return _failed(f"{sighting.message}; stand it in plain view, and check the scene's object")
    if (rate_hz := snapshot.rate_hz(snapshot.poses)) < MIN_RATE_HZ:
        return _failed(
            f"{rate_hz:.1f} poses a second (at least {MIN_RATE_HZ:g}); stand the object in plain view, set "
            "the tracker's `reliable` to true if it loses images, or close what keeps the processor busy"
        )
    return _ok(_places(snapshot, rate_hz))


def _working_region(snapshot: CellSnapshot, scene: Scene | None) -> Finding:
    if scene is None:
        return _NO_SCENE
    if len(scene.prisms) == 1:
        return _in_region(scene, "the object", snapshot.object_poses.get(""))
    each = [_in_region(scene.focus(name, {}), name, snapshot.object_poses.get(name)) for name in scene.prisms]
    worst = next(
        one for status in (Status.FAILED, Status.UNKNOWN, Status.OK) for one in each if one.status is status
    )
    return Finding(worst.status, ". ".join(one.message for one in each if one.status is worst.status))


def _in_region(scene: Scene, name: str, pose: Pose2D | None) -> Finding:
    xs, ys = np.outer(scene.table.size, np.linspace(-0.5, 0.5, _GRID_CELLS))
    poses = np.stack(np.meshgrid(xs, ys, [0.0, math.pi / 2]), axis=-1).reshape(-1, 3)
    room_m = np.min(list(Limits(scene).room(poses).values()), axis=0)
    if room_m.max() < 0:
        return _failed(
            "no place on the table is free, in view and within reach; check robot.base and the camera's "
            "pose, or move them"
        )
    if pose is None:
        return Finding(Status.UNKNOWN, f"{name}'s pose is unknown; have it seen first")
    margins = WorkingRegion(scene).margins(np.array(pose))
    margin_m, bound = min((float(margin), name) for name, margin in margins.items())
    if margin_m < 0:
        x, y, _ = poses[room_m.argmax()]
        return _failed(
            f"{name} is {-margin_m * 1000:.0f} mm over the edge of the {bound}; "
            f"move it by hand towards ({x:.2f}, {y:.2f})"
        )
    return _ok(f"{name} is {margin_m * 1000:.0f} mm inside the edge of the {bound}")
