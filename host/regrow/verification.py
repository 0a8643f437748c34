"""Replays rows through a running model and through its source library, and compares."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regrow_codegen.errors import RegrowError

from .model import Model
from .session import Session

PROBABILITY_TOLERANCE = 1e-4
VALUE_TOLERANCE = 1e-5  # of the range of the source's answers
MOST_EXAMPLES = 5


@dataclass(frozen=True)
class Verdict:
    rows: int
    disagreements: int
    largest_error: float  # in a probability, a score or a value
    examples: tuple[str, ...]


def verify(model: Model, session: Session, rows: np.ndarray) -> Verdict:
    """`rows` are as the C takes them. The source gets those same numbers, so float32 ones and not doubles."""
    source, task = model.source.estimator, model.graph.interface.task
    method = {"classes": "predict_proba", "anomaly": "score_samples", "value": "predict"}[task]
    try:
        with warnings.catch_warnings(action="ignore"):  # about feature names
            given = _as_source_takes(model, rows)
            expected = source.predict(given)
            expected_detail = expected if task == "value" else getattr(source, method)(given)
    except (TypeError, ValueError) as refusal:
        raise RegrowError(
            f"The source model refuses these rows, so there is nothing to compare with: {refusal}"
        ) from refusal
    got = session.predict(rows)
    got_detail = got if task == "value" else getattr(session, method)(rows)
    error = np.abs(got_detail.reshape(len(rows), -1) - expected_detail.reshape(len(rows), -1)).max(axis=1)
    if task == "value":
        # Few rows span little of the target's range, so their size counts too.
        wrong = ~(error <= VALUE_TOLERANCE * max(np.ptp(expected), np.abs(expected).max()))
    else:
        wrong = (got != expected) | ~(error <= PROBABILITY_TOLERANCE)
    examples = tuple(
        f"row {row + 1}: the C gives {got[row]} and the source {expected[row]}; the outputs differ by {error[row]:.3g}"
        for row in np.flatnonzero(wrong)[:MOST_EXAMPLES]
    )
    return Verdict(len(rows), int(wrong.sum()), float(error.max()), examples)


def _as_source_takes(model: Model, rows: np.ndarray) -> Any:
    interface = model.graph.interface
    encodes = any(layer.kind == "recode" for layer in model.graph.layers)
    if not hasattr(model.source.estimator, "steps") or not (interface.named or encodes):
        return rows
    frame = pd.DataFrame(rows, columns=list(interface.features) if interface.named else None)
    for index, categories in enumerate(interface.categories if encodes else ()):
        if categories:
            texts = np.array([*categories, np.nan, max(categories, key=len) + "?"], object)
            codes = np.nan_to_num(rows[:, index].astype(float), nan=len(categories)).astype(int)
            frame.isetitem(index, pd.Series(texts[codes], dtype=object))
    return frame
