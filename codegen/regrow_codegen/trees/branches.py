"""The branches layout: each tree as comparisons and early returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .leaves import LeafTables
from .nodes import Trees
from .splits import Splits
from .votes import Vote, lead_bounds

MAX_INLINED_TESTS = 5000  # compile time grows faster than a function's size
REGISTERS = 10  # that can hold inputs on a Cortex-M4
TREES_ASKED = 0.7  # the usual share of a forest that votes before the class is sure


class Line(NamedTuple):
    """`test` opens a block that ends in a `leaf`; `close` ends the block."""

    kind: str
    depth: int
    outcome: int = 0
    feature: int = 0
    limit: str = ""  # the threshold, as a person reads it
    bits: int = 0
    nan: str = ""  # where NaN goes: "left", "right", or "" if it cannot get here
    enters_left: bool = True


@dataclass(frozen=True)
class Branches:
    lines: list[list[Line]]  # per tree
    actions: list[object]  # what a leaf line's outcome returns or adds
    tests: int
    inline: bool
    order: list[int]  # in which the trees vote
    checks: set[int]  # the places in that order after which the vote may be decided
    screened: list[int]  # features that are tested for NaN once, ahead of the trees
    highest: int | None  # of an integer input type
    # In the mode "lead", each tree's likeliest leaf adds nothing, and the comparisons make up for it.
    offsets: list[int]
    bounds: list[int]
    second_is_likelier: bool


def plan_branches(splits: Splits, leaves: LeafTables, vote: Vote, reorder: bool) -> Branches:
    """With `reorder`, the trees with the shortest paths vote first."""
    trees, floats = splits.trees, splits.limit.dtype.kind == "f"
    chance = trees.weight / trees.weight[trees.starts[trees.tree]].clip(1e-300)
    order = np.argsort(np.bincount(trees.tree, chance), kind="stable") if reorder else np.arange(trees.count)
    quick, usual, bounds = vote.quick[leaves.outcome], np.zeros(trees.count, int), []
    second_is_likelier = False
    if vote.mode == "lead":
        quick, leaf_chance, leaf_tree = (quick.astype(np.int64), chance[trees.is_leaf], trees.tree[trees.is_leaf])
        second_is_likelier = bool(quick @ leaf_chance + np.sum(vote.context["start"]) > 0)
        pairs, which = np.unique(np.column_stack([leaf_tree, quick]), axis=0, return_inverse=True)
        likeliest_last = np.argsort(np.bincount(which.ravel(), leaf_chance), kind="stable")
        for tree, value in pairs[likeliest_last].tolist():
            usual[tree] = value
        quick, bounds = quick - usual[leaf_tree], lead_bounds(trees, leaves, vote, order).tolist()
    actions, outcome = np.unique(quick, axis=0, return_inverse=True)
    screened = _worth_screening(trees, chance, vote) if floats else []
    lines = _lines(splits, outcome.ravel(), floats and not screened)
    tests = sum(len(tree) // 3 for tree in lines)
    last = trees.count - 1
    checks = {*range(trees.count // 2, last, max(1, trees.count // 12)), last}
    highest = None if floats else int(np.iinfo(splits.limit.dtype).max)
    offsets = np.cumsum(usual[order]).tolist()
    return Branches(
        lines,
        actions.tolist(),
        tests,
        tests <= MAX_INLINED_TESTS,
        order.tolist(),
        checks,
        screened,
        highest,
        offsets,
        bounds,
        second_is_likelier,
    )


def _worth_screening(trees: Trees, chance: np.ndarray, vote: Vote) -> list[int]:
    """The features in use, if one look at each costs less than the second looks along the way."""
    nodes = np.flatnonzero(~trees.is_leaf)
    second_looks = chance[np.where(trees.nan_left[nodes], trees.right[nodes], nodes + 1)].sum()
    if vote.mode in ("lead", "packed", "records"):
        second_looks *= TREES_ASKED
    features = np.unique(trees.feature[nodes]).tolist()
    cost = len(features) * (1 if len(features) <= REGISTERS else 1.5)
    return features if trees.count > 1 and vote.mode != "winner" and cost < second_looks else []


def _lines(splits: Splits, outcome: np.ndarray, meets_nan: bool) -> list[list[Line]]:
    """The lines of each tree, given a number for what each leaf does.

    A subtree whose leaves all do the same becomes one leaf. The smaller side of a split goes inside
    the block and the larger follows it, so blocks nest only as deep as the logarithm of the size.
    """
    trees = splits.trees
    same = np.where(trees.is_leaf, outcome[trees.leaf_number], -1)
    size = np.ones(len(same), int)
    for level in reversed(trees.levels):
        nodes = level[~trees.is_leaf[level]]
        left, right = nodes + 1, trees.right[nodes]
        same[nodes] = np.where(same[left] == same[right], same[left], -1)
        size[nodes] = np.where(same[nodes] < 0, size[left] + size[right] + 1, 1)

    floats = splits.limit.dtype.kind == "f"
    outcomes, sizes, rights = same.tolist(), size.tolist(), trees.right.tolist()
    features, nan_left = trees.feature.tolist(), trees.nan_left.tolist()
    limits = splits.limit.astype(str).tolist()
    bits = (splits.limit.view(np.uint32) if floats else splits.limit).tolist()

    def lines_from(node: int, depth: int, numbers: int, lines: list[Line]) -> list[Line]:
        # `numbers` has a bit for each feature that the path so far has shown not to be NaN.
        while outcomes[node] < 0:
            feature, left, right = features[node], node + 1, rights[node]
            nan = "" if not meets_nan or numbers >> feature & 1 else "left" if nan_left[node] else "right"
            enters_left = sizes[left] <= sizes[right]
            lines.append(Line("test", depth, 0, feature, limits[node], bits[node], nan, enters_left))
            inside_is_number = enters_left != nan_left[node]
            lines_from(left if enters_left else right, depth + 1, numbers | inside_is_number << feature, lines)
            lines.append(Line("close", depth))
            numbers |= (not inside_is_number) << feature
            node = right if enters_left else left
        lines.append(Line("leaf", depth, outcomes[node]))
        return lines

    return [lines_from(root, 1, 0, []) for root in trees.starts[:-1].tolist()]
