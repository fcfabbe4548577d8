"""The `push` command."""

import sys
from importlib.metadata import entry_points

import typer

from push_core import InputError, PushError
from push_tools.calibration.command import calibrate
from push_tools.check.command import check
from push_tools.commands import analyze, arm, demo, detect, rehearse, run, send, up
from push_tools.commands.models import collect, evaluate, train, tune
from push_tools.output import notes, reserve_stdout
from push_tools.trials.command import trials

# With unknown options passed on as arguments, negative coordinates need no `--`.
_COORDINATES = {"ignore_unknown_options": True}

app = typer.Typer(
    help="Push objects across a table to exact poses.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings=_COORDINATES)(run.run)
app.command()(up.up)
app.command(context_settings=_COORDINATES)(send.send)
app.command()(calibrate)
app.command()(check)
app.command()(arm.confirm)
app.command()(arm.home)
app.command()(arm.recover)
app.command()(rehearse.rehearse)
app.command()(demo.demo)
app.command()(detect.detect)
app.command()(collect.collect)
app.command()(train.train)
app.command()(tune.tune)
app.command()(evaluate.evaluate)
app.command()(trials)
app.command()(analyze.analyze)
for added in entry_points(group="push_tools.commands"):
    app.command(added.name)(added.load())


def main() -> None:
    reserve_stdout()
    try:
        app()
    except (InputError, PushError, OSError) as error:
        notes.print(f"push: {error}", style="red")
        sys.exit(1)
