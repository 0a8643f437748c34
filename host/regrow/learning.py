"""`regrow.Learning`: the settings for learning on the device."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regrow_codegen import limits
from regrow_codegen.errors import RegrowError, require_choice

SAMPLE_BITS = {"float32": 32, "int16": 16, "uint16": 16, "int8": 8, "uint8": 8}


@dataclass(frozen=True)
class Learning:
    """What is left as None is chosen for the model, and made smaller if `max_ram` needs it.

    capacity: samples that the device holds; 256.
    factory_data: (X, y) like those the model was fitted on. Only means of several rows reach the device.
    strategy: "blend" keeps what the factory model knew; "replace" learns from the user's samples alone.
    trees, max_depth: of the learned trees, which are sized apart from the factory's.
    sample_type: how samples are stored. A type narrower than the input's needs `factory_data` for its range.
    spare_labels: classes that a user may add.
    max_ram: bytes for the model's whole state.

    For a network:
    layers: "last", "all", or positions among the dense layers that it ends with and a simple RNN or GRU before them.
    optimiser: "sgd", "momentum" or "adam".
    learning_rate: as in PyTorch. By default it is scaled to each layer and sample, and falls with each epoch.
    epochs: passes over the samples, a sample per step; 10.
    shuffle: False takes the samples oldest first.
    truncate: the last steps of a sequence that the gradient goes back through; 16.
    """

    capacity: int | None = None
    factory_data: Any = field(default=None, repr=False)
    strategy: str = "blend"
    trees: int | None = None
    max_depth: int | None = None
    sample_type: str | None = None
    spare_labels: int = 0
    max_ram: int | None = None
    layers: str | Sequence[int] | None = None
    optimiser: str | None = None
    learning_rate: float | None = None
    epochs: int | None = None
    shuffle: bool = True
    truncate: int | None = None

    def __post_init__(self) -> None:
        require_choice("strategy", self.strategy, ("blend", "replace"))
        if self.sample_type is not None:
            require_choice("sample_type", self.sample_type, SAMPLE_BITS)
        if self.optimiser is not None:
            require_choice("optimiser", self.optimiser, ("sgd", "momentum", "adam"))
        if isinstance(self.layers, str):
            require_choice("layers", self.layers, ("last", "all"))
        elif self.layers is not None:
            positions = np.ravel(self.layers)
            if positions.dtype.kind not in "iu":
                raise RegrowError(
                    f"Learning's layers is {self.layers!r}. Give 'last', 'all', or positions such as [0, -1]."
                )
            object.__setattr__(self, "layers", tuple(positions.tolist()))
        if self.learning_rate is not None:
            if not isinstance(self.learning_rate, numbers.Real) or not 1e-30 < self.learning_rate < 1e30:
                raise RegrowError(f"Learning's learning_rate is {self.learning_rate!r}. Give a number above zero.")
            object.__setattr__(self, "learning_rate", float(self.learning_rate))
        object.__setattr__(self, "shuffle", bool(self.shuffle))
        for name, least, most in (
            ("capacity", 2, limits.MAX_CAPACITY),
            ("trees", 1, limits.MAX_LEARNED_TREES),
            ("max_depth", 1, limits.MAX_LEARNED_DEPTH),
            ("spare_labels", 0, limits.MAX_LEARNED_CLASSES - 1),
            ("max_ram", 1, 2**40),
            ("epochs", 1, limits.MAX_EPOCHS),
            ("truncate", 1, limits.MAX_TENSOR_VALUES),
        ):
            value = getattr(self, name)
            if value is None and name != "spare_labels":
                continue
            if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
                raise RegrowError(f"Learning's {name} is {value!r}. Give a whole number from {least} to {most:,}.")
            object.__setattr__(self, name, int(value))
