"""`regrow.Learning`: the settings for learning on the device."""

import numbers
from dataclasses import dataclass, field
from typing import Any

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
    """

    capacity: int | None = None
    factory_data: Any = field(default=None, repr=False)
    strategy: str = "blend"
    trees: int | None = None
    max_depth: int | None = None
    sample_type: str | None = None
    spare_labels: int = 0
    max_ram: int | None = None

    def __post_init__(self) -> None:
        require_choice("strategy", self.strategy, ("blend", "replace"))
        if self.sample_type is not None:
            require_choice("sample_type", self.sample_type, SAMPLE_BITS)
        for name, least, most in (
            ("capacity", 2, limits.MAX_CAPACITY),
            ("trees", 1, limits.MAX_LEARNED_TREES),
            ("max_depth", 1, limits.MAX_LEARNED_DEPTH),
            ("spare_labels", 0, limits.MAX_LEARNED_CLASSES - 1),
            ("max_ram", 1, 2**40),
        ):
            value = getattr(self, name)
            if value is None and name != "spare_labels":
                continue
            if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
                raise RegrowError(f"Learning's {name} is {value!r}. Give a whole number from {least} to {most:,}.")
            object.__setattr__(self, name, int(value))
