"""The one lowering of a forest's vote to fixed point, for every layout.

The quick count is used only when its margin exceeds its rounding error. Otherwise the emitted code
adds the source's own doubles in the source's own order.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..cdata import Table, float_bits, narrow, word_pairs
from .leaves import LeafTables
from .nodes import Trees
from .shares import class_bits, encode_shares

MAX_PACKED_CLASSES = 17  # rg_packed_t has nine words
MAX_PACKED_TREES = 1023  # beyond it a 16-bit field is too coarse


@dataclass
class Vote:
    """What the forest's template needs. `quick` has one row per outcome: what its leaves add or return."""

    mode: str
    quick: np.ndarray
    context: dict[str, Any] = field(default_factory=dict)
    doubt: int = 0  # in the mode "lead": a bound on the sum's rounding error


def vote_bits(weight: int) -> int:
    """Bits after the point with which votes of this total weight stay within 2^31."""
    return min(22, 31 - weight.bit_length())


def lower_shares(trees: Trees, leaves: LeafTables, layout: str, classes: int) -> Vote:
    """For trees whose leaves hold class shares, which are averaged."""
    shares, count = leaves.values, trees.count
    width = shares.shape[1]
    leaf, records, doubles = encode_shares(shares, trees.weight[trees.is_leaf][leaves.example], width)
    if count == 1 or width == 1:
        vote = Vote("winner", narrow(shares.argmax(axis=1)))
    elif layout == "compact" or width > MAX_PACKED_CLASSES or count > MAX_PACKED_TREES:
        vote = Vote("records", leaf)
    elif width == 2:
        vote = _lower_lead(trees, leaves)
    else:
        vote = _lower_packed(count, shares)
    if vote.mode != "records" and layout != "branches":
        comment = {"winner": "the class", "lead": "the lead of class 1", "packed": "the packed votes"}
        vote.context["quick_at"] = leaves.add("quick", vote.quick, comment[vote.mode])
    vote.context |= {
        "shares_at": leaves.add("shares", narrow(leaf), "a class, or a record as rg_shares.h describes"),
        "doubles": doubles,
        "class_bits": class_bits(width),
        "bits": vote_bits(count),
        "classes": classes,
    }
    leaves.tables.append(Table("records", np.frombuffer(records, np.uint8), "the mixed leaves' exact shares"))
    return vote


def _lower_packed(count: int, shares: np.ndarray) -> Vote:
    one = 1 << ((65534 - count) // count).bit_length() - 1
    scaled = shares * one
    fields = np.column_stack([scaled.round(), (scaled != scaled.round()).any(axis=1)]).astype(np.uint32)
    fields = np.pad(fields, ((0, 0), (0, fields.shape[1] % 2)))
    sure_majority = (count * one + count) // 2 + 1
    return Vote("packed", fields[:, ::2] | fields[:, 1::2] << 16, {"bias": 0x8000 - sure_majority})


def _lower_lead(trees: Trees, leaves: LeafTables) -> Vote:
    # The low bits count rounded leaves, so a sum of exactly zero is a true tie.
    low_bits = trees.count.bit_length()
    scaled = leaves.values * (1 << 29 - 2 * low_bits)
    rounded = (scaled != scaled.round()).any(axis=1)
    lead = ((scaled[:, 1] - scaled[:, 0]).round().astype(np.int64) << low_bits) + rounded
    return Vote("lead", lead.astype(np.int32), {"start": [0], "exact_ties": True}, trees.count + 2 << low_bits)


def _reach(trees: Trees, per_leaf: np.ndarray) -> np.ndarray:
    """The largest magnitude in each tree."""
    return np.maximum.reduceat(np.abs(per_leaf), trees.first_leaves)


def lead_bounds(trees: Trees, leaves: LeafTables, vote: Vote, order: np.ndarray) -> np.ndarray:
    """After each tree in that order: how far from zero the lead must be for the later ones not to matter."""
    reach = _reach(trees, vote.quick.astype(np.int64)[leaves.outcome])[order]
    return (reach.sum() - np.cumsum(reach) + vote.doubt).astype(np.int32)


def lower_float(leaves: LeafTables, layout: str) -> Vote:
    """For one tree whose leaves are the answers themselves."""
    vote = Vote("float", float_bits(leaves.values[:, 0]))
    if layout != "branches":
        vote.context["quick_at"] = leaves.add("quick", vote.quick, "the value's bits")
    return vote


def lower_sums(
    trees: Trees, leaves: LeafTables, base: np.ndarray, gain: float, cut: float | None, narrow_sums: bool
) -> Vote:
    """For trees whose leaves add up to one score per output, times the gain.

    With a `cut` the scores choose a class: one score by exceeding it, several by being the largest.
    """
    outputs = len(base)
    values = leaves.values[:, 0]
    reach = _reach(trees, values[leaves.outcome]).reshape(outputs, -1).sum(axis=1)
    largest = ((reach + np.abs(base)).max() + abs(cut or 0)) * gain
    exponent = max(int(np.frexp(largest)[1]) - (30 if cut is None else 29), -120)
    scale = np.ldexp(gain, -exponent)
    quick = (values * scale).round().astype(np.int32)
    shift = cut if cut and outputs == 1 else 0.0
    vote = Vote("sums" if outputs > 1 else "value" if cut is None else "lead", quick)
    start = ((base - shift) * scale).round().astype(np.int32)
    leaves.tables.append(Table("start", start, "per output: its score before any tree"))
    vote.context = {
        "start": start.tolist(),
        "shift": round(shift * scale),
        "exponent": exponent,
        "quick_at": leaves.add("quick", quick, f"the score, in units of 2^{exponent}"),
    }
    if cut is not None:
        # A sum kept in float32 may be off by half its last place, 2^5 units, at each addition.
        vote.doubt = (trees.count // outputs + 2) * (65 if narrow_sums else 1)
        vote.context |= {
            "doubt": vote.doubt,
            "exact_at": leaves.add("exact", word_pairs(leaves.values), "the score as a double"),
            "cut": int(np.float64(cut).view(np.uint64)),
            "exact_ties": False,
        }
        leaves.tables.append(Table("base", word_pairs(base.astype(np.float64)), "per output, as a double"))
    return vote
