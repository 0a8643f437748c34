"""The `regrow` command. Each command imports what it needs when it runs, so that --help is quick."""

import io
import sys

import typer

from regrow_codegen.errors import RegrowError

from . import (
    bench,
    boards,
    checking,
    emitting,
    flashing,
    govern,
    models,
    reporting,
    segment,
    training,
    upscale,
    watching,
)
from .output import note, signs_of_life

app = typer.Typer(
    help="Train in Python, run as static C on a microcontroller, and retrain there with no heap.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(checking.demo, training.train, models.convert, models.predict, emitting.emit),
    *(checking.verify, bench.bench, reporting.report),
    *(boards.boards, flashing.build, flashing.flash, watching.monitor, watching.record),
    *(boards.teach, boards.pull, boards.push, boards.reset),
    *(upscale.upscale, upscale.upscale_train, upscale.upscale_eval),
):
    app.command()(command)
app.add_typer(segment.segment)
app.add_typer(govern.govern)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal cannot show
    try:
        with signs_of_life():
            app(prog_name="regrow")
    except RegrowError as error:
        note(f"regrow: {error}")
        sys.exit(2)
    except MemoryError:
        note("regrow: This machine ran out of memory. Use a smaller input, or a machine with more.")
        sys.exit(2)
