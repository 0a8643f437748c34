"""The `regrow` command. Each command imports what it needs when it runs, so that --help is quick."""

import importlib
import io
import pkgutil
import sys

import typer

from regrow_codegen.errors import RegrowError

from .output import note

app = typer.Typer(
    help="Train in Python, run as static C on a microcontroller, and retrain there with no heap.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for found in pkgutil.iter_modules(__path__):
    for command in getattr(importlib.import_module(f".{found.name}", __name__), "COMMANDS", ()):
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal cannot show
    try:
        app(prog_name="regrow")
    except RegrowError as error:
        note(f"regrow: {error}")
        sys.exit(2)
