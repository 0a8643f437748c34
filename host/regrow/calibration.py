"""Quantises a graph to int8 from calibration rows, and measures what that loses."""

from dataclasses import replace
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph, Loss
from regrow_codegen.layers.convolution import Convolution
from regrow_codegen.neural.quantise import Spread, quantise

from .compiled import Compiled
from .model import Model
from .rows import as_rows
from .source import Source

MOST_VALUES = 1 << 26  # in all the tensors of the rows that are used, which are spread evenly over those given
DECISIVE = 12.0  # a lead in logits past which no probability changes by 1e-5


def calibrated(graph: Graph, calibration: Any, end: int | None = None) -> Graph:
    """`calibration` is rows, or rows and their labels. Layers from `end` on stay in float32."""
    end = len(graph.layers) if end is None else end
    weighted = [layer for layer in graph.layers[:end] if isinstance(layer, Convolution)]
    if any(layer.scale for layer in weighted):
        raise RegrowError("The network is in int8 already. Leave out calibration.")
    if not weighted:
        raise RegrowError(
            "precision='int8' applies to dense and convolution layers that do not learn, and this model has none. "
            "For integer inputs, use input_type."
        )
    X, y = calibration if isinstance(calibration, tuple) and len(calibration) == 2 else (calibration, None)
    rows = as_rows(graph.interface, X)
    if len(rows) < 2 or (y is not None and len(y) != len(rows)):
        raise RegrowError(
            "calibration needs two rows or more like those the model will see, and may have a label for each."
        )
    chosen = slice(None, None, -(-len(rows) * sum(tensor.size for tensor in graph.tensors) // MOST_VALUES))
    rows, y = rows[chosen], None if y is None else np.asarray(y)[chosen]
    before = Compiled(Model(graph, Source()))
    tensors = [rows, *before.layer_outputs(rows)]
    if (
        graph.interface.task == "classes"
        and getattr(graph.layers[-1], "link", "") == "softmax"
        and not graph.interface.appended
    ):
        tensors[-2] = _deciding_part(tensors[-2])
    spreads = [
        _spread(values.reshape(-1, (1, *tensor.shape)[-1]))
        for values, tensor in zip(tensors, graph.tensors, strict=True)
    ]
    quantised = quantise(graph, spreads, end)
    return replace(quantised, loss=_loss(before, Compiled(Model(quantised, Source())), rows, y))


def _spread(values: np.ndarray) -> Spread:
    """NaN and infinities reach only layers that stay in float32."""
    values = np.nan_to_num(values, posinf=0, neginf=0)
    return Spread(values.min(axis=0).astype(float), values.max(axis=0).astype(float), values.mean(axis=0, dtype=float))


def _deciding_part(logits: np.ndarray) -> np.ndarray:
    """The logits without what lies too far above or below the others to matter."""
    if logits.shape[1] == 1:
        return logits.clip(-DECISIVE, DECISIVE)
    second, first = np.sort(logits, axis=1)[:, -2:].T
    return logits.clip(min(first.min(), second.max()) - DECISIVE, second.max() + DECISIVE)


def _loss(before: Compiled, after: Compiled, rows: np.ndarray, y: np.ndarray | None) -> Loss:
    classifies = before.interface.task == "classes"
    old, new = (session.predict(rows) for session in (before, after))
    error = float(np.abs(before.predict_proba(rows) - after.predict_proba(rows) if classifies else old - new).max())
    scores: list[float] = []
    if y is not None and classifies:
        scores = [float(np.mean(answers == y.ravel())) for answers in (old, new)]
    elif y is not None and y.size == old.size and y.dtype.kind in "iuf":
        scores = [float(1 - np.mean((answers - y.reshape(old.shape)) ** 2) / (y.var() or 1)) for answers in (old, new)]
    return Loss(len(rows), error, float(np.mean(old != new)) if classifies else None, *scores)
