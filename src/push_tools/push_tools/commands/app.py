"""The table of commands. Only the one that is asked for is imported, since that takes a second or more."""

import pkgutil
import re
from importlib import import_module
from importlib.metadata import entry_points
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from push_tools import __version__

_OUR_COMMANDS = {
    "commands.run:run": "Push or arrange objects in PyBullet, without ROS.",
    "play.command:play": "Drag goals and obstacles round the simulated table, in a browser.",
    "commands.demo:demo": "Push to a pose in a private simulated graph, and draw it.",
    "commands.up:up": "Run the simulated ROS graph.",
    "commands.send:send": "Send a pose, a path or goals to a running graph.",
    "commands.rehearse:rehearse": "Open a shell with a simulated robot for the real driver.",
    "calibration.command:calibrate": "Measure where the robot and the camera stand.",
    "check.command:check": "Check that a cell is ready for a goal.",
    "commands.arm:confirm": "Allow the push that is waiting.",
    "commands.arm:home": "Park the arm.",
    "commands.arm:recover": "Clear the arm's fault.",
    "trials.command:trials": "Run and record a series of goals on a running graph.",
    "commands.analyze:analyze": "Write a report and tables from recordings.",
    "outline.command:outline": "Take an object's outline from its mesh.",
    "commands.detect:detect": "Measure the table and the objects in a depth frame.",
    "commands.demonstrate:demonstrate": "Record an expert's episodes as a LeRobot data set.",
    "commands.models.collect:collect": "Make training data in PyBullet.",
    "commands.models.train:train": "Train a model.",
    "commands.models.evaluate:evaluate": "Score a model on recorded pushes.",
    "commands.models.tune:tune": "Adapt a model to recorded pushes of one object.",
}
COMMANDS = {
    path.partition(":")[2]: (f"push_tools.{path}", about) for path, about in _OUR_COMMANDS.items()
} | {
    added.name: (added.value, import_module(added.module.rpartition(".")[0]).__doc__)
    for added in entry_points(group="push_tools.commands")
}
"""Each command's function and summary. One that another package adds has its folder's docstring."""
_PLAIN: dict[str, Any] = {"rich_markup_mode": None, "pretty_exceptions_enable": False}


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A leading space keeps a negative number, such as `-5cm`, from being taken for an option."""
        ours = args.index("--") if "--" in args else len(args)
        spaced = [re.sub(r"^(?=-[.,]?\d)", " ", word) for word in args[:ours]]
        return super().parse_args(ctx, spaced + args[ours:])


def load_command(name: str) -> Any:
    single = typer.Typer(add_completion=False, **_PLAIN)
    single.command(name, cls=_Command)(pkgutil.resolve_name(COMMANDS[name][0]))
    return typer.main.get_command(single)


class _LazyGroup(TyperGroup):
    """Lists each command by its summary, and loads the one that is run or completed."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(load_command(args[0]))
        return super().resolve_command(ctx, args)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"push {__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    **_PLAIN,
)


@app.callback()
def push(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Push objects across a table to exact poses."""
