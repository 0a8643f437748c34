"""The command that measures a model on a board."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import Decimal, Encoding, Json, ModelFile, Target
from .output import note, show


def bench(
    model: ModelFile,
    data: Annotated[
        Path | None, Argument(help="Rows to predict. With their labels, a retraining is counted too.")
    ] = None,
    board: Annotated[str, Option(help="One of the virtual boards.")] = "virtual-m4",
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Count instructions, cycles, flash, RAM and stack on an emulated core, per layer."""
    from .. import benchmark
    from ..boards import find_board
    from ..dataset import Rows
    from ..model import load
    from ..table import TableFile

    loaded, found = load(model), find_board(board)
    rows = lesson = None
    if data:
        table = Rows(TableFile(data, decimal, encoding), loaded.graph.interface)
        rows = table.inputs(target)
        if loaded.graph.learner and table.has_labels(target):
            X, y = table.lesson(target, note)
            spread = slice(None, None, -(-len(X) // loaded.graph.learner.shape.capacity))
            lesson = loaded.compile().lesson(X[spread], None if y is None else y[spread])
    note(f"Counting on the emulated {board}")
    report = benchmark.bench(loaded, found, rows, lesson)
    row = "{:<10}{:>14}{:>14}{:>10}{:>10}{:>8}".format
    lines = [row("layer", "instructions", "cycles", "flash", "RAM", "stack")]
    for part in [*map(asdict, report.layers), {**asdict(report), "name": "predict"}]:
        lines.append(
            row(part["name"], *(f"{part[key]:,.0f}" for key in ("instructions", "cycles", "flash", "ram", "stack")))
        )
    for name, figures in (("retrain", report.retrain), ("learned", report.learned)):
        if figures:
            lines.append(
                row(name, f"{figures.instructions:,.0f}", f"{figures.cycles:,.0f}", "", "", f"{figures.stack:,}")
            )
    lines.append(
        f"Means of {report.rows} {'rows' if data else 'made-up rows'} on the emulated {board}; the worst took "
        f"{report.worst_instructions:,} instructions. Cycles are modelled. A layer's flash is its constants."
    )
    show(asdict(report), "\n".join(lines), as_json)


COMMANDS = (bench,)
