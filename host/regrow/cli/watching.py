"""The commands that watch a board live, and record its data."""

import contextlib
from math import inf
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from regrow_codegen.errors import RegrowError

from .options import BoardName, Decimal, Encoding, Flash, Json, Port, Target
from .output import hushed, note, show
from .reaching import Baud, port_of

Seconds = Annotated[float | None, Option(min=0.01, help="Stop after that long.")]
Count = Annotated[int | None, Option(min=1, help="Stop after that many rows.")]


def monitor(
    model: Annotated[Path | None, Argument(metavar="[MODEL]", help="A .regrow file. A real board needs none.")] = None,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="A CSV file to replay, in place of the board's own inputs.")
    ] = None,
    board: BoardName = None,
    port: Port = None,
    baud: Baud = 115_200,
    flash: Flash = None,
    log: Annotated[Path | None, Option(help="A CSV file to add every row and prediction to.")] = None,
    rate: Annotated[float, Option(min=0.01, help="Rows a second, of the replay.")] = 10,
    seconds: Seconds = None,
    count: Count = None,
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Show a board's inputs and predictions live. Keys label the current sample, retrain and reset."""
    from ..boards import DEFAULT_BOARD, find_board
    from ..model import load
    from ..model_rows import read_inputs
    from ..monitor.running import Monitor, Settings
    from ..monitor.sheet import Sheet
    from ..monitor.watcher import Watcher
    from ..ports import find_port
    from ..table import TableFile

    found, loaded, sheet = (
        find_board(board or DEFAULT_BOARD),
        load(model) if model else None,
        Sheet(log) if log else None,
    )
    rows = read_inputs(TableFile(data, decimal, encoding), loaded.graph.interface, target) if data and loaded else None
    emulated = found if loaded and not port and found.emulator else None
    with contextlib.ExitStack() as stack:
        if emulated and model and loaded:
            port = stack.enter_context(port_of(model, loaded, board, None, flash, program=True))
            if rows is None:
                note("An emulated board has no sensors. Give a DATA file to replay.")
        fixed = port if port != "auto" else None
        watcher = Watcher(lambda: fixed or find_port(found if found.usb else None), baud, loaded)
        stack.callback(watcher.close)
        stack.enter_context(hushed())
        Monitor(watcher, Settings(emulated, rows, rate, sheet, seconds or inf, count or inf, as_json)).run()


def record(
    output: Annotated[Path, Option("--output", "-o", help="The CSV file to write, or to add to.")],
    label: Annotated[list[str], Option(help="The label of the rows. Give several, and keys switch among them.")],
    port: Annotated[str, Option(help="The serial port, or a pyserial URL. By default, the one board on USB.")] = "auto",
    baud: Baud = 115_200,
    columns: Annotated[str | None, Option(help="The inputs' names, with commas, if the board gives none.")] = None,
    target: Annotated[str | None, Option(help="The name of the labels' column.")] = None,
    seconds: Seconds = None,
    count: Count = None,
    as_json: Json = False,
) -> None:
    """Capture labelled rows from a sketch that reports its inputs, or that only prints numbers."""
    from ..monitor import recording
    from ..monitor.sheet import Sheet
    from ..monitor.watcher import Watcher
    from ..ports import find_port

    names = [name.strip() for name in columns.split(",")] if columns else []
    if not all(text.strip() for text in (*label, *names)):
        raise RegrowError("A label or a column's name is empty. Give each some text.")
    sheet, wanted = Sheet(output), recording.Recording(label, names, target, seconds or inf, count or inf)
    with (
        hushed(),
        contextlib.closing(Watcher(lambda: find_port() if port == "auto" else port, baud, greet=False)) as watcher,
    ):
        counts = recording.record(watcher, sheet, wanted, note)
    left_out = f" Lost, or not a whole row: {watcher.missed:,}." if watcher.missed else ""
    result = {"file": str(output), "rows": sheet.rows, "labels": counts, "skipped": watcher.missed}
    show(result, f"Added {sheet.rows:,} rows to {output}.{left_out}", as_json)
