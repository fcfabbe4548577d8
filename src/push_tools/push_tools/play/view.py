"""The table in 3D, and the hand that moves things on it."""

import math
from functools import partial
from typing import Any

import numpy as np
import shapely
import viser

from push_core import Pose2D, Scene
from push_core.pose import Array, wrap
from push_core.scene.things import Prism
from push_recording.films import style
from push_tools.play import colours
from push_tools.play.colours import rgb
from push_tools.play.game import Game, Thing
from push_tools.play.shapes import chain, grid, loop, raised, slab

FIELD_OF_VIEW_RAD = math.radians(30)
_TABLE_M, _STICK_M = 0.025, 0.14
_RING_GAP_M, _RING_M, _KNOB_M, _PIN_M = 0.022, 0.006, 0.011, 0.045
_FLAT: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}
_ORIGIN = Pose2D(0.0, 0.0, 0.0)


def viewpoint(scene: Scene) -> tuple[Array, Array]:
    """Where the camera stands, and the point that it looks at."""
    length_m = max(scene.table.size[0], 1.4 * scene.table.size[1])
    return length_m * np.array([0.0, -1.12, 1.4]), length_m * np.array([0.0, -0.01, 0.0])


class View:
    """A thing is moved by dragging it, and turned by the ring round the one that was touched last."""

    def __init__(self, server: viser.ViserServer, game: Game) -> None:
        self._server, self._scene, self._game = server, server.scene, game
        self._drawn: object = None
        self._builds = 0
        self._frames: dict[Thing, viser.FrameHandle] = {}
        self._rings: dict[Thing, viser.FrameHandle] = {}
        self._poses: dict[Thing, Pose2D] = {}
        self._held: Thing | None = None
        self._grip = (np.zeros(3), _ORIGIN)
        self._scene.set_background_image(np.linspace(*colours.BACKDROP, 64).astype(np.uint8)[:, None], "png")
        self._scene.configure_environment_map(None)
        self._scene.configure_default_lights(False)
        self._scene.add_light_ambient("/sky", intensity=1.1)
        self._scene.add_light_directional("/sun", intensity=2.2, cast_shadow=True, position=(-0.6, -0.5, 1.4))

    def show(self) -> None:
        game, things = self._game, self._game.things()
        if self._drawn != (drawn := (game.world, [*things])):
            self._drawn = drawn
            self._build(game.world.scene, things)
        for thing, (_, pose) in things.items():
            if thing != self._held:
                self._place(thing, pose)
        self._tip.position = game.world.tip()

    def _build(self, cell: Scene, things: dict[Thing, tuple[Prism, Pose2D]]) -> None:
        scene = self._scene
        scene.remove_by_name("/cell")
        scene.add_frame("/cell", show_axes=False)
        self._builds += 1  # The browser would give a new thing the pose of an old one of its name.
        scene.add_mesh_simple(
            "/cell/table", **slab(cell.table.shape, -_TABLE_M, 0), color=rgb(colours.TABLE), cast_shadow=False
        )
        self._lines("/cell/grid", grid(cell.table.shape, style.GRID_M, 0.0002), colours.GRID, 1)
        self._tip = scene.add_frame("/cell/tip", show_axes=False)
        radius_m, rod_m = cell.pusher.radius, cell.pusher.rod_radius_m
        if cell.pusher.is_ball:
            scene.add_icosphere("/cell/tip/ball", radius_m, rgb(colours.TIP))
        low_m = 0.0 if cell.pusher.is_ball else -radius_m
        middle, colour = (0, 0, low_m + _STICK_M / 2), colours.STEEL if cell.pusher.is_ball else colours.TIP
        scene.add_cylinder("/cell/tip/stick", rod_m, _STICK_M, rgb(colour), position=middle)
        self._frames, self._rings, self._poses = {}, {}, {}
        for thing, (prism, _) in things.items():
            self._add(thing, prism, cell)
        self._select(next(thing for thing in things if thing.kind == "goal"))
        cameras: list[Any] = [self._server.initial_camera]
        if not np.array_equal(cameras[0].position, viewpoint(cell)[0]):
            for each in cameras + [client.camera for client in self._server.get_clients().values()]:
                each.fov, (each.position, each.look_at) = FIELD_OF_VIEW_RAD, viewpoint(cell)

    def _add(self, thing: Thing, prism: Prism, cell: Scene) -> None:
        scene, footprint, path = (
            self._scene,
            prism.footprint,
            f"/cell/{thing.kind} {thing.name} {self._builds}",
        )
        self._frames[thing] = scene.add_frame(path, show_axes=False)
        index = 0 if thing.kind == "obstacle" else list(cell.prisms).index(thing.name)
        fill, edge = (
            (colours.OBSTACLE, colours.OBSTACLE_EDGE)
            if thing.kind == "obstacle"
            else style.object_colours(index)
        )
        grips: list[Any] = []
        if thing.kind == "goal":
            edge, top_m, pin_m = (
                colours.GOAL if len(cell.prisms) == 1 else fill,
                0.0008,
                prism.height + _PIN_M,
            )
            pad = slab(footprint.shape, 0, top_m)
            grips.append(scene.add_mesh_simple(f"{path}/pad", **pad, color=rgb(edge), opacity=0.25, **_FLAT))
            # Its head stays in reach when the object covers the goal.
            grips.append(scene.add_icosphere(f"{path}/head", _KNOB_M, rgb(edge), position=(0, 0, pin_m)))
            self._lines(f"{path}/pin", np.array([[(0, 0, 0), (0, 0, pin_m)]]), edge, 2)
        else:
            top_m = prism.height
            body = slab(footprint.shape, 0, top_m)
            grips.append(scene.add_mesh_simple(f"{path}/body", **body, color=rgb(fill), receive_shadow=False))
        marks = [loop(footprint.outline, top_m + 0.0002)]
        if thing.kind != "obstacle":
            marks.append(chain(style.heading_of(footprint, self._game.goals.get(thing.name)), top_m + 0.0002))
        self._lines(f"{path}/outline", np.vstack(marks), edge, 2.5 if thing.kind == "goal" else 1.5)
        for grip in grips:
            grip.on_drag(partial(self._drag, thing, False))
            grip.on_click(lambda _: self._select(thing))
        self._rings[thing] = scene.add_frame(f"{path}/ring", show_axes=False, visible=False)
        if not footprint.is_disc:
            self._add_ring(
                thing,
                f"{path}/ring",
                footprint.outer_radius_m + _RING_GAP_M,
                edge if thing.kind == "goal" else fill,
            )

    def _add_ring(self, thing: Thing, path: str, radius_m: float, colour: str) -> None:
        band = slab(shapely.Point(0, 0).buffer(radius_m, 24).exterior.buffer(_RING_M / 2), 0, 0.003)
        for grip in (
            self._scene.add_mesh_simple(f"{path}/band", **band, color=rgb(colour), opacity=0.4, **_FLAT),
            self._scene.add_icosphere(
                f"{path}/knob", 0.8 * _KNOB_M, rgb(colour), position=(radius_m, 0, 0.004)
            ),
        ):
            grip.on_drag(partial(self._drag, thing, True))

    def _lines(self, path: str, segments: Array, colour: str, width_px: float) -> None:
        self._scene.add_line_segments(
            path, segments, rgb(colour), thickness=width_px, thickness_units="screen"
        )

    def _select(self, chosen: Thing) -> None:
        for thing, ring in self._rings.items():
            ring.visible = thing == chosen

    def _place(self, thing: Thing, pose: Pose2D) -> None:
        if self._poses.get(thing) != pose and (frame := self._frames.get(thing)):
            self._poses[thing] = pose
            frame.position, frame.wxyz = (
                raised(pose[:2], 0),
                (math.cos(pose.yaw / 2), 0, 0, math.sin(pose.yaw / 2)),
            )

    async def _drag(self, thing: Thing, turns: bool, event: Any) -> None:
        """It is a coroutine, since viser would hand a function's events to several threads at once."""
        game = self._game
        if event.phase == "start":
            self._held, self._grip = thing, (np.array(event.start_position), self._poses[thing])
            self._select(thing)
            if thing.kind != "goal":
                game.ask(game.hold)
        if thing != self._held:
            return
        (grip, pose), eye = self._grip, event.client.camera.position
        ray = event.end_position - eye
        if ray[2] * (grip[2] - eye[2]) > 0:  # The pointer is not beyond the horizon.
            before, now = grip[:2] - pose[:2], (eye + ray * (grip[2] - eye[2]) / ray[2])[:2] - pose[:2]
            if turns:
                pose = pose._replace(yaw=float(wrap(pose.yaw + np.angle(complex(*now) / complex(*before)))))
            else:
                half_m = np.divide(game.world.scene.table.size, 2)
                pose = Pose2D.of([*(pose[:2] + now - before).clip(-half_m, half_m), pose.yaw])
            self._place(thing, pose)
        if event.phase == "end":
            game.ask(partial(self._let_go, thing, self._poses.get(thing, pose), self._grip))

    def _let_go(self, thing: Thing, pose: Pose2D, grip: object) -> None:
        self._game.put(thing, pose)
        if grip is self._grip:  # Or else the hand has already taken hold again.
            self._held = None
