"""Measures what the report shows: scores by the emitted C, and memory by a real build."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from regrow_codegen.description import Description
from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph, Interface

from ..boards import DEFAULT_BOARD, Board, all_boards
from ..budget import measured
from ..labels import match
from ..model import Model
from ..record import Score
from ..session import Session
from ..source import Source


@dataclass(frozen=True)
class Memory:
    board: Board
    built_for: str  # the board whose build was measured; empty if none could be made
    remark: str
    bars: list[tuple[str, list[tuple[str, int]], int]]  # each a name, its parts in bytes, and what the board has
    instructions: float | None


@dataclass(frozen=True)
class Comparison:
    factory: Score
    learned: Score
    classes: list[tuple[str, int, float, float]]  # each a label, its rows, and the share that each model gets right
    own_samples: bool


def memory(model: Model, board: Board | None) -> Memory:
    boards, program, learner = all_boards(), model.program, model.graph.learner
    board = board or boards.get(model.record.board if model.record else "", boards[DEFAULT_BOARD])
    flash, ram = [("constants", program.flash)], [("state", program.ram)]
    built_for, remark, instructions = "", "", None
    try:
        build = measured(model, board, None)
        built_for, instructions = build.board, build.instructions
        flash = [("constants", min(program.flash, build.flash)), ("code", max(build.flash - program.flash, 0))]
        ram = [("state", min(program.ram, build.ram)), ("stack", max(build.ram - program.ram, 0))]
    except RegrowError as error:
        remark = str(error).splitlines()[0]
    bars = [("Flash", flash, board.program_flash(learner is not None)), ("RAM", ram, board.ram)]
    if learner:
        stored = learner.shape.storage_bytes(board.storage.block, board.storage.write)
        bars.append(("Storage", [("samples and what is learned", stored)], board.storage.size))
    return Memory(board, built_for, remark, bars, instructions)


def labels_of(interface: Interface, truth: np.ndarray | None) -> list[Any]:
    """The model's labels, then any others among these."""
    given = [] if truth is None or interface.task != "classes" else np.unique(truth).tolist()
    found = match(interface, given, interface.labels) if given else []
    return [*interface.labels, *(label for label, at in zip(given, found, strict=True) if at is None)]


def score_on(
    session: Session, rows: np.ndarray, truth: np.ndarray, interface: Interface | None = None, what: str = "given"
) -> Score:
    """The classes are those of `interface`, or else the session's."""
    answers, interface, held_out = (
        session.predict(rows),
        interface or session.interface,
        f"the {len(rows):,} rows {what}",
    )
    if interface.task != "classes":
        return Score("r2", float(r2_score(truth, answers)) if len(rows) > 1 else 0.0, 0.0, held_out)
    labels = labels_of(interface, truth)
    labels += [label for label in np.unique(answers).tolist() if match(interface, [label], labels) == [None]]

    def places(values: np.ndarray) -> np.ndarray:
        distinct, which = np.unique(values, return_inverse=True)
        return np.array(match(interface, distinct.tolist(), labels))[which]

    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, (places(truth), places(answers)), 1)
    return Score("accuracy", counts.trace() / len(rows), counts.sum(axis=1).max() / len(rows), held_out, counts)


def compare(model: Model, rows: tuple[np.ndarray, np.ndarray] | None) -> Comparison | None:
    """The factory's model and the pulled one, on those rows or else on the samples that the device held."""
    pulled = model.pulled
    if not pulled or not pulled.flashed or model.graph.interface.task == "anomaly" or not (rows or len(pulled.rows)):
        return None
    graph = pulled.flashed if rows else _last_layer(pulled.flashed)
    X, y = rows or model.samples
    session, interface = Model(graph, Source()).compile(), model.graph.interface
    factory = score_on(session, X, y, interface, "given" if rows else "that the device held")
    if len(pulled.bank):
        session.push(Model(graph, Source(), replace(pulled, signature=Description.of(graph).signature)))
    learned, classes = score_on(session, X, y, interface, "given" if rows else "that the device held"), []
    if factory.confusion is not None and learned.confusion is not None:
        for at, label in enumerate(labels_of(interface, y)):
            if count := int(factory.confusion[at].sum()):
                classes.append(
                    (str(label), count, factory.confusion[at, at] / count, learned.confusion[at, at] / count)
                )
    return Comparison(factory, learned, classes, not rows)


def _last_layer(graph: Graph) -> Graph:
    """Samples are stored as the layer that learns is given them."""
    if len(graph.layers) == 1:
        return graph
    old = graph.interface
    source = graph.tensors[graph.reads[-1][0]]
    return Graph.chain(Interface(source, (), False, (), (), (), old.task, old.labels), graph.layers[-1])
