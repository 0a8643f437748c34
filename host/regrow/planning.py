"""Turns `Learning` settings into a learning layer, as large as the memory allows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any, Literal

import numpy as np

from regrow_codegen import limits
from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph, Interface
from regrow_codegen.layers.forest import Forest
from regrow_codegen.layers.learner import Learner
from regrow_codegen.learning.bank import share_records, worst_record_bytes
from regrow_codegen.learning.grid import fit_grid
from regrow_codegen.learning.plan import Blend
from regrow_codegen.learning.shape import LABEL_BYTES, Shape
from regrow_codegen.program import lower

from . import growth
from .factory_samples import FactoryData, read_factory_data, synthesise
from .learning import SAMPLE_BITS, Learning

LEARNING_KINDS = ("DecisionTree", "ExtraTree", "RandomForest", "IsolationForest")
CODES: dict[int, Literal["uint8", "uint16", "uint32"]] = {8: "uint8", 16: "uint16", 32: "uint32"}
MAX_WEIGHT = 60_000  # of a tree's samples together, which is counted in 16 bits

# Says what a graph lacks room for, or gives None if it fits.
Shortfall = Callable[[Graph], str | None]


@dataclass(frozen=True)
class Size:
    capacity: int
    trees: int
    depth: int
    bits: int
    factory_samples: int = 300
    roomy: bool = True  # with room for the mixed leaves of a pushed model, and for a histogram


# What is given up, in order, until the model fits: first what costs the least accuracy.
ECONOMIES: tuple[tuple[str, int], ...] = (
    ("bits", 16), ("roomy", False), ("bits", 8), ("trees", 6), ("trees", 4), ("depth", 7), ("trees", 3),
    ("capacity", 128), ("depth", 6), ("factory_samples", 128), ("capacity", 64), ("trees", 1), ("depth", 5),
    ("depth", 4), ("factory_samples", 64), ("capacity", 32), ("depth", 3), ("capacity", 16),
)  # fmt: skip


def with_learning(
    graph: Graph, learning: Learning, estimator: Any, bare: bool, shortfall: Shortfall | None = None
) -> Graph:
    """The graph with its trees inside a learning layer. `bare` says that the estimator had no steps before it."""
    factory, interface = graph.layers[-1], graph.interface
    _check_kind(graph, learning, estimator, bare)
    assert isinstance(factory, Forest)
    data = None if learning.factory_data is None else read_factory_data(interface, learning.factory_data)
    synthetic = cache(lambda count: synthesise(data, count) if data else None)
    lack = None
    for size in _sizes(interface, learning, estimator, factory):
        layer = _learner(interface, learning, estimator, factory, size, data, synthetic)
        candidate = replace(graph, layers=(layer,))
        ram, allowed = (lower(candidate).ram, min(learning.max_ram or limits.MAX_LEARNING_RAM, limits.MAX_LEARNING_RAM))
        lack = (
            f"{ram:,} bytes of RAM, and the limit is {allowed:,}"
            if ram > allowed
            else shortfall and shortfall(candidate)
        )
        if not lack:
            return candidate
    raise RegrowError(
        f"Learning does not fit: at its smallest the model needs {lack}. For flash, fit fewer or shallower "
        "trees. For RAM or storage, lower the capacity, the learned trees, their depth or the sample type."
    )


def _check_kind(graph: Graph, learning: Learning, estimator: Any, bare: bool) -> None:
    name, interface = type(estimator).__name__, graph.interface
    if not name.startswith(LEARNING_KINDS):
        raise RegrowError(
            f"{name} cannot learn on the device; trees, random forests, extra trees and isolation forests can. "
            "Convert it without learning."
        )
    if len(graph.layers) > 1:
        raise RegrowError(
            "A Pipeline with PCA, an encoder or a missing-value marker cannot learn on the device. Remove that step, "
            "or convert it without learning."
        )
    if learning.strategy == "replace" and not bare:
        raise RegrowError(
            "strategy='replace' cannot fit a Pipeline's steps again on the device. Convert the bare estimator, "
            "or use strategy='blend'."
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


def _sizes(interface: Interface, learning: Learning, estimator: Any, factory: Forest) -> Iterator[Size]:
    """The size asked for, then ever smaller ones that change only what was left open."""
    input_bits = 8 * np.dtype(interface.input.dtype).itemsize
    bits = min(SAMPLE_BITS[learning.sample_type], input_bits) if learning.sample_type else input_bits
    if bits < input_bits and learning.factory_data is None:
        raise RegrowError(
            f"sample_type={learning.sample_type!r} needs factory_data, to know each feature's range. "
            "If the inputs are small integers already, set input_type instead."
        )
    given = {
        "capacity": learning.capacity,
        "trees": learning.trees,
        "depth": learning.max_depth,
        "bits": learning.sample_type,
    }
    fixed = {name for name, value in given.items() if value}
    if interface.task == "anomaly":
        trees, depth = min(factory.trees.count, 25), 8
    elif learning.strategy == "blend":
        trees, depth = 10 if factory.trees.count > 1 else 4 if (learning.max_depth or 8) > 4 else 1, 8
    else:
        trees, depth = factory.trees.count, estimator.max_depth
        fixed |= {"trees", "depth"}
        if not learning.max_depth and (depth is None or depth > limits.MAX_LEARNED_DEPTH):
            raise RegrowError(
                f"strategy='replace' cannot honour max_depth={depth}: learned trees are padded, to a depth of "
                f"{limits.MAX_LEARNED_DEPTH} at most. Set max_depth on the estimator or on Learning."
            )
        if not learning.trees and trees > limits.MAX_LEARNED_TREES:
            raise RegrowError(
                f"strategy='replace' cannot honour n_estimators={trees}. "
                f"Set Learning's trees to {limits.MAX_LEARNED_TREES} or fewer."
            )
    if learning.strategy == "replace":
        fixed.add("bits")
    size = Size(learning.capacity or 256, learning.trees or trees, learning.max_depth or int(depth), bits)
    if learning.strategy == "blend" and size.trees == 1 and size.capacity <= 64:
        size = replace(size, factory_samples=128, roomy=False)  # nobody asks for so little but for a tiny chip
    yield size
    for name, value in ECONOMIES:
        if name not in fixed and getattr(size, name) > value:
            size = replace(size, **{name: value})  # type: ignore[arg-type]
            yield size


def _learner(
    interface: Interface,
    learning: Learning,
    estimator: Any,
    factory: Forest,
    size: Size,
    data: FactoryData | None,
    synthetic: Callable[[int], tuple[np.ndarray, np.ndarray] | None],
) -> Learner:
    task, features = interface.task, interface.input.size
    classes = len(interface.labels) + learning.spare_labels if task == "classes" else 1
    samples = synthetic(size.factory_samples) if learning.strategy == "blend" else None
    blend = None
    stances: tuple[tuple[int, int, int], ...] = ((1, 0, 1),)
    if data and samples:
        stances = _stances(task, size, factory.trees.count)
        # One tree, or too few leaves for the classes, cannot be trusted to hold what the factory knew.
        review = task == "classes" and (size.trees < 3 or 1 << size.depth < 16 * classes)
        blend = Blend(*samples, data.low, data.high, stances, review)
    if task == "anomaly":
        rules = growth.isolating_growth(
            estimator, size.trees, size.capacity + (len(blend.rows) if blend else 0), blend is not None
        )
    elif blend:
        rules = growth.blending_growth(size.trees, features, 3 * stances[0][0] if task == "value" else 1)
    else:
        rules = growth.replacing_growth(estimator, size.trees)

    records = 0
    if task == "classes":
        records = 0 if blend else size.trees * worst_record_bytes(size.capacity, size.depth, classes)
        if size.roomy and factory.trees.count <= size.trees and factory.trees.depth <= size.depth:
            records = max(
                records, len(share_records(factory.trees, classes)[1]) * 3 // 2 + 8 * classes * factory.trees.count
            )
    quantised = data is not None and size.bits < 8 * np.dtype(interface.input.dtype).itemsize
    shape = Shape(
        task,
        interface.input.dtype,
        features,
        size.capacity,
        CODES[size.bits],
        fit_grid(data.low, data.high, (1 << size.bits) - 1, interface.input.dtype != "float32")
        if data and quantised
        else (),
        classes,
        learning.spare_labels,
        0 if interface.integer_labels else LABEL_BYTES,
        size.trees,
        size.depth,
        records,
        max(stance[2] for stance in stances),
        max(stance[1] for stance in stances),
    )
    return Learner(factory, shape, rules if size.roomy else replace(rules, search="sort"), blend)


def _stances(task: str, size: Size, factory_trees: int) -> tuple[tuple[int, int, int], ...]:
    """The weights of an own sample, a factory tree and a learned tree, for each stance of the gate."""
    most = MAX_WEIGHT // size.capacity - 1
    if task != "classes":
        return ((min(16, most), 1, 1) if task == "value" else (1, 0, 1),) * 3

    def per_tree(factory: int, learned: int) -> tuple[int, int]:
        ratio = Fraction(factory * size.trees, learned * factory_trees)
        rounded = ratio.limit_denominator(4) if ratio >= 1 else 1 / (1 / ratio).limit_denominator(4)
        return rounded.numerator, rounded.denominator

    if size.trees == 1:
        return (1, *per_tree(2, 1)), (min(8, most), *per_tree(3, 2)), (4, 0, 1)
    return (1, *per_tree(1, 1)), (4, *per_tree(1, 2)), (4, 0, 1)
