"""The shape of what a device learns: how its samples are coded, and the bank that holds its trees or weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ..cdata import Member, Struct, unsigned_for
from ..kinds import InputType, Task
from ..limits import MAX_LEARNED_CLASSES, MAX_LEARNED_DEPTH, MAX_LEARNED_TREES

LABEL_BYTES = 24  # of a spare text label's name, with its terminating zero
HEADER_BYTES = 32  # of a commit in storage


@dataclass(frozen=True)
class Shape:
    task: Task
    input: InputType
    features: int
    capacity: int
    code: Literal["uint8", "uint16", "uint32"]
    grid: tuple[int, ...]  # a word per feature; none where samples keep their own values
    classes: int  # spares included; 1 for the other tasks
    spares: int
    label_bytes: int  # 0 where labels are integers
    trees: int = 0
    depth: int = 0
    record_bytes: int = 0  # of the mixed leaves' shares
    max_weight: int = 0  # of one learned tree in the vote
    max_factory_weight: int = 0  # of one factory tree
    weights: int = 0  # of a network, which has no trees

    def __post_init__(self) -> None:
        if not (
            0 <= self.spares < self.classes <= MAX_LEARNED_CLASSES
            and (self.weights > 0 or (0 < self.trees <= MAX_LEARNED_TREES and 0 < self.depth <= MAX_LEARNED_DEPTH))
            and len(self.grid) in (0, self.features)
        ):
            raise ValueError("the learning plan is out of range")

    @property
    def code_bytes(self) -> int:
        return np.dtype(self.code).itemsize

    @property
    def target(self) -> str:
        return "uint32" if self.task == "value" else "uint8"

    @property
    def leaf(self) -> str:
        if self.task == "classes":
            return unsigned_for(self.classes + self.record_bytes)
        return "uint32" if self.task == "value" else "uint16"

    @property
    def offset(self) -> str:
        return unsigned_for((self.features - 1) * self.code_bytes)

    @property
    def tree_weight(self) -> str:
        return unsigned_for(max(self.max_weight, self.max_factory_weight))

    @cached_property
    def bank(self) -> Struct:
        if self.weights:
            parts = (
                Member("classes", "uint32", (), "that it was trained on"),
                Member("weights", "float32", (self.weights,)),
            )
            return Struct("bank", parts, "Learned weights: each layer's biases, then a row of outputs per input.")
        nodes = (1 << self.depth) - 1
        members = [
            Member("trees", "uint8", (), "in use"),
            Member("weight", self.tree_weight, (), "of each of them in the vote"),
            Member("factory_weight", self.tree_weight, (), "of each factory tree"),
        ]
        if self.task == "anomaly":
            members += [Member("usual_path", "uint32"), Member("shortest_normal", "uint32")]
        members += [
            Member("threshold", self.code, (self.trees, nodes)),
            Member("leaf", self.leaf, (self.trees, nodes + 1)),
            Member("feature", self.offset, (self.trees, nodes)),
            Member("nan_right", "uint8", (self.trees, nodes // 8 + 1)),
        ]
        if self.task == "classes":
            members.append(Member("records", "uint8", (max(self.record_bytes, 1),)))
        return Struct("bank", tuple(members), "Learned trees, in the padded layout.")

    @property
    def sample_bytes(self) -> int:
        return np.dtype(self.target).itemsize + self.features * self.code_bytes

    @property
    def commit_bytes(self) -> int:
        """The most that a commit takes, less the positions of its samples."""
        labels = (4 * self.classes + self.spares * self.label_bytes) * (self.task == "classes")
        return HEADER_BYTES + 2 + labels + 4 * len(self.grid) + self.bank.nbytes

    def storage_bytes(self, block: int = 1, write: int = 1) -> int:
        """The smallest storage area that rg_geometry.h accepts, and any larger one too."""

        def rounded(size: int, unit: int) -> int:
            return -(-size // unit) * unit

        record = rounded(self.sample_bytes, write)
        page = rounded(record, block)
        per_page = min(page // record, 8192)
        log = rounded(self.capacity, per_page) // per_page * page * (2 if per_page > 1 else 1)
        narrow, wide = (
            2 * rounded(self.commit_bytes + self.capacity * position, max(block, write, 8)) + log for position in (1, 2)
        )
        return narrow if wide // self.sample_bytes <= 256 else wide
