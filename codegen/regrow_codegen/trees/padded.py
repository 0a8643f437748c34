"""The padded layout: complete binary trees, with dummy nodes under each early leaf."""

from dataclasses import dataclass

import numpy as np

from ..cdata import Table, bit_flags, narrow
from .nodes import Trees
from .splits import Splits


@dataclass(frozen=True, eq=False)
class Slots:
    """Which node stands where, one row per tree."""

    split: np.ndarray  # 2^depth - 1 nodes, -1 for a dummy
    leaf: np.ndarray  # 2^depth leaf numbers; a slot that no input reaches repeats its neighbour

    def spread(self, per_node: np.ndarray, dummy: int) -> np.ndarray:
        return np.where(self.split < 0, per_node.dtype.type(dummy), per_node[self.split])


def pad(trees: Trees, depth: int) -> Slots:
    level = trees.starts[:-1, None]
    splits = []
    for _ in range(depth):
        leaf = trees.is_leaf[level]
        splits.append(np.where(leaf, -1, level))
        children = np.where(leaf, level, level + 1), np.where(leaf, level, trees.right[level])
        level = np.stack(children, axis=-1).reshape(trees.count, -1)
    return Slots(np.hstack(splits), trees.leaf_number[level])


def padded_bytes(splits: Splits) -> int:
    """About what the layout would take, without building it."""
    node = splits.key.itemsize + narrow(splits.offset).itemsize + 2
    return splits.trees.count * node << splits.trees.depth


def padded_tables(splits: Splits, depth: int) -> tuple[list[Table], np.ndarray]:
    """The tables of the splits, and the leaf number at each position that a walk can return."""
    slots = pad(splits.trees, depth)
    highest = np.iinfo(splits.key.dtype).max
    tables = [
        Table("feature", narrow(slots.spread(splits.offset, 0)), "per tree and node: the input's byte offset"),
        Table("threshold", slots.spread(splits.key, highest), "as rg_split.h describes; a dummy has the highest"),
    ]
    if splits.limit.dtype.kind == "f":
        tables.append(Table("nan_right", bit_flags(slots.spread(splits.nan_right, 0)), "one bit per node"))
    return tables, slots.leaf.ravel()
