"""What a model costs on a board's core: instructions, cycles, flash, RAM and stack."""

from dataclasses import dataclass

import numpy as np

from regrow_codegen.emit import emit
from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.layers.forest import Forest
from regrow_codegen.program import lower

from .boards import Board, all_boards
from .emulation.probe import Cost, Probe
from .firmware import link, require_fit
from .image import Image
from .model import Model
from .protocol import Status

MOST_ROWS = 200


@dataclass(frozen=True)
class Figures:
    """Means over the rows, unless they say worst. Cycles are modelled; emulation/cycles.py has the model."""

    instructions: float
    worst_instructions: int
    cycles: float
    stack: int

    @classmethod
    def of(cls, costs: list[Cost]) -> "Figures":
        counts = [cost.instructions for cost in costs]
        cycles = float(np.mean([cost.cycles for cost in costs]))
        return cls(round(float(np.mean(counts)), 1), max(counts), round(cycles, 1), max(cost.stack for cost in costs))


@dataclass(frozen=True)
class LayerFigures:
    name: str
    instructions: float
    cycles: float
    stack: int
    flash: int  # of constants
    ram: int


@dataclass(frozen=True)
class Report:
    board: str
    rows: int
    instructions: float
    worst_instructions: int
    cycles: float
    stack: int
    flash: int  # of a program that calls predict and, where the model learns, the learning calls
    ram: int
    layers: tuple[LayerFigures, ...]
    retrain: Figures | None = None
    learned: Figures | None = None  # predicting after that retraining, if it was accepted


def bench(
    model: Model, board: Board, rows: np.ndarray | None = None, lesson: tuple[np.ndarray, np.ndarray] | None = None
) -> Report:
    """`lesson` is rows and their labels as the C takes them. Without `rows`, ones near the thresholds are made up."""
    if board.emulator != "unicorn":
        names = ", ".join(name for name, other in all_boards().items() if other.emulator == "unicorn")
        raise RegrowError(f"bench cannot count on {board.name}. Choose one of {names}.")
    graph = model.graph
    require_fit(board, graph)
    rows = _made_up_rows(graph) if rows is None else rows[:: -(-len(rows) // MOST_ROWS)]
    calls = ["predict", *["add_sample", "retrain", "save", "load"] * (graph.learner is not None)]
    image = _build(board, graph, calls)
    probe = Probe(board.core, _build(board, graph, [*calls, "run_layers"]) if len(graph.layers) > 1 else image)

    def figures(call: str, *arguments: int) -> Figures:
        costs = []
        for row in rows:
            probe.cpu.mem_write(probe.space, row.tobytes())
            costs.append(probe.measure(f"model_{call}", probe.space, *arguments))
        return Figures.of(costs)

    whole = figures("predict")
    # The last layer is timed as `predict` runs it, which is quicker than giving every probability.
    totals = [
        Figures(0, 0, 0, 0),
        *(figures("run_layers", count, 0, 0) for count in range(1, len(graph.layers))),
        whole,
    ]
    layers = tuple(
        LayerFigures(
            step.site.name,
            round(after.instructions - before.instructions, 1),
            round(after.cycles - before.cycles, 1),
            after.stack,
            step.lowered.flash,
            step.ram,
        )
        for step, before, after in zip(model.program.steps, totals, totals[1:], strict=False)
    )
    retrain = learned = None
    if lesson is not None and graph.learner:
        for row, label in zip(*lesson, strict=True):
            probe.cpu.mem_write(probe.space, row.tobytes())
            probe.set_float_argument(int(label))
            probe.call("model_add_sample", probe.space, int(label))
        cost = probe.measure("model_retrain")
        retrain, learned = Figures.of([cost]), figures("predict") if cost.result == Status.OK else None
    return Report(
        board.name,
        len(rows),
        whole.instructions,
        whole.worst_instructions,
        whole.cycles,
        whole.stack,
        len(image.flash),
        image.ram,
        layers,
        retrain,
        learned,
    )


def _build(board: Board, graph: Graph, calls: list[str]) -> Image:
    kept = ", ".join(f"(void (*)(void))model_{call}" for call in calls)
    roots = '#include "model.h"\n__attribute__((used, section(".vectors")))\n'
    roots += f"static void (*const roots[])(void) = {{{kept}}};\n"
    return link(board, emit(lower(graph, core=board.core)) | {"roots.c": roots}, "model_predict")


def _made_up_rows(graph: Graph) -> np.ndarray:
    """Each value lies at one of the feature's thresholds or just past it, so that the rows take many paths."""
    source, first, random = graph.interface.input, graph.layers[0], np.random.default_rng(0)
    rows = random.uniform(0, 4, (MOST_ROWS, source.size))
    forest = getattr(first, "factory", first)
    if isinstance(forest, Forest):
        trees = forest.trees
        for feature in np.unique(trees.feature[~trees.is_leaf]):
            edges = trees.threshold[(trees.feature == feature) & np.isfinite(trees.threshold)]
            if len(edges):
                rows[:, feature] = random.choice([*edges, 2 * abs(edges.max()) + 1], MOST_ROWS)
    return (
        rows if source.dtype == "float32" else rows.clip(np.iinfo(source.dtype).min, np.iinfo(source.dtype).max)
    ).astype(source.dtype)
