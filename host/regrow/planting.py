"""Turns `Learning` settings into the layer that grows trees on the device."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from regrow_codegen import limits
from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.layers.forest import Forest
from regrow_codegen.layers.learner import Learner
from regrow_codegen.learning.bank import share_records, worst_record_bytes
from regrow_codegen.learning.plan import Blend
from regrow_codegen.learning.shape import Shape

from . import growth
from .hybrid import Hidden, Leaves
from .importers.estimators import parts_of
from .learning import Learning
from .network import Network
from .window import Window

KINDS = ("DecisionTree", "ExtraTree", "RandomForest", "IsolationForest")
MAX_WEIGHT = 60_000  # of a tree's samples together, which is counted in 16 bits


@dataclass(frozen=True)
class Size:
    trees: int
    depth: int
    capacity: int = 0
    bits: int = 0
    factory_samples: int = 300
    roomy: bool = True  # with room for the mixed leaves of a pushed model, and for a histogram


def first_size(graph: Graph, learning: Learning, source: Any) -> tuple[Size, set[str]]:
    """The trees that are asked for, and which of their sizes must not shrink."""
    *steps, estimator = parts_of(source)
    factory = graph.layers[-1]
    assert isinstance(factory, Forest)
    hybrid = bool(steps) and isinstance(steps[-1], Hidden | Leaves | Network | Window)
    if len(graph.layers) > 1 + bool(graph.interface.hop) and not hybrid:
        raise RegrowError(
            "Trees cannot learn on the device after PCA, an encoder, a missing-value marker, or a step that follows a "
            "network. Remove that step, or convert it without learning."
        )
    if learning.strategy == "replace" and steps and not hybrid:
        raise RegrowError(
            "strategy='replace' cannot fit a Pipeline's steps again on the device. Convert the bare estimator, "
            "or use strategy='blend'."
        )
    fixed = {name for name, value in (("trees", learning.trees), ("depth", learning.max_depth)) if value}
    if graph.interface.task == "anomaly":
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
    return Size(learning.trees or trees, learning.max_depth or int(depth)), fixed


def learner(factory: Forest, estimator: Any, size: Size, shape: Shape, blend: Blend | None) -> Learner:
    task, features, classes = shape.task, shape.features, shape.classes
    stances: tuple[tuple[int, int, int], ...] = ((1, 0, 1),)
    if blend:
        stances = _stances(task, size, factory.trees.count)
        # One tree, or too few leaves for the classes, cannot be trusted to hold what the factory knew.
        review = task == "classes" and (size.trees < 3 or 1 << size.depth < 16 * classes)
        blend = replace(blend, stances=stances, review=review)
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
    _, factory_weights, weights = zip(*stances, strict=True)
    shape = replace(
        shape,
        trees=size.trees,
        depth=size.depth,
        record_bytes=records,
        max_weight=max(weights),
        max_factory_weight=max(factory_weights),
        weights=0,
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
