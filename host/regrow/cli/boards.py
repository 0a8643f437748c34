"""The commands that work with a board, real or emulated."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from .models import refuse_overwriting
from .options import BoardName, DataFile, Decimal, Encoding, Flash, Json, ModelFile, Output, Port, Target
from .output import note, show
from .reaching import Baud, reached


def boards(as_json: Json = False) -> None:
    """List the boards, and say for each whether it was emulated, only compiled or not built."""
    from ..boards import all_boards

    found = all_boards().values()
    row = "{:<15}{:<22}{:>10}{:>9}{:>9}  {}".format
    lines = [row("board", "", "flash", "RAM", "storage", "tried")]
    lines += [row(b.name, b.title, f"{b.flash:,}", f"{b.ram:,}", f"{b.storage.size:,}", b.status) for b in found]
    show({"boards": [asdict(board) | {"tried": board.status} for board in found]}, "\n".join(lines), as_json)


def teach(
    model: ModelFile,
    data: DataFile,
    board: BoardName = None,
    port: Port = None,
    baud: Baud = 115_200,
    flash: Flash = None,
    target: Target = None,
    retrain: Annotated[bool, Option(help="Retrain on the board after the rows are sent.")] = True,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Send labelled rows to a board, retrain there, and save."""
    from ..model import load
    from ..model_rows import Rows
    from ..table import TableFile

    loaded = load(model)
    X, y = Rows(TableFile(data, decimal, encoding), loaded.graph.interface).lesson(target, note)
    with reached(model, loaded, board, port, baud, flash, program=True) as device:
        note(f"Sending {len(X):,} rows")
        device.add_samples(X, y)
        learned = False
        if retrain:
            note("Retraining on the board")
            learned = device.retrain()
        held = device.state().samples
    outcome = (
        "It retrained."
        if learned
        else "The samples are too few or too noisy to help, so its model stays."
        if retrain
        else ""
    )
    show(
        {"taught": len(X), "samples": held, "retrained": learned},
        f"Taught {len(X):,} rows; the board holds {held:,}. {outcome}".strip(),
        as_json,
    )


def pull(
    model: ModelFile,
    output: Output,
    board: BoardName = None,
    port: Port = None,
    baud: Baud = 115_200,
    flash: Flash = None,
    sklearn: Annotated[Path | None, Option(help="Also write the scikit-learn estimator, as a skops file.")] = None,
    as_json: Json = False,
) -> None:
    """Fetch what a board learned, with its samples. MODEL is the one that it was flashed with."""
    from ..files import write_files
    from ..model import load

    for path in filter(None, (output, sklearn)):
        refuse_overwriting(path, model)
    with reached(model, load(model), board, port, baud, flash, program=False) as device:
        pulled, state = device.pull(), device.state()
    pulled.save(output)
    if sklearn:
        write_files({sklearn: pulled.source.data})
    what = "learned model" if state.learned else "factory model, as it has learned nothing,"
    show(
        {"model": str(output), "samples": state.samples, "learned": state.learned},
        f"Wrote the board's {what} and {state.samples:,} samples to {output}",
        as_json,
    )


def push(
    model: ModelFile,
    board: BoardName = None,
    port: Port = None,
    baud: Baud = 115_200,
    flash: Flash = None,
    as_json: Json = False,
) -> None:
    """Put MODEL's trees or weights in service on a board, without flashing it."""
    from ..model import load

    loaded = load(model)
    with reached(model, loaded, board, port, baud, flash, program=False, check=False) as device:
        device.push(loaded)
        if device.shape.grid:
            note(f"The board reads inputs in {8 * device.shape.code_bytes} bits, so thresholds lie on its steps.")
    show({"pushed": str(model)}, f"The board now predicts with {model}", as_json)


def reset(
    model: ModelFile,
    board: BoardName = None,
    port: Port = None,
    baud: Baud = 115_200,
    flash: Flash = None,
    as_json: Json = False,
) -> None:
    """Take a board back to its factory model, and wipe its samples."""
    from ..model import load

    with reached(model, load(model), board, port, baud, flash, program=False, check=False) as device:
        device.reset()
    show({"samples": 0}, "The board is back at its factory model, with its storage wiped.", as_json)
