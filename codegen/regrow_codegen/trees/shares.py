"""The records of rg_shares.h, which hold a classifying leaf's shares exactly."""

import struct

import numpy as np


def class_bits(classes: int) -> int:
    return (classes - 1).bit_length()


def varint(value: int) -> bytes:
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.append(value & 0x7F | 0x80)
    return bytes(reversed(groups))


def encode_shares(shares: np.ndarray, weight: np.ndarray, classes: int) -> tuple[np.ndarray, bytes, bool]:
    """Each row's leaf value, the records, and whether any record holds doubles.

    `weight` is the total that each row's shares were divided by.
    """
    bits = class_bits(classes)
    usable = (weight >= 1) & (weight < 2 ** (31 - bits))
    total = np.where(usable, weight, 1).round().astype(np.int64)[:, None]
    counts = (shares * total).round().astype(np.int64)
    ratios = (counts / total == shares).all(axis=1) & (counts.sum(axis=1) == total[:, 0])
    counts //= np.gcd.reduce(counts, axis=1, keepdims=True).clip(1)

    leaves = shares.argmax(axis=1)
    records = bytearray()
    doubles = False
    for row in np.flatnonzero((shares.max(axis=1) != 1) | ((shares != 0).sum(axis=1) != 1)):
        leaves[row] = classes + len(records)
        present = np.flatnonzero(shares[row])
        present = present[np.argsort(shares[row, present], kind="stable")]
        if ratios[row]:
            entries = (counts[row, present] << bits | present).tolist()
            records += b"".join(map(varint, [int(counts[row].sum()), *entries]))
        else:
            doubles = True
            records += varint(0) + varint(len(present))
            for index in present.tolist():
                records += varint(index) + struct.pack(">d", shares[row, index])
    return leaves, bytes(records), doubles


def decode_counts(leaf: int, records: bytes, classes: int) -> np.ndarray:
    """The count of each class in a leaf whose record holds counts. A pure leaf counts one."""
    counts = np.zeros(classes, np.int64)
    if leaf < classes:
        counts[leaf] = 1
        return counts
    stream = iter(memoryview(records)[leaf - classes :])

    def read() -> int:
        value = 0
        while (byte := next(stream)) & 0x80:
            value = (value | byte & 0x7F) << 7
        return value | byte

    total = read()
    while counts.sum() < total:
        count, index = divmod(read(), 1 << class_bits(classes))
        counts[index] += count
    return counts
