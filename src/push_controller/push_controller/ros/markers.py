"""What RViz shows of a scene and a goal. Each kind of thing has a marker namespace of its own."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from push_msgs.msg import PushEvent
from visualization_msgs.msg import Marker

from push_controller.execution.loop import Phase
from push_controller.ros.shapes import Solid, arrows, cages, chain, lines, outlines, solids, text
from push_core import ErrorCode, Footprint, Obstacle, Pose2D, Scene
from push_core.pose import Array, from_frame
from push_core.ros.conversions import floats_from, planar_from, push_from

_TABLE, _GRID, _OBSTACLE, _KEEP_OUT = "#39434f", "#4c5866", "#9aa5b1", "#ef5b5b40"
_OBJECT, _OBJECT_EDGE, _GOAL, _FAULT, _INK = "#f6b545b0", "#ffe2a8", "#35d49a", "#ff7b72", "#e6edf3"
_PUSH, _SAMPLED, _ROUTE, _UNLISTED = "#4da3ff", "#2f81f7", "#c89bff", "#ff7b72b0"
_TOP_M, _THICKNESS_M, _GRID_M = -0.003, 0.03, 0.1  # The top lies just below the cloud's points.
_PLINTH_M, _CAPTION_GAP_M = 0.17, 0.17
_MAX_DRAWN_WAYPOINTS = 1000
_ROUTE_POSES_PER_OUTLINE = 3
_TEXT_M, _TEXT_COLUMNS = 0.024, 70
_AS_ASCII = str.maketrans({"°": " deg", "±": "+-"})
_ORIGIN = (0.0, 0.0, 0.0)


def scene_markers(scene: Scene) -> list[Marker]:
    x, y = np.array(scene.table.size) / 2
    grid = np.array([[(at, -y), (at, y)] for at in _ticks(x)] + [[(-x, at), (x, at)] for at in _ticks(y)])
    chords = shapely.intersection(shapely.linestrings(grid), scene.table.shape)
    grid = shapely.get_coordinates(chords[shapely.length(chords) > 0]).reshape(-1, 2, 2)
    slabs: list[Solid] = [(scene.table.footprint, _ORIGIN, _TOP_M - _THICKNESS_M, _TOP_M)]
    keep_out: list[Solid] = []
    if robot := scene.robot:
        *place, z = robot.base.position
        slabs.append((Footprint.disc(_PLINTH_M), (*place, 0.0), z + _TOP_M - _THICKNESS_M, z + _TOP_M))
        for box in robot.keep_out:
            (*place, z), (*sides, height) = box.position, box.size
            keep_out.append((Footprint.box(*sides), (*place, 0.0), z - height / 2, z + height / 2))
    return [
        solids("table", slabs, _TABLE),
        lines("grid", grid, _TOP_M / 2, _GRID, 0.0015),
        solids("obstacles", [(o.footprint, o.pose, 0.0, o.height) for o in scene.obstacles], _OBSTACLE),
        cages("keep-out", keep_out, _KEEP_OUT, 0.0012),
    ]


def unlisted_marker(things: Sequence[Obstacle]) -> Marker:
    return solids("unlisted", [(each.footprint, each.pose, 0.0, each.height) for each in things], _UNLISTED)


def object_markers(scene: Scene, poses: Mapping[str, Pose2D], trail: Sequence[Pose2D]) -> list[Marker]:
    drawn = [lines("trail", chain(trail), 0.004, _OBJECT[:7], 0.004)]
    for number, (name, body) in enumerate(scene.prisms.items()):
        seen = [poses[name]] if name in poses else []
        own = [
            solids("object", [(body.footprint, each, 0.0, body.height) for each in seen], _OBJECT),
            lines(
                "object's top", _with_heading(body.footprint, seen), body.height + 0.001, _OBJECT_EDGE, 0.002
            ),
        ]
        if scene.objects:
            x, y = from_frame(poses.get(name, _ORIGIN), body.footprint.centroid)
            own.append(text("names", name * bool(seen), (x, y, body.height + _TEXT_M), _INK, 0.8 * _TEXT_M))
        for marker in own:
            marker.id = number
        drawn += own
    return drawn


def goal_markers(scene: Scene, event: PushEvent) -> list[Marker]:
    """Pushes are drawn above the object, since most of their length lies within it."""
    prisms = scene.prisms
    body = prisms.get(event.moving, scene.object)
    footprint, above_m = body.footprint, body.height + 0.004
    targets = [(footprint, event.target)] if event.phase else []
    targets += [(prisms[each.name].footprint, each.target) for each in event.objects if each.name in prisms]
    goals = [_with_heading(shape, [planar_from(at)]) for shape, at in targets if math.isfinite(at.x)]
    path = floats_from(event.waypoints, -1, 3)
    path = np.vstack([path[:: len(path) // _MAX_DRAWN_WAYPOINTS + 1], path[-1:]])
    # A plan is shown from when it is made until the next one is.
    plan = event if event.has_plan and event.phase != Phase.DONE else PushEvent()
    route = floats_from(plan.route, -1, 3)
    chosen = [push_from(plan.planned).array] if plan.has_plan else []
    predicted = [planar_from(plan.predicted)] if plan.has_plan else []
    stops = route[_ROUTE_POSES_PER_OUTLINE:-1:_ROUTE_POSES_PER_OUTLINE]
    return [
        lines("goal", np.concatenate([np.zeros((0, 2, 2)), *goals]), 0.004, _GOAL, 0.004),
        lines("path", chain(path), 0.003, _GOAL, 0.003),
        lines("route", chain(route), 0.003, _ROUTE, 0.003),
        lines("route's poses", outlines(footprint, stops), 0.003, _ROUTE + "60", 0.0015),
        lines("sampled pushes", floats_from(plan.sampled, -1, 2, 2), above_m, _SAMPLED, 0.001),
        lines("later pushes", arrows([push_from(push).array for push in plan.later]), above_m, _PUSH, 0.0015),
        lines("chosen push", arrows(chosen), above_m + 0.002, _INK, 0.004),
        lines("predicted pose", outlines(footprint, predicted), 0.004, _PUSH, 0.002),
        text("cost shares", _shares(plan), _caption_place(scene, 0.02), _PUSH, 0.8 * _TEXT_M),
    ]


def status_marker(scene: Scene, event: PushEvent) -> Marker:
    colour = _FAULT if event.error_code else _GOAL if event.phase == Phase.DONE else _INK
    words = textwrap.fill(status_text(event), _TEXT_COLUMNS)
    return text("status", words, _caption_place(scene, 0.07), colour, _TEXT_M)


def status_text(event: PushEvent) -> str:
    """RViz's font has nothing beyond ASCII."""
    if event.objects and not (event.moving or event.error_code):
        return f"All {len(event.objects)} objects are in place, after {event.pushes} pushes"
    return f"{event.moving}: " * bool(event.moving) + _status_of_one(event)


