"""The controls beside the table, and what the planner has to say."""

import re
from collections.abc import Mapping
from functools import partial

import viser
from jinja2 import Environment, PackageLoader, StrictUndefined

from push_controller import Event
from push_controller.execution.results import errors_text
from push_tools.play import colours
from push_tools.play.game import Game
from push_tools.play.levels import Level

_PRESETS = ("default", "paper-improved", "paper-basic")
_PAGES = Environment(loader=PackageLoader("push_tools.play", ""), autoescape=True, undefined=StrictUndefined)


class Panel:
    """The game begins with the first of the `levels`."""

    def __init__(self, gui: viser.GuiApi, game: Game, levels: Mapping[str, Level]) -> None:
        self._game = game
        gui.configure_theme(show_logo=False, show_share_button=False, dark_mode=True)
        gui.set_panel_label("planar-push")
        gui.main_panel.dock_right()
        self._status = gui.add_html("")
        level = gui.add_dropdown("Scene", [*levels])
        preset = gui.add_dropdown("Preset", [*dict.fromkeys([game.preset, *_PRESETS])])
        speed = gui.add_slider("Speed", 0.1, 3.0, 0.1, game.speed)
        buttons = gui.add_button_group("Table", ["New goal", "Obstacle", "Reset"])
        self._plan = gui.add_html("")
        gui.add_html(_html("help"))

        def reset() -> None:
            game.load(levels[level.value])

        orders = {"New goal": game.draw_goals, "Obstacle": game.add_obstacle, "Reset": reset}
        level.on_update(lambda _: game.ask(reset))
        preset.on_update(lambda _: game.ask(partial(game.set_preset, preset.value)))
        speed.on_update(lambda _: setattr(game, "speed", speed.value))
        buttons.on_click(lambda _: game.ask(orders[buttons.value]))
        self._event: Event | None = None
        self._remark = ""

    def show(self) -> None:
        game = self._game
        if game.event is self._event and game.remark == self._remark:
            return
        self._event, self._remark = game.event, game.remark
        self._status.content = _html("status", *self._state(), game.remark)
        if plan := game.plan:
            total = sum(map(abs, plan.costs.values())) or 1.0
            shares = {_in_words(name): abs(cost) / total for name, cost in plan.costs.items()}
            std_x, std_y, std_yaw = plan.predicted_std
            spread = errors_text(max(std_x, std_y), std_yaw)
            self._plan.content = _html("plan", len(plan.sampled), spread, shares, colours)

    def _state(self) -> tuple[str, str, str]:
        """A colour, a headline and a detail."""
        game, event = self._game, self._game.event
        if event is None:
            return colours.QUIET, "Waiting", "The tip goes on when you let go."
        pushes = f"{event.pushes} push{'' if event.pushes == 1 else 'es'}"
        if event.error_code:
            return colours.FAULT, event.error_code.name, event.error_msg
        if event.reached and event.objects:
            return colours.GOAL, f"Arranged in {pushes}", f"All are in place, after {event.seconds:.1f} s"
        errors = errors_text(*game.errors())
        if event.reached:
            return colours.GOAL, f"Reached in {pushes}", f"{errors} off, in {event.seconds:.1f} s"
        doing = f"Push {event.pushes + 1}" if game.plan else "Planning"
        return colours.TIP, f"{doing}: {event.moving}" if event.moving else doing, f"{errors} to go"


def _html(macro: str, *arguments: object) -> str:
    return str(getattr(_PAGES.get_template("panel.html").module, macro)(*arguments))


def _in_words(name: str) -> str:
    """`TipTime` as `Tip time`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).capitalize()
