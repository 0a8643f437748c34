"""The layer of one or more decision trees: forests, boosting and isolation forests alike."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..cdata import Table, float_bits
from ..errors import RegrowError
from ..graph import Layer, Lowered, Site, Tensor
from ..limits import AUTO_PADDED_BYTES, MAX_BRANCHES_NODES, MAX_PADDED_BYTES, MAX_PADDED_DEPTH
from ..trees import votes
from ..trees.branches import plan_branches
from ..trees.compact import compact_tables, walks_abreast
from ..trees.leaves import LeafTables
from ..trees.nodes import Trees
from ..trees.padded import padded_bytes, padded_tables
from ..trees.splits import Splits, lower_splits

Layout = Literal["auto", "padded", "branches", "compact"]

CODE_PER_SPLIT = 18  # bytes, on Cortex-M
MOST_DECODED_CLASSES, MOST_DECODED_VOTES = 32, 1 << 22  # that the library for a PC keeps for each leaf, and in all


@dataclass(frozen=True, eq=False)
class Forest(Layer):
    """With the link "shares", leaves hold class shares and are averaged.

    With "leaves", the output is each tree's leaf values, one tree after another.

    Otherwise each output owns an equal run of the trees, and its score is `gain` times the sum of its
    base and its leaves. The link turns scores into outputs: "identity", "exp", "softmax" (one score
    stands against zero), or "anomaly" (2 to the power of minus the score).
    """

    trees: Trees
    link: Literal["shares", "leaves", "identity", "exp", "softmax", "anomaly"] = "shares"
    base: np.ndarray = field(default_factory=lambda: np.zeros(1))
    gain: float = 1.0
    cut: float = 0.0  # a lone sum above it, before the gain, means the second class
    float32_sums: bool = False  # whether the source rounds to float32 after each tree
    layout: Layout = "auto"

    def __post_init__(self) -> None:
        values = self.trees.values
        if self.link == "shares":
            sound = (values >= 0).all() and np.allclose(values.sum(axis=1), 1, rtol=0, atol=1e-9)
        elif self.link == "leaves":
            sound = self.layout != "branches"
        else:
            sound = values.shape[1] == 1 and self.base.ndim == 1 and self.trees.count % len(self.base) == 0
        if not (sound and np.isfinite(self.base).all() and 0 < self.gain < math.inf and math.isfinite(self.cut)):
            raise RegrowError("The model's leaves hold no usable shares or scores. Fit it again.")

    @property
    def outputs(self) -> int:
        if self.link in ("shares", "leaves"):
            return self.trees.values.shape[1] * (self.trees.count if self.link == "leaves" else 1)
        return max(2, len(self.base)) if self.link == "softmax" else 1

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return Tensor("float32", (self.outputs,))

    def lower(self, site: Site) -> Lowered:
        if self.trees.feature.max() >= site.inputs[0].size:
            raise ValueError("a tree reads a feature that the layer is not given")
        splits = lower_splits(self.trees, site.inputs[0].dtype)
        trees = splits.trees
        layout = self._choose_layout(splits)
        depth = max(trees.depth, 1)
        tables, positions = padded_tables(splits, depth) if layout == "padded" else compact_tables(splits)
        leaves = LeafTables(site.prefix, trees.values, positions)
        vote = self._lower_vote(trees, leaves, layout)

        context: dict[str, object] = {
            "layer": self,
            "layout": layout,
            "depth": depth,
            "trees": trees.count,
            "input": splits.input,
        }
        context |= {"mode": vote.mode, **vote.context}
        code, walks = 0, True
        if layout == "branches":
            branches = plan_branches(splits, leaves, vote, reorder=self.link == "shares")
            context |= vars(branches)
            code = branches.tests * CODE_PER_SPLIT
            # Branches need tables only to give probabilities, to settle near ties, and for screened NaN.
            walks = self.link not in ("identity", "exp") or bool(branches.screened)
        elif vote.mode == "lead":
            bounds = votes.lead_bounds(trees, leaves, vote, np.arange(trees.count))
            leaves.tables.append(Table("bound", bounds, "per tree: the lead that decides after it"))
        tables = tables + leaves.tables if walks else []
        context["walks"] = walks
        context["lanes"] = layout != "padded" and trees.count > 2 and walks_abreast(trees, site.inputs[0].size)
        context["rows_abreast"] = (
            layout == "compact" and vote.mode in ("winner", "float") and walks_abreast(trees, site.inputs[0].size)
        )
        decodes = self.link == "shares" and trees.count > 2 and self.outputs <= MOST_DECODED_CLASSES
        context["recalled"] = len(positions) * (decodes and len(positions) * self.outputs <= MOST_DECODED_VOTES)
        context["has"] = {table.name for table in tables}

        count = f"{trees.count:,} tree{'s' * (trees.count > 1)}"
        return Lowered(
            "layers/forest.c.j2",
            self.output(site.inputs),
            f"{count}, depth {trees.depth}, {(~trees.is_leaf).sum():,} splits, {layout} layout",
            tuple(tables),
            context,
            code=code,
        )

    def _choose_layout(self, splits: Splits) -> str:
        trees, size = splits.trees, padded_bytes(splits)
        if self.layout == "auto":
            return "padded" if size <= AUTO_PADDED_BYTES else "compact"
        if self.layout == "padded" and (trees.depth > MAX_PADDED_DEPTH or size > MAX_PADDED_BYTES):
            raise RegrowError(
                f"The trees are too deep to pad: depth {trees.depth} takes 2^{trees.depth} - 1 nodes for each of "
                f"{trees.count:,}, and the limits are depth {MAX_PADDED_DEPTH} and {MAX_PADDED_BYTES >> 20} MB. "
                "Use the compact layout, or fit with a smaller max_depth."
            )
        if self.layout == "branches" and len(trees.feature) > MAX_BRANCHES_NODES:
            raise RegrowError(
                f"The model has {len(trees.feature):,} nodes, and the branches layout takes "
                f"{MAX_BRANCHES_NODES:,} at most. Use the compact layout, or fit fewer or shallower trees."
            )
        return self.layout

    def _lower_vote(self, trees: Trees, leaves: LeafTables, layout: str) -> votes.Vote:
        if self.link == "shares":
            return votes.lower_shares(trees, leaves, layout, self.outputs)
        if self.link == "leaves":
            values = float_bits(leaves.values)
            return votes.Vote("leaves", values, context={"quick_at": leaves.add("quick", values, "its values' bits")})
        if self.link == "identity" and trees.count == 1 and self.gain == 1 and not self.base.any():
            return votes.lower_float(leaves, layout)
        gain = self.gain / math.log(2) if self.link in ("exp", "softmax") else self.gain
        cut = self.cut if self.link in ("softmax", "anomaly") else None
        return votes.lower_sums(trees, leaves, self.base, gain, cut, self.float32_sums)