def _status_of_one(event: PushEvent) -> str:
    errors = f"{event.position_error * 1000:.1f} mm and {math.degrees(event.yaw_error):.1f} deg"
    if event.error_code:
        return f"{ErrorCode(event.error_code).name}: {event.error_msg.translate(_AS_ASCII)}"
    if event.phase == Phase.DONE:
        return f"Reached in {event.pushes} push{'' if event.pushes == 1 else 'es'}, {errors} off"
    if event.phase == Phase.CONFIRMING:
        return f"Push {event.pushes + 1} is waiting to be confirmed: {errors} to go"
    if event.has_estimate:
        return f"Push {event.pushes + 1}: {errors} to go"
    return "Looking for the object" if event.phase else "Waiting for a goal"


def _shares(plan: PushEvent) -> str:
    total = sum(map(abs, plan.cost_shares)) or 1.0
    ranked = sorted(zip(plan.cost_shares, plan.cost_names, strict=True), reverse=True)
    return textwrap.fill(", ".join(f"{name} {cost / total:.0%}" for cost, name in ranked), _TEXT_COLUMNS)


def _caption_place(scene: Scene, height_m: float) -> tuple[float, float, float]:
    """In front of the table, and high enough that it hides no letter."""
    return 0.0, -scene.table.size[1] / 2 - _CAPTION_GAP_M, height_m


def _ticks(half_m: float) -> Array:
    return np.arange(-(half_m // _GRID_M), half_m // _GRID_M + 1) * _GRID_M


def _with_heading(footprint: Footprint, poses: Sequence[Pose2D]) -> Array:
    headings = [from_frame(pose, [(0.0, 0.0), (footprint.sides_m[1] / 3, 0.0)]) for pose in poses]
    return np.concatenate([outlines(footprint, poses), arrows(headings)])
