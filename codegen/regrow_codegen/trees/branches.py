"""The branches layout: each tree as comparisons and early returns."""

from typing import NamedTuple

import numpy as np

from .splits import Splits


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


def branch_lines(splits: Splits, outcome: np.ndarray) -> list[list[Line]]:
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
            nan = "" if not floats or numbers >> feature & 1 else "left" if nan_left[node] else "right"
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
