"""The entry point. Exit status: 0 done, 1 something failed, 2 bad input, 130 interrupted."""

import sys

import typer

from shiftlab.cli import reports, sweeps, tools
from shiftlab.cli.terminal import say
from shiftlab.errors import InputError
from shiftlab.sweep.signals import stop_as_on_interrupt

app = typer.Typer(
    help="Train agents from pixels in one look of a task, and measure what survives in others.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (sweeps.run, sweeps.plan, sweeps.status):
    app.command()(command)
app.command("eval")(sweeps.evaluate)
app.command()(sweeps.adapt)
for other in (reports.report, reports.inspect, tools.preview, tools.spectrum, tools.data, tools.export, tools.doctor):
    app.command()(other)


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # not every terminal has ± and †
    stop_as_on_interrupt()
    try:
        app(prog_name="shiftlab")
    except (InputError, OSError) as error:
        say(f"Error: {error}", stderr=True)
        wrong_path = PermissionError | FileNotFoundError | NotADirectoryError | IsADirectoryError | FileExistsError
        raise SystemExit(2 if isinstance(error, InputError | wrong_path) else 1) from None
