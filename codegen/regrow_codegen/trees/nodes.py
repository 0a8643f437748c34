"""Decision trees as flat arrays, whichever library grew them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ..errors import RegrowError
from ..limits import MAX_LEAF_VALUES, MAX_NODES, MAX_TREES


@dataclass(frozen=True, eq=False)
class Trees:
    """Every node of every tree, depth first and left first, so a left child follows its parent."""

    feature: np.ndarray  # -1 at a leaf
    threshold: np.ndarray  # float64; inputs up to it go left
    nan_left: np.ndarray
    weight: np.ndarray  # of the training rows that reached the node
    values: np.ndarray  # float64, one row per leaf

    def __post_init__(self) -> None:
        nodes = self.feature.shape
        if not (
            len(nodes) == 1
            and nodes == self.threshold.shape == self.nan_left.shape == self.weight.shape
            and self.feature.dtype.kind == "i"
            and self.nan_left.dtype == bool
            and self.values.ndim == 2
            and len(self.values) == self.is_leaf.sum()
            and self.starts[-1] == nodes[0] > 0
        ):
            raise ValueError("the arrays do not describe whole trees")
        if np.isnan(self.threshold).any() or not np.isfinite(self.values).all():
            raise RegrowError("The trees hold values that are not finite. Fit the model again on finite targets.")

    @classmethod
    def from_links(
        cls,
        left: np.ndarray,
        right: np.ndarray,
        feature: np.ndarray,
        threshold: np.ndarray,
        nan_left: np.ndarray,
        weight: np.ndarray,
        values: np.ndarray,
    ) -> "Trees":
        """One tree whose root is node 0, with a row of values for every node. A leaf's left is negative."""
        lefts, rights = left.tolist(), right.tolist()
        order, waiting = [], [0]
        while waiting:
            node = waiting.pop()
            order.append(node)
            if lefts[node] >= 0:
                waiting += (rights[node], lefts[node])
            if len(order) > len(lefts):
                raise RegrowError("A tree's nodes form a loop, so the model is damaged. Fit it again.")
        leaf = left[order] < 0
        return cls(
            np.where(leaf, -1, feature[order].astype(np.int32)).astype(np.int32),
            np.where(leaf, 0.0, threshold[order].astype(np.float64)),
            nan_left[order].astype(bool) & ~leaf,
            weight[order].astype(np.float64),
            values[order][leaf].astype(np.float64).reshape(leaf.sum(), -1),
        )

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> "Trees":
        check_size(len(parts), sum(len(part.feature) for part in parts), parts[0].values.shape[1])
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.feature < 0

    @cached_property
    def starts(self) -> np.ndarray:
        """Each tree's first node, then the number of nodes."""
        # A tree ends where the leaves first outnumber the splits by one more than before.
        surplus = np.maximum.accumulate(np.cumsum(np.where(self.is_leaf, 1, -1)).clip(0))
        return np.concatenate([[0], np.flatnonzero(np.diff(surplus, prepend=0)) + 1])

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def tree(self) -> np.ndarray:
        """The tree that each node belongs to."""
        return np.repeat(np.arange(self.count), np.diff(self.starts))

    @cached_property
    def right(self) -> np.ndarray:
        """Each split's right child. It is the next node that finds as many subtrees still open."""
        change = np.where(self.is_leaf, -1, 1)
        order = np.argsort(np.cumsum(change) - change, kind="stable")
        right = np.full(len(order), -1)
        right[order[:-1]] = order[1:]
        return np.where(self.is_leaf, -1, right)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The nodes at each depth. A level lists the left children of the one above, then the right."""
        levels = [self.starts[:-1]]
        while len(splits := levels[-1][~self.is_leaf[levels[-1]]]):
            levels.append(np.concatenate([splits + 1, self.right[splits]]))
        return levels

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    @cached_property
    def leaf_number(self) -> np.ndarray:
        """For each leaf, its row of `values`."""
        return np.cumsum(self.is_leaf) - 1

    @cached_property
    def first_leaves(self) -> np.ndarray:
        """Each tree's first row of `values`."""
        return (self.starts[:-1] + np.arange(self.count)) // 2

    def keeping(self, keep: np.ndarray) -> "Trees":
        return Trees(
            self.feature[keep],
            self.threshold[keep],
            self.nan_left[keep],
            self.weight[keep],
            self.values[keep[self.is_leaf]],
        )


def check_size(trees: int, nodes: int, width: int) -> None:
    for what, count, limit in (
        ("trees", trees, MAX_TREES),
        ("nodes", nodes, MAX_NODES),
        ("leaf values", nodes // 2 * width, MAX_LEAF_VALUES),
    ):
        if count > limit:
            raise RegrowError(f"The model has {count:,} {what}; the limit is {limit:,}. Fit fewer or shallower trees.")
