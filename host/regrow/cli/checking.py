"""The commands that check a model."""

import contextlib
from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from .options import BoardName, DataFile, Decimal, Encoding, Json, ModelFile, Port, Target
from .output import note, show
from .progress import paced
from .reaching import Baud, real_port


def demo(
    board: Annotated[str, Option(help="One of the virtual boards.")] = "virtual-m4",
    sheet: Annotated[
        int | None, Option(min=0, max=13, help="The sheet to hold out. By default, a typical one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train, verify, boot an emulated board, teach it, retrain there, and cut its power."""
    from ..boards import find_board
    from ..demo import TYPICAL_SHEET, run_demo

    got = run_demo(find_board(board), TYPICAL_SHEET if sheet is None else sheet, note)
    lines = [
        f"Accuracy on {got.tested} other digits by the same hand, on the emulated {got.board}",
        f"  from the factory    {got.accuracy_before:6.1%}",
        f"  after retraining    {got.accuracy_after:6.1%}",
        f"  after a power cut   {got.accuracy_after_reboot:6.1%}",
        f"Disagreements with scikit-learn: {got.disagreements} in {got.rows_compared:,} rows",
        f"Firmware: {got.flash:,} bytes of flash, {got.ram:,} of RAM, no heap",
        f"Instructions: {got.instructions_before:,.0f} per prediction from the factory, "
        f"{got.instructions_after or got.instructions_before:,.0f} after, {got.retrain_instructions:,} to retrain",
    ]
    show(asdict(got), "\n".join(lines), as_json)
    raise Exit(bool(got.disagreements))


def verify(
    model: ModelFile,
    data: DataFile,
    board: BoardName = None,
    port: Port = None,
    baud: Baud = 115_200,
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Compare the C with the model's own library, row by row. Exits with 1 if they differ."""
    from .. import verification
    from ..boards import DEFAULT_BOARD, find_board
    from ..device import connect
    from ..emulation import simulate
    from ..model import load
    from ..model_rows import read_inputs, read_log
    from ..session import Session
    from ..table import TableFile

    loaded = load(model)
    file, interface, log = TableFile(data, decimal, encoding), loaded.graph.interface, None
    if table := read_log(file, interface):
        log = table.log(target, note)
        count = f"{len(table.starts(log[1])):,} windows, a sample at a time,"
    else:
        rows = read_inputs(file, interface, target)
        count = f"{len(rows):,} rows"
    port = real_port(find_board(board or DEFAULT_BOARD), port)
    place = port or (f"the emulated {board}" if board else "this machine")
    note(f"Replaying {count} on {place}")
    with contextlib.ExitStack() as stack:
        session: Session
        if port or board:
            device = connect(port or stack.enter_context(simulate(loaded, board or "")), loaded, baud)
            device.on_progress, session = paced(), stack.enter_context(device)
        else:
            session = loaded.compile()
        if loaded.graph.learner and session.state().learned:
            note("The board has learned, so it is compared with scikit-learn running its learned trees")
            loaded = session.pull()
        verdict = verification.verify_log(loaded, session, *log) if log else verification.verify(loaded, session, rows)
    text = f"{verdict.disagreements:,} disagreements in {verdict.rows:,} {'windows' if log else 'rows'} on {place}; "
    text += f"outputs differ by {verdict.largest_error:.1e} at most"
    if verdict.labels_changed:
        text += f", which changes {verdict.labels_changed:,} labels"
    first = [f"The first layer that differs is {verdict.first_layer}."] * bool(verdict.first_layer)
    if verdict.disagreements and loaded.graph.loss:
        first.append("In int8, values beyond those of the calibration rows are clipped. Calibrate on rows like these.")
    show(asdict(verdict), "\n".join([text, *verdict.examples, *first]), as_json)
    raise Exit(bool(verdict.disagreements))
