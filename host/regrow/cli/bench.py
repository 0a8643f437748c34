"""The command that measures a model on a board."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from .options import BoardName, Decimal, Encoding, Json, ModelFile, Port, Target
from .output import note, show
from .reaching import Baud, real_port

TITLES = {"ram": "RAM", "macs": "MACs"}


def bench(
    model: ModelFile,
    data: Annotated[
        Path | None, Argument(help="Rows to predict. With their labels, a retraining is counted too.")
    ] = None,
    board: BoardName = None,
    port: Port = None,
    baud: Baud = 115_200,
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Measure instructions, cycles or time, and flash, RAM and stack, per layer."""
    from .. import benchmark
    from ..boards import DEFAULT_BOARD, find_board
    from ..measuring.meter import UNITS
    from ..model import load
    from ..model_rows import Rows, read_inputs
    from ..table import TableFile

    loaded, found = load(model), find_board(board or DEFAULT_BOARD)
    port = real_port(found, port)
    rows = lesson = None
    if data and data.suffix.lower() == ".npy":
        rows = read_inputs(TableFile(data), loaded.graph.interface, target)
    elif data:
        table = Rows(TableFile(data, decimal, encoding), loaded.graph.interface)
        rows = table.inputs(target)
        if loaded.graph.learner and not port and table.has_labels(target):
            X, y = table.lesson(target, note)
            spread = slice(None, None, -(-len(X) // loaded.graph.learner.shape.capacity))
            lesson = loaded.compile().lesson(X[spread], None if y is None else y[spread])
    place = port or f"the emulated {found.name}"
    note(f"Measuring on {place}")
    report = asdict(benchmark.bench(loaded, found, rows, lesson, port, baud))
    units = [unit for unit in UNITS if report[unit] is not None]
    parts = [*report["layers"], {**report, "name": "predict"}]
    parts += [{**report[name], "name": name} for name in ("retrain", "learned") if report[name]]
    width = max(len(part["name"]) for part in parts) + 2
    macs = {"macs": 12} if any(layer["macs"] for layer in report["layers"]) else {}
    columns = {**dict.fromkeys(units, 15), **macs, "flash": 11, "ram": 10, "stack": 8}
    lines = ["layer".ljust(width) + "".join(TITLES.get(key, key).rjust(size) for key, size in columns.items())]
    for part in parts:
        cells = (_cell(part.get(key), key).rjust(size) for key, size in columns.items())
        lines.append((part["name"].ljust(width) + "".join(cells)).rstrip())
    lines.append(
        f"Means of {report['rows']} {'rows' if data else 'made-up rows'} on {place}; the worst took "
        f"{_cell(report['worst_' + units[0]], units[0])} {units[0]}. {'Cycles are modelled. ' * (len(units) > 1)}"
        "A layer's flash is its constants."
    )
    show(report, "\n".join(lines), as_json)


def _cell(value: float | None, key: str) -> str:
    return "" if value is None else f"{value:,.{int(key == 'microseconds')}f}"
