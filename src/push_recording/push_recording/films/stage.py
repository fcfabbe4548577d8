"""The moments of a film, drawn from above."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Polygon
from PIL import Image

from push_core.pose import from_frame
from push_recording.films import style
from push_recording.films.film import Film, Moment

SIZE_PX = (720, 500)
_HEADER_PX, _DPI = 50, 100
_HEADING: dict[str, Any] = {"lw": 2, "marker": "o", "markevery": [0], "ms": 5}


class Stage:
    """The figure, in `scale` times `SIZE_PX`. What never moves is drawn once."""

    def __init__(self, film: Film, speed: int, scale: int) -> None:
        self._film, self._scene = film, film.moments[-1].cue.scene
        self._footprints = {name: prism.footprint for name, prism in self._scene.prisms.items()}
        self._figure = figure = Figure(
            (SIZE_PX[0] / _DPI, SIZE_PX[1] / _DPI), _DPI * scale, facecolor=style.PAPER
        )
        self._canvas = FigureCanvasAgg(figure)
        self._axes = axes = figure.add_axes((0, 0, 1, 1 - _HEADER_PX / SIZE_PX[1]))
        self._frame_the_task()
        self._draw_table()
        self._goals = list(self._draw_goals())
        self._draw_key(speed)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)

        self._obstacles = PolyCollection([], fc=style.OBSTACLE)
        axes.add_collection(self._obstacles, autolim=False)
        self._bodies, self._headings, self._trails = {}, {}, {}
        for index, (name, footprint) in enumerate(self._footprints.items()):
            fill, edge = style.object_colours(index)
            self._bodies[name] = Polygon(footprint.outline, fc=fill, ec=edge, lw=1.5)
            (self._headings[name],) = axes.plot([], [], color=edge, **_HEADING)
            (self._trails[name],) = axes.plot([], [], color=edge, lw=1.2, alpha=0.5)
        unseen = (math.nan,) * 3
        self._tracks = {
            name: np.array([each.poses.get(name, unseen)[:2] for each in film.moments])
            for name in self._bodies
        }
        self._predicted = Polygon([(0, 0)], fill=False, ec=style.TIP, lw=1.1, ls=":")
        self._arrow = FancyArrowPatch(
            (0, 0), (0, 0), arrowstyle="-|>", mutation_scale=14, color=style.TIP, lw=1.6
        )
        self._tip = Circle((0, 0), fc=style.TIP, ec=style.PAPER, lw=1.2)
        for patch in (*self._bodies.values(), self._predicted, self._arrow, self._tip):
            axes.add_patch(patch)
        (self._route,) = axes.plot([], [], color=style.ROUTE, lw=1.6)
        middle = 1 - _HEADER_PX / SIZE_PX[1] / 2
        words: dict[str, Any] = {"color": style.INK, "va": "center"}
        self._title = figure.text(0.025, middle, "", size=14, weight="bold", **words)
        self._errors = figure.text(0.975, middle, "", size=12, family="monospace", ha="right", **words)

    def draw(self, index: int, time_s: float) -> Image.Image:
        """The film's `index`th moment, with `time_s` on its clock."""
        self._canvas.restore_region(self._background)
        moment = self._film.moments[index]
        for artist in (*self._things(moment, index), *self._plan(moment), *self._words(moment, time_s)):
            self._figure.draw_artist(artist)
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")

    def _things(self, moment: Moment, index: int) -> Iterator[Artist]:
        obstacles = moment.cue.scene.obstacles
        self._obstacles.set_verts([from_frame(each.pose, each.footprint.outline) for each in obstacles])
        yield self._obstacles
        for name, footprint in self._footprints.items():
            if pose := moment.poses.get(name):
                self._bodies[name].set_xy(from_frame(pose, footprint.outline))
                self._headings[name].set_data(
                    from_frame(pose, style.heading_of(footprint, self._film.goals.get(name))).T
                )
                yield from (self._bodies[name], self._headings[name])
        name = moment.cue.moving
        if moment.cue.push or len(self._trails) == 1:
            self._trails[name].set_data(self._tracks[name][: index + 1].T)
            yield self._trails[name]
        yield from self._goals

    def _plan(self, moment: Moment) -> Iterator[Artist]:
        cue, scene = moment.cue, self._scene
        if cue.push and cue.predicted:
            self._route.set_data(cue.route[:, :2].T)
            self._predicted.set_xy(from_frame(cue.predicted, cue.scene.prisms[cue.moving].footprint.outline))
            self._arrow.set_positions(cue.push.start, cue.push.end)
            yield from (self._route, self._predicted, self._arrow)
        if moment.tip:
            lifted = float(np.clip((moment.tip[2] - scene.tip_height_m) / scene.object.height, 0, 1))
            radius_m = scene.pusher.radius * (1 + 0.3 * lifted)
            self._tip.set(center=moment.tip[:2], radius=radius_m, alpha=1 - 0.65 * lifted)
            yield self._tip

    def _words(self, moment: Moment, time_s: float) -> Iterator[Artist]:
        cue, film = moment.cue, self._film
        doing = f"Pushes: {cue.number}" if moment is film.moments[-1] else f"Push {max(cue.number, 1)}"
        self._title.set_text(f"{doing}    {time_s:.1f} s")
        yield self._title
        if errors := film.errors(moment):
            kind = ("largest " if len(film.goals) > 1 else "") + ("true" if film.is_true else "seen")
            self._errors.set_text(f"{kind} error {errors[0] * 1000:5.1f} mm {math.degrees(errors[1]):5.1f}°")
            yield self._errors

    def _frame_the_task(self) -> None:
        """With square pixels."""
        bounds, pixels = self._film.bounds(), np.subtract(SIZE_PX, (0, _HEADER_PX))
        half_m = pixels * (np.ptp(bounds, axis=0) / 2 / pixels).max()
        xlim, ylim = zip(bounds.mean(axis=0) - half_m, bounds.mean(axis=0) + half_m, strict=True)
        self._axes.set(xlim=xlim, ylim=ylim, autoscale_on=False)
        self._axes.set_axis_off()

    def _draw_table(self) -> None:
        axes, table = self._axes, self._scene.table
        x, y = np.array(table.size) / 2
        top = axes.add_patch(Polygon(table.footprint.outline, fc=style.TABLE, ec=style.OBSTACLE, zorder=0))
        for draw_lines, along, across in ((axes.vlines, x, y), (axes.hlines, y, x)):
            places = np.arange(-(along // style.GRID_M), along // style.GRID_M + 1) * style.GRID_M
            draw_lines(places, -across, across, colors=style.GRID, lw=0.8, zorder=0.5, clip_path=top)
        axes.plot(*self._film.path[:, :2].T, color=style.GOAL, lw=1.6)

    def _draw_goals(self) -> Iterator[Artist]:
        """Also gives the outline of an only object's goal, which each frame draws over the object."""
        for index, (name, footprint) in enumerate(self._footprints.items()):
            if goal := self._film.goals.get(name):
                colour = style.goal_colour(index, len(self._footprints))
                corners = from_frame(goal.target, footprint.outline)
                self._axes.add_patch(Polygon(corners, fc=colour, alpha=0.13))
                heading = from_frame(goal.target, style.heading_of(footprint, goal))
                self._axes.plot(*heading.T, color=colour, **_HEADING)
                outline = self._axes.add_patch(
                    Polygon(corners, fill=False, ec=colour, lw=1.2, ls=(0, (4, 2.5)))
                )
                if len(self._footprints) == 1:
                    outline.set(linewidth=2, animated=True)
                    yield outline

    def _draw_key(self, speed: int) -> None:
        goal = style.GOAL if len(self._footprints) == 1 else style.INK
        pace = f"{speed} times true speed" if speed > 1 else "true speed"
        lines = [("goal", goal, "--"), ("push", style.TIP, "-"), ("predicted", style.TIP, ":")]
        if any(len(each.cue.route) for each in self._film.moments):
            lines.append(("route", style.ROUTE, "-"))
        for label, colour, dashes in [*lines, (f"{style.GRID_M * 100:g} cm grid, {pace}", style.GRID, "-")]:
            self._axes.plot([], [], color=colour, ls=dashes, lw=1.8, label=label)
        look = {"fontsize": 9, "labelcolor": style.INK, "edgecolor": style.GRID, "framealpha": 1}
        self._axes.legend(loc="lower right", ncols=5, **look)
