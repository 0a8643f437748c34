"""Finds the first layer whose output is not what it should be."""

from typing import Any

import numpy as np

from .hybrid import Hidden, activations
from .importers.estimators import import_traced, parts_of
from .importers.net import Trace
from .model import Model
from .network import Network
from .session import Session

TOLERANCE = 1e-4  # of a float tensor's largest value, or of 1


def first_differing_layer(model: Model, session: Session, rows: np.ndarray, given: Any) -> str:
    """For rows on which the answer is wrong. `given` is the same rows as the source takes them."""
    steps = model.program.steps
    if len(steps) == 1:
        return steps[0].site.name
    got = session.layer_outputs(rows)
    expected: list[np.ndarray | None] = list(model.compile().layer_outputs(rows))
    if all(np.array_equal(ours, host, equal_nan=True) for ours, host in zip(got, expected, strict=True)):  # type: ignore[arg-type]
        expected = _from_source(model, given)
    for step, ours, theirs in zip(steps, got, expected, strict=False):
        if theirs is not None and theirs.shape == ours.shape:
            allowed = TOLERANCE * max(np.nanmax(np.abs(theirs)), 1) * (ours.dtype.kind == "f")
            if not np.allclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True):
                return step.site.name
    return steps[-1].site.name


def _from_source(model: Model, given: Any) -> list[np.ndarray | None]:
    """Per layer, the source library's own tensor, where it has one."""
    source, graph = model.source.estimator, model.graph
    if graph.loss:  # quantised, so that the source has no such tensors
        return []
    traces = import_traced(source, graph.interface.input.dtype, "compact")[1][
        : len(graph.layers) - 1 + (not graph.learner)
    ]
    found: dict[Trace, np.ndarray] = {}
    for stage, part in enumerate(parts := parts_of(source)):
        mine = [trace for trace in traces if trace and trace.stage == stage]
        keys = [trace.key for trace in mine if trace.key is not None]
        inner = part.fitted if isinstance(part, Hidden) else part
        if keys and isinstance(inner, Network):
            tensors = dict(zip(keys, inner.tensors(given, keys), strict=True))
        else:
            tensors = dict(enumerate(activations(inner, given))) if keys and hasattr(inner, "coefs_") else {}
        if part is not parts[-1]:
            given = part.transform(given)
        for trace in mine:
            if (values := given if trace.key is None else tensors.get(trace.key)) is not None:
                found[trace] = np.asarray(values)[:, trace.positions]
    return [found.get(trace) if trace else None for trace in traces]
