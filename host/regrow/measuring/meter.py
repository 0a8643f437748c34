"""What a way of measuring gives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

UNITS = ("instructions", "cycles", "microseconds")


@dataclass(frozen=True)
class Lap:
    """The cost of one call or one layer, in the units that the meter can tell."""

    instructions: float | None = None
    cycles: float | None = None
    microseconds: float | None = None
    stack: int | None = None


class Meter(Protocol):
    def predict(self, row: np.ndarray) -> tuple[Lap, list[Lap]]:
        """The cost of a prediction, and of each layer."""

    def affords(self, lap: Lap) -> int:
        """How many rows of that cost can be measured in a few seconds."""

    def retrain(self, rows: np.ndarray, targets: np.ndarray) -> tuple[Lap, bool]:
        """Adds the samples. Gives the cost of retraining, and whether its model went into service."""
