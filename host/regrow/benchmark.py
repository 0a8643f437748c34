"""What a model costs on a board: instructions, cycles or time, and flash, RAM and stack."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.layers.forest import Forest

from .boards import Board
from .device import connect
from .emulation import powered, simulate
from .firmware import build_firmware, require_fit
from .measuring.counting import Counter, usual_program
from .measuring.meter import UNITS, Lap, Meter
from .measuring.timing import Timer
from .model import Model
from .ports import BAUD

MOST_ROWS = 200
MOST_VALUES = 1 << 20  # in the made-up rows
LESSON_ALLOWANCE = 8  # adding a sample is that many times cheaper than measuring a prediction


@dataclass(frozen=True)
class Figures:
    """Means over the rows, unless they say worst, and None where the board cannot tell.

    Unicorn counts instructions, and emulation/cycles.py models their cycles. QEMU gives instructions, simavr
    cycles, and a real board time.
    """

    instructions: float | None
    cycles: float | None
    microseconds: float | None
    worst_instructions: int | None
    worst_cycles: int | None
    worst_microseconds: float | None
    stack: int | None


@dataclass(frozen=True)
class LayerFigures(Figures):
    name: str
    macs: int  # multiplications by a weight
    flash: int  # of constants
    ram: int


@dataclass(frozen=True)
class Report(Figures):
    board: str
    rows: int
    flash: int  # of a program that calls predict and the learning calls; on a real board, of the constants
    ram: int
    layers: tuple[LayerFigures, ...]
    retrain: Figures | None = None
    learned: Figures | None = None  # predicting after that retraining, if it was accepted
    taught: int = 0  # samples for that retraining


def bench(
    model: Model,
    board: Board | None,
    rows: np.ndarray | None = None,
    lesson: tuple[np.ndarray, np.ndarray] | None = None,
    port: str | None = None,
    baud: int = BAUD,
) -> Report:
    """On the emulated board, or on the real one at `port`, which is not taught: it keeps its user's samples.

    `lesson` is rows and their labels as the C takes them. Without `rows`, ones near the thresholds are made up.
    """
    graph = model.graph
    rows, lesson = _made_up_rows(graph) if rows is None else rows, lesson if graph.learner else None
    with contextlib.ExitStack() as stack:
        meter: Meter
        if port:
            meter = Timer(stack.enter_context(connect(port, model, baud)), None)
            return _report(model, meter, rows, None, port, model.program.flash, model.program.ram)
        if not board or not board.emulator:
            raise RegrowError(f"{board.name if board else 'The board'} has no emulator. Give its --port.")
        require_fit(board, graph, guess_code=board.emulator == "unicorn")
        if board.emulator == "unicorn":
            meter = Counter(board, graph)
        elif board.framework:
            meter = Timer(stack.enter_context(connect(stack.enter_context(simulate(model, board.name)), model)), board)
            return _report(model, meter, rows, lesson, board.name, model.program.flash, model.program.ram)
        else:
            # Pull and push make way for measuring the stack, so that whatever fits a board can be measured on it.
            firmware = build_firmware(board, graph, transfer=False, watch_stack=True)
            emulated = stack.enter_context(powered(board, firmware.flash))
            meter = Timer(stack.enter_context(connect(emulated, model)), board)
        image = usual_program(board, graph)
        return _report(model, meter, rows, lesson, board.name, len(image.flash), image.ram)


def _report(
    model: Model,
    meter: Meter,
    rows: np.ndarray,
    lesson: tuple[np.ndarray, np.ndarray] | None,
    place: str,
    flash: int,
    ram: int,
) -> Report:
    first = meter.predict(rows[0])
    affordable = max(meter.affords(first[0]), 1)
    rows = rows[:: -(-len(rows) // min(affordable, MOST_ROWS))]
    measured = [first, *map(meter.predict, rows[1:])]
    if not model.graph.neural:
        # The last layer is costed as `predict` runs it, which is quicker than giving every probability.
        measured = [(whole, [*laps[:-1], _remainder(whole, laps[:-1])]) for whole, laps in measured]
    columns = zip(*(laps for _, laps in measured), strict=True)
    layers = tuple(
        LayerFigures(
            **_figures(list(laps)), name=step.site.name, macs=step.lowered.macs, flash=step.lowered.flash, ram=step.ram
        )
        for step, laps in zip(model.program.steps, columns, strict=True)
    )
    learning: dict[str, Any] = {}
    if lesson is not None:
        spread = slice(None, None, -(-len(lesson[0]) // (LESSON_ALLOWANCE * affordable)))
        lap, accepted = meter.retrain(lesson[0][spread], lesson[1][spread])
        learning = {"retrain": Figures(**_figures([lap])), "taught": len(lesson[0][spread])}
        if accepted:
            learning["learned"] = Figures(**_figures([meter.predict(row)[0] for row in rows]))
    whole = _figures([whole for whole, _ in measured])
    return Report(**whole, board=place, rows=len(rows), flash=flash, ram=ram, layers=layers, **learning)


def _remainder(whole: Lap, parts: list[Lap]) -> Lap:
    units = (unit for unit in UNITS if getattr(whole, unit) is not None)
    left = {unit: max(getattr(whole, unit) - sum(getattr(part, unit) for part in parts), 0) for unit in units}
    return Lap(**left, stack=whole.stack)


def _figures(laps: list[Lap]) -> dict[str, Any]:
    figures: dict[str, Any] = {"stack": max((lap.stack for lap in laps if lap.stack is not None), default=None)}
    for unit in UNITS:
        values = [value for lap in laps if (value := getattr(lap, unit)) is not None]
        figures[unit] = round(float(np.mean(values)), 1) if values else None
        figures[f"worst_{unit}"] = round(max(values), 1) if values else None
    return figures


def _made_up_rows(graph: Graph) -> np.ndarray:
    """Each value lies at one of the feature's thresholds or just past it, so that the rows take many paths."""
    source, first, random = graph.interface.input, graph.layers[0], np.random.default_rng(0)
    count = max(2, min(MOST_ROWS, MOST_VALUES // source.size))
    low, high = (0, 4) if source.dtype == "float32" else (np.iinfo(source.dtype).min, np.iinfo(source.dtype).max)
    rows = random.uniform(low, high, (count, source.size))
    forest = getattr(first, "factory", first)
    if isinstance(forest, Forest):
        trees = forest.trees
        for feature in np.unique(trees.feature[~trees.is_leaf]):
            edges = trees.threshold[(trees.feature == feature) & np.isfinite(trees.threshold)]
            if len(edges):
                rows[:, feature] = random.choice([*edges, 2 * abs(edges.max()) + 1], count)
    return (rows if source.dtype == "float32" else rows.clip(low, high)).astype(source.dtype)
