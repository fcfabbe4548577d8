"""A run seen from above, as an animated GIF."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Polygon
from PIL import Image

from push_arm.arm import Position
from push_controller import Aim
from push_core import Pose2D, Push, Scene
from push_core.pose import Array, from_frame

_WIDTH_PX, _HEIGHT_PX, _HEADER_PX, _DPI = 720, 500, 50, 100
_FRAME_MS, _LAST_FRAME_MS, _MAX_FRAMES = 50, 2500, 400
_GRID_M = 0.05
_INK, _PAPER, _TABLE, _GRID = "#22303c", "#ffffff", "#f4f1ea", "#e2ddd0"
_OBJECT, _OBJECT_EDGE, _GOAL, _TIP, _OBSTACLE = "#f6b545", "#a8690a", "#1b9e6b", "#2563d9", "#77808a"
_ROUTE = "#9256d9"


@dataclass(frozen=True)
class DrawnPush:
    """The `number`th push of a goal, where the model expects it to leave the object, and the (N, 3) route."""

    number: int
    push: Push
    predicted: Pose2D
    route: Array = field(default_factory=lambda: np.zeros((0, 3)))


@dataclass(frozen=True)
class Moment:
    time_s: float
    pose: Pose2D
    tip: Position
    drawn: DrawnPush | None = None


def save_animation(path: Path, scene: Scene, aim: Aim, moments: Sequence[Moment]) -> None:
    """Write a loop from the tip's first motion on, at true speed unless that would take over 20 seconds."""
    first_move = int(np.diff([moment.tip for moment in [*moments, moments[-1]]], axis=0).any(axis=1).argmax())
    moments = moments[first_move:]
    times_s = np.array([moment.time_s for moment in moments]) - moments[0].time_s
    speed = max(math.ceil(times_s[-1] * 1000 / _FRAME_MS / _MAX_FRAMES), 1)
    count = math.ceil(times_s[-1] * 1000 / _FRAME_MS / speed) + 1
    shown = np.searchsorted(times_s, np.arange(count) * speed * _FRAME_MS / 1000 + 1e-9) - 1
    stage = _Stage(scene, aim, moments, speed)
    frames = [stage.draw(index) for index in shown]
    samples = [np.asarray(frames[index]) for index in (0, count // 3, count // 2, -1)]
    palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations_ms = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    first.save(path, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0, optimize=True)


class _Stage:
    """The figure. What never moves is drawn once."""

    def __init__(self, scene: Scene, aim: Aim, moments: Sequence[Moment], speed: int) -> None:
        self._scene, self._aim, self._moments = scene, aim, moments
        self._pace = f"{speed} times true speed" if speed > 1 else "true speed"
        self._track = np.array([moment.pose[:2] for moment in moments])
        self._figure = figure = Figure((_WIDTH_PX / _DPI, _HEIGHT_PX / _DPI), _DPI, facecolor=_PAPER)
        self._canvas = FigureCanvasAgg(figure)
        self._axes = axes = figure.add_axes((0, 0, 1, 1 - _HEADER_PX / _HEIGHT_PX))
        self._frame_the_run()
        self._draw_fixtures()
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)

        outline = scene.object.footprint.outline
        self._body = Polygon(outline, fc=_OBJECT, ec=_OBJECT_EDGE, lw=1.5)
        self._predicted = Polygon(outline, fill=False, ec=_TIP, lw=1.1, ls=":")
        goal = Polygon(from_frame(aim.target, outline), fill=False, ec=_GOAL, lw=2, ls=(0, (4, 2.5)))
        self._arrow = FancyArrowPatch((0, 0), (0, 0), arrowstyle="-|>", mutation_scale=14, color=_TIP, lw=1.6)
        self._tip = Circle((0, 0), scene.pusher.radius, fc=_TIP, ec=_PAPER, lw=1.2)
        (self._trail,) = axes.plot([], [], color=_OBJECT_EDGE, lw=1.2, alpha=0.5)
        (self._route,) = axes.plot([], [], color=_ROUTE, lw=1.6)
        (self._heading,) = axes.plot([], [], color=_OBJECT_EDGE, lw=2, marker="o", markevery=[0], ms=5)
        for patch in (self._body, self._predicted, goal, self._arrow, self._tip):
            axes.add_patch(patch)
        middle = 1 - _HEADER_PX / _HEIGHT_PX / 2
        self._title = figure.text(0.025, middle, "", size=14, weight="bold", color=_INK, va="center")
        self._errors = figure.text(
            0.975, middle, "", size=12, family="monospace", color=_INK, ha="right", va="center"
        )
        self._moving = [
            self._body,
            self._route,
            self._trail,
            self._heading,
            self._predicted,
            goal,
            self._arrow,
            self._tip,
        ]

    def draw(self, index: int) -> Image.Image:
        moment, scene = self._moments[index], self._scene
        outline, drawn = scene.object.footprint.outline, moment.drawn
        self._body.set_xy(from_frame(moment.pose, outline))
        self._heading.set_data(self._heading_of(moment.pose).T)
        self._trail.set_data(self._track[: index + 1].T)
        lifted = float(np.clip((moment.tip[2] - scene.tip_height_m) / scene.object.height, 0, 1))
        self._tip.set(center=moment.tip[:2], radius=scene.pusher.radius * (1 + 0.3 * lifted))
        self._tip.set_alpha(1 - 0.65 * lifted)
        last = moment is self._moments[-1]
        for artist in (self._arrow, self._predicted, self._route):
            artist.set_visible(drawn is not None and not last)
        if drawn:
            self._route.set_data(drawn.route[:, :2].T)
            self._arrow.set_positions(drawn.push.start, drawn.push.end)
            self._predicted.set_xy(from_frame(drawn.predicted, outline))
        number = drawn.number if drawn else 0
        doing = f"Pushes: {number}" if last else f"Push {number}" if drawn else "Looking"
        self._title.set_text(f"{doing}    {moment.time_s - self._moments[0].time_s:.1f} s")
        distance_m, angle_rad = self._aim.errors(moment.pose)
        self._errors.set_text(f"true error {distance_m * 1000:5.1f} mm {math.degrees(angle_rad):5.1f}°")
        self._canvas.restore_region(self._background)
        for each in (*self._moving, self._title, self._errors):
            self._figure.draw_artist(each)
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")

    def _heading_of(self, pose: Pose2D) -> Array:
        return from_frame(pose, [(0.0, 0.0), (self._scene.object.footprint.sides_m[1] / 3, 0.0)])

    def _frame_the_run(self) -> None:
        """Show where the object goes and the obstacles, with room for the tip, and with square pixels."""
        points = np.vstack([self._track, self._aim.target[:2], *(o.pose[:2] for o in self._scene.obstacles)])
        margin_m = self._scene.object.footprint.outer_radius_m + 4 * self._scene.pusher.radius
        pixels = np.array([_WIDTH_PX, _HEIGHT_PX - _HEADER_PX])
        half_m = pixels * ((np.ptp(points, axis=0) / 2 + margin_m) / pixels).max()
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        xlim, ylim = zip(centre - half_m, centre + half_m, strict=True)
        self._axes.set(xlim=xlim, ylim=ylim, autoscale_on=False)
        self._axes.set_axis_off()

    def _draw_fixtures(self) -> None:
        axes, scene = self._axes, self._scene
        x, y = np.array(scene.table.size) / 2
        top = axes.add_patch(Polygon(scene.table.footprint.outline, fc=_TABLE, ec=_OBSTACLE, zorder=0))
        for draw_lines, along, across in ((axes.vlines, x, y), (axes.hlines, y, x)):
            steps = np.arange(-(along // _GRID_M), along // _GRID_M + 1)
            draw_lines(steps * _GRID_M, -across, across, colors=_GRID, lw=0.8, zorder=0.5, clip_path=top)
        for obstacle in scene.obstacles:
            axes.add_patch(Polygon(from_frame(obstacle.pose, obstacle.footprint.outline), fc=_OBSTACLE))
        goal = from_frame(self._aim.target, scene.object.footprint.outline)
        axes.add_patch(Polygon(goal, fc=_GOAL, alpha=0.13))
        axes.plot(*self._heading_of(self._aim.target).T, color=_GOAL, lw=2, marker="o", markevery=[0], ms=5)
        for label, colour, style in (("goal", _GOAL, "--"), ("push", _TIP, "-"), ("predicted", _TIP, ":")):
            axes.plot([], [], color=colour, ls=style, lw=1.8, label=label)
        if scene.obstacles:
            axes.plot([], [], color=_ROUTE, lw=1.8, label="route")
        axes.plot([], [], color=_GRID, lw=1.8, label=f"{_GRID_M * 100:g} cm grid, {self._pace}")
        axes.legend(loc="lower right", ncols=5, fontsize=9, labelcolor=_INK, edgecolor=_GRID, framealpha=1)
