"""A device's bank of learned trees as `Trees`, and back."""

from dataclasses import dataclass

import numpy as np

from ..cdata import bit_flags, float_bits
from ..errors import RegrowError
from ..trees.nodes import Trees
from ..trees.padded import pad
from ..trees.shares import class_bits, decode_counts, encode_shares
from ..trees.splits import without_splits_below
from .codes import threshold_codes, threshold_values, top_code
from .shape import Shape

PATH_UNIT = 1024  # an isolation tree's leaf counts 1024ths of a level


@dataclass(frozen=True)
class Bank:
    """Leaves hold class shares, a value, or the length of a path."""

    trees: tuple[Trees, ...]
    weight: int = 1
    factory_weight: int = 0
    usual_path: float = 0.0
    shortest_normal: float = 0.0


def read_bank(shape: Shape, data: bytes) -> Bank:
    bank = np.frombuffer(data, shape.bank.dtype)[0]
    nodes = (1 << shape.depth) - 1
    trees = []
    for tree in range(bank["trees"]):
        feature = bank["feature"][tree] // shape.code_bytes
        nan_right = np.unpackbits(bank["nan_right"][tree], count=nodes, bitorder="little").astype(bool)
        dummy = (bank["threshold"][tree] == top_code(shape)) & ~nan_right
        # Each dummy stands for whatever its left child does, and the root may be one too.
        real = np.arange(2 * nodes + 1)
        for level in reversed(range(shape.depth)):
            at = np.arange((1 << level) - 1, (2 << level) - 1)
            real[at] = np.where(dummy[at], real[2 * at + 1], at)
        left, right = (np.concatenate([real[side::2], np.full(nodes + 1, -1)]) for side in (1, 2))
        values = _leaf_values(shape, bank, tree)
        columns = [
            left,
            right,
            *(
                np.pad(part, (0, nodes + 1))
                for part in (feature, threshold_values(shape, feature, bank["threshold"][tree]), ~nan_right)
            ),
            np.pad(values.sum(axis=1), (nodes, 0)) * (shape.task == "classes"),
            np.pad(
                values / values.sum(axis=1, keepdims=True) if shape.task == "classes" else values, ((nodes, 0), (0, 0))
            ),
        ]
        for column in columns:
            column[0] = column[real[0]]
        trees.append(Trees.from_links(*columns))
    paths = (bank["usual_path"], bank["shortest_normal"]) if shape.task == "anomaly" else (0, 0)
    return Bank(
        tuple(trees), int(bank["weight"]), int(bank["factory_weight"]), *(int(path) / PATH_UNIT for path in paths)
    )


def _leaf_values(shape: Shape, bank: np.void, tree: int) -> np.ndarray:
    leaves = bank["leaf"][tree]
    if shape.task == "value":
        return leaves.view(np.float32).astype(np.float64)[:, None]
    if shape.task == "anomaly":
        return leaves[:, None] / PATH_UNIT
    distinct, which = np.unique(leaves, return_inverse=True)
    records = bank["records"].tobytes()
    return np.array([decode_counts(int(leaf), records, shape.classes) for leaf in distinct], np.float64)[which]


def share_records(trees: Trees, classes: int) -> tuple[np.ndarray, bytes]:
    """Each leaf's value in a bank, and the records. Shares that are no ratios of counts get 16 bits."""
    shares, first, which = np.unique(trees.values, axis=0, return_index=True, return_inverse=True)
    weight = trees.weight[trees.is_leaf][first]
    leaves, records, doubles = encode_shares(shares, weight, classes)
    if doubles:
        counts = (shares * 2**16).round()
        leaves, records, _ = encode_shares(counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=1), classes)
    return leaves[which.ravel()], records


def write_bank(shape: Shape, trees: Trees, usual_path: float = 0.0, shortest_normal: float = 0.0) -> bytes:
    """A bank in which these trees decide alone."""
    if shape.input != "float32":
        trees = without_splits_below(trees, np.iinfo(shape.input).min)
    if trees.count > shape.trees or trees.depth > shape.depth:
        raise RegrowError(
            f"The model has {trees.count} trees of depth {trees.depth}, and the device has room for {shape.trees} of "
            f"depth {shape.depth}. Push a smaller model, or flash one whose Learning has more trees or max_depth."
        )
    bank = np.zeros(1, shape.bank.dtype)[0]
    if shape.task == "classes":
        leaves, records = share_records(trees, shape.classes)
        if len(records) > shape.record_bytes:
            raise RegrowError(
                f"The model's mixed leaves take {len(records):,} bytes, and the device has room for "
                f"{shape.record_bytes:,}. Push a smaller model, or flash this one."
            )
        bank["records"][: len(records)] = np.frombuffer(records, np.uint8)
    elif shape.task == "value":
        leaves = float_bits(trees.values[:, 0])
    else:
        leaves = (trees.values[:, 0] * PATH_UNIT).round()
        bank["usual_path"], bank["shortest_normal"] = (
            round(usual_path * PATH_UNIT),
            round(shortest_normal * PATH_UNIT),
        )
    slots, used, features = pad(trees, shape.depth), slice(trees.count), trees.feature.clip(0)
    bank["trees"], bank["weight"] = trees.count, 1
    bank["leaf"][used] = leaves[slots.leaf]
    bank["feature"][used] = slots.spread(features * shape.code_bytes, 0)
    bank["threshold"][used] = slots.spread(threshold_codes(shape, features, trees.threshold), top_code(shape))
    bank["nan_right"][used] = bit_flags(slots.spread(~trees.nan_left, 0))
    return bank.tobytes()


def worst_record_bytes(samples: int, depth: int, classes: int) -> int:
    """The most that one tree's records can take, whatever its samples are."""
    leaves = min(1 << depth, samples // 2)
    entries = min(leaves * classes, samples)

    def varints(count: int, low_bits: int) -> int:
        # A varint has a further byte only where its count is large, and the counts add up to `samples`.
        return count + sum(min(count, samples >> max(bits - low_bits, 0)) for bits in (7, 14, 21))

    return varints(leaves, 0) + varints(entries, class_bits(classes))
