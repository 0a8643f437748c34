"""Replays rows through a running model and through its source library, and compares."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regrow_codegen.errors import RegrowError

from . import references
from .compiled import Compiled
from .diagnosis import first_differing_layer
from .importers.estimators import import_estimator
from .model import Model
from .network import Network
from .recordings import BATCH_VALUES, cut, window_starts
from .session import Session

PROBABILITY_TOLERANCE = 1e-4
VALUE_TOLERANCE = 1e-5  # of the range of the source's answers
NETWORK_TOLERANCE = 1e-4  # the same for a network, whose sums are in float32
QUANTISED_MARGIN = 3  # times the largest error that calibration saw
MOST_EXAMPLES = 5


@dataclass(frozen=True)
class Verdict:
    rows: int
    disagreements: int
    largest_error: float  # in a probability, a score or a value
    examples: tuple[str, ...]
    first_layer: str | None = None  # the first whose output differs on those examples
    labels_changed: int = 0  # by a network's rounding or quantising, within what its outputs may differ by


def verify(model: Model, session: Session, rows: np.ndarray) -> Verdict:
    """`rows` are as the C takes them. The source gets those same numbers, so float32 ones and not doubles."""
    source, graph, task = model.source.estimator, model.graph, model.graph.interface.task
    method = {"classes": "predict_proba", "anomaly": "score_samples"}.get(task)
    try:
        with warnings.catch_warnings(action="ignore"):  # about feature names
            given = _as_source_takes(model, rows)
            expected = source.predict(given)
            expected_detail = getattr(source, method)(given) if method else expected
    except (TypeError, ValueError) as refusal:
        raise RegrowError(
            f"The source model refuses these rows, so there is nothing to compare with: {refusal}"
        ) from refusal
    got = session.predict(rows)
    got_detail = getattr(session, method)(rows) if method else got
    if task == "classes" and len(graph.interface.labels) < got_detail.shape[1]:
        # A model that was pulled has only the classes that the device's trees hold.
        got_detail = got_detail[:, [session.labels.index(label) for label in graph.interface.labels]]
    error = np.abs(got_detail.reshape(len(rows), -1) - expected_detail.reshape(len(rows), -1)).max(axis=1)
    allowed = PROBABILITY_TOLERANCE
    if not method:
        # Few rows span little of the target's range, so their size counts too.
        size = max(np.ptp(expected), np.abs(expected).max())
        allowed = NETWORK_TOLERANCE * max(size, 1) if graph.neural else VALUE_TOLERANCE * size
    changed = got != expected if method else np.zeros(len(rows), bool)
    leeway = QUANTISED_MARGIN * graph.loss.largest_error if graph.loss else 0.0
    leeway += references.slack(source.reader()) if isinstance(source, Network) else 0.0
    wrong = ~(error <= allowed + leeway)
    if not graph.neural:
        wrong |= changed
    if leeway and not isinstance(session, Compiled):  # that leeway is the host's, and a board gets none
        wrong |= (getattr(model.compile(), method or "predict")(rows) != got_detail).reshape(len(rows), -1).any(axis=1)
    shown = np.flatnonzero(wrong)[:MOST_EXAMPLES]
    examples = tuple(
        f"row {row + 1}: "
        + f"the C gives {got[row]} and the source {expected[row]}; " * (task != "outputs")
        + f"the outputs differ by {error[row]:.3g}"
        for row in shown
    )
    first = None
    if examples and session.model is model:
        with warnings.catch_warnings(action="ignore"):
            first = first_differing_layer(model, session, rows[shown], _as_source_takes(model, rows[shown]))
    return Verdict(len(rows), int(wrong.sum()), float(error.max()), examples, first, int((changed & ~wrong).sum()))


def verify_log(model: Model, session: Session, samples: np.ndarray, breaks: np.ndarray) -> Verdict:
    """For a model with a window. Each recording is also pushed, and must give this machine's predictions."""
    interface, host, verdicts = model.graph.interface, model.compile(), []
    length, hop = interface.input.shape[0], interface.hop
    recordings = [part for part in np.split(samples, np.flatnonzero(breaks)) if len(part) >= length]
    pushed = np.hstack([session.feed(part, restart=True) for part in recordings])
    starts, batch = window_starts(breaks, length, hop), max(BATCH_VALUES // interface.input.size, 1)
    wrong: list[str] = []
    for first in range(0, len(starts), batch):
        windows = cut(samples, starts[first : first + batch], length)
        verdicts.append(verify(model, session, windows))
        got = pushed[first : first + batch]
        # A board that has learned is compared with a model that only stands for it, so there the board is asked.
        expected = (host if session.model is model else session).predict(windows)
        wrong += [
            f"window {first + at + 1}: pushing gives {got[at]}, and the whole window {expected[at]}"
            for at in np.flatnonzero(got != expected)
        ]
    return Verdict(
        len(starts),
        min(sum(verdict.disagreements for verdict in verdicts) + len(wrong), len(starts)),
        max(verdict.largest_error for verdict in verdicts),
        (*(example for verdict in verdicts for example in verdict.examples), *wrong)[:MOST_EXAMPLES],
        next((verdict.first_layer for verdict in verdicts if verdict.first_layer), None),
        sum(verdict.labels_changed for verdict in verdicts),
    )


def _as_source_takes(model: Model, rows: np.ndarray) -> Any:
    interface = model.graph.interface
    source = model.source.estimator
    if not hasattr(source, "steps"):
        return rows
    # `regrow train` gives its Pipeline a text feature's position, and a user's own takes the text.
    encodes = any(interface.categories) and any(import_estimator(source, "float32", "compact").interface.categories)
    if not (interface.named or encodes):
        return rows
    frame = pd.DataFrame(rows, columns=list(interface.features) if interface.named else None)
    for index, categories in enumerate(interface.categories if encodes else ()):
        if categories:
            texts = np.array([*categories, np.nan, max(categories, key=len) + "?"], object)
            codes = np.nan_to_num(rows[:, index].astype(float), nan=len(categories)).astype(int)
            frame.isetitem(index, pd.Series(texts[codes], dtype=object))
    return frame
