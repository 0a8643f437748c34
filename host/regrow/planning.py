"""Turns `Learning` settings into a learning layer, as large as the memory allows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from regrow_codegen import limits
from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph, Layer, Tensor
from regrow_codegen.layers.forest import Forest
from regrow_codegen.learning.grid import fit_grid
from regrow_codegen.learning.plan import Blend
from regrow_codegen.learning.shape import LABEL_BYTES, Shape
from regrow_codegen.program import lower

from . import planting, tuning
from .compiled import Compiled
from .factory_samples import FactoryData, read_factory_data, synthesise, with_rows
from .importers.estimators import final_estimator
from .learning import SAMPLE_BITS, Learning
from .model import Model
from .planting import Size
from .source import Source

FOR_TREES = ("trees", "max_depth")
FOR_NETWORKS = ("layers", "optimiser", "learning_rate", "epochs", "shuffle", "truncate")

# Says what a graph lacks room for, or gives None if it fits.
Shortfall = Callable[[Graph], str | None]

# What is given up, in order, until the model fits: first what costs the least accuracy.
ECONOMIES: tuple[tuple[str, int], ...] = (
    ("bits", 16), ("roomy", False), ("bits", 8), ("trees", 6), ("trees", 4), ("depth", 7), ("trees", 3),
    ("capacity", 128), ("depth", 6), ("factory_samples", 128), ("capacity", 64), ("trees", 1), ("depth", 5),
    ("depth", 4), ("factory_samples", 64), ("capacity", 32), ("depth", 3), ("capacity", 16),
)  # fmt: skip


def with_learning(graph: Graph, learning: Learning, source: Any, shortfall: Shortfall | None = None) -> Graph:
    """The graph with its trees, or its network's last layers, inside a learning layer."""
    factory, estimator = graph.layers[-1], final_estimator(source)
    _check(graph, learning, type(estimator).__name__)
    tail = tuning.find_tail(graph, learning) if factory.neural else None
    start = tail.start if tail else len(graph.layers) - 1
    given = graph.tensors[start]
    size, fixed = (Size(0, 0), {"trees", "depth"}) if tail else planting.first_size(graph, learning, source)
    data = None if learning.factory_data is None else _as_given(graph, start, learning.factory_data)
    synthetic = cache(
        lambda count: Blend(*synthesise(data, count), data.low, data.high, tuning.STANCES) if data else None
    )
    interface, lack = replace(graph.interface, output=None, appended=0), None
    for each in _sizes(size, fixed, given, learning):
        shape = _shape(graph, given, learning, each, data)
        blend = synthetic(each.factory_samples) if learning.strategy == "blend" else None
        layer: Layer
        if tail:
            layer = tuning.tuner(tail, learning, shape, blend)
        else:
            assert isinstance(factory, Forest)
            layer = planting.learner(factory, estimator, each, shape, blend)
        reads = (*graph.reads[:start], (start,))
        candidate = replace(graph, interface=interface, layers=(*graph.layers[:start], layer), reads=reads)
        ram, allowed = (lower(candidate).ram, min(learning.max_ram or limits.MAX_LEARNING_RAM, limits.MAX_LEARNING_RAM))
        lack = (
            f"{ram:,} bytes of RAM, and the limit is {allowed:,}"
            if ram > allowed
            else shortfall and shortfall(candidate)
        )
        if not lack:
            return candidate
    raise RegrowError(
        f"Learning does not fit: at its smallest the model needs {lack}. For flash, fit a smaller model. "
        "For RAM or storage, lower the capacity, the sample type, or the trees or layers that learn."
    )


def _check(graph: Graph, learning: Learning, name: str) -> None:
    interface, neural = graph.interface, graph.layers[-1].neural
    if not neural and not name.startswith(planting.KINDS):
        raise RegrowError(
            f"{name} cannot learn on the device; trees, random forests, extra trees, isolation forests and networks "
            "can. Convert it without learning."
        )
    if foreign := [
        key for key in (FOR_TREES if neural else FOR_NETWORKS) if getattr(learning, key) != getattr(Learning, key)
    ]:
        raise RegrowError(
            f"Learning's {', '.join(foreign)} is for {'trees' if neural else 'networks'}, not for {name}. Leave it out."
        )
    if learning.strategy == "blend" and learning.factory_data is None:
        raise RegrowError(
            "strategy='blend' keeps what the factory model knew, so it needs factory_data=(X, y). Pass that, "
            "or use strategy='replace'."
        )
    if learning.spare_labels and interface.task != "classes":
        raise RegrowError(f"spare_labels applies to classifiers, and {name} is not one.")
    if len(interface.labels) + learning.spare_labels > limits.MAX_LEARNED_CLASSES:
        raise RegrowError(
            f"A model that learns may have {limits.MAX_LEARNED_CLASSES} classes, spares included. Use fewer, "
            "or convert it without learning."
        )


def _as_given(graph: Graph, start: int, factory_data: Any) -> FactoryData:
    """The factory's rows as the learning layer gets them, after the layers before it."""
    data = read_factory_data(graph.interface, factory_data)
    if not start:
        return data
    plain = replace(graph.interface, task="outputs", labels=(), output=graph.tensors[start], appended=0)
    front = Compiled(Model(Graph(plain, graph.layers[:start], graph.reads[:start]), Source()))
    return with_rows(data, front.raw_outputs(data.rows.astype(graph.interface.input.dtype)))


def _sizes(size: Size, fixed: set[str], given: Tensor, learning: Learning) -> Iterator[Size]:
    """The size asked for, then ever smaller ones that change only what was left open."""
    input_bits = 8 * np.dtype(given.dtype).itemsize
    bits = min(SAMPLE_BITS[learning.sample_type], input_bits) if learning.sample_type else input_bits
    if bits < input_bits and learning.factory_data is None:
        raise RegrowError(
            f"sample_type={learning.sample_type!r} needs factory_data, to know each feature's range. "
            "If the inputs are small integers already, set input_type instead."
        )
    if given.size > limits.MAX_FEATURES:
        raise RegrowError(
            f"A sample would have {given.size:,} values; the limit is {limits.MAX_FEATURES:,}. Train fewer layers."
        )
    asked = {"capacity": learning.capacity, "bits": learning.sample_type or learning.strategy == "replace"}
    fixed = fixed | {name for name, value in asked.items() if value}
    size = replace(size, capacity=learning.capacity or 256, bits=bits)
    if learning.strategy == "blend" and size.trees == 1 and size.capacity <= 64:
        size = replace(size, factory_samples=128, roomy=False)  # nobody asks for so little but for a tiny chip
    yield size
    for name, value in ECONOMIES:
        if name not in fixed and getattr(size, name) > value:
            size = replace(size, **{name: value})  # type: ignore[arg-type]
            yield size


def _shape(graph: Graph, given: Tensor, learning: Learning, size: Size, data: FactoryData | None) -> Shape:
    """With one weight in place of what is learned, which the method then fills in."""
    interface, grid = graph.interface, tuple[int, ...]()
    if data and size.bits < 8 * np.dtype(given.dtype).itemsize:
        grid = fit_grid(data.low, data.high, (1 << size.bits) - 1, given.dtype != "float32")
    return Shape(
        interface.task,
        given.dtype,
        given.size,
        size.capacity,
        f"uint{size.bits}",  # type: ignore[arg-type]
        grid,
        len(interface.labels) + learning.spare_labels if interface.task == "classes" else 1,
        learning.spare_labels,
        0 if interface.integer_labels else LABEL_BYTES,
        weights=1,
    )
