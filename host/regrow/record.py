"""What training found out about a model. It is kept in the model's file, for the report."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Score:
    metric: str  # "accuracy" or "r2"
    value: float
    baseline: float  # of always answering with the training rows' most usual class, or their mean
    held_out: str  # which rows, in words
    confusion: np.ndarray | None = None  # true labels by predicted ones, in the model's order

    def describe(self) -> str:
        plain = "the majority class" if self.metric == "accuracy" else "the mean"
        return f"{self.metric} {self.value:.3f} on {self.held_out}; {plain} alone gets {self.baseline:.3f}"


@dataclass(frozen=True)
class Gain:
    """Means over groups that the factory model never saw. Each taught the C, and was tested on its later rows."""

    before: float
    after: float
    groups: int
    taught: int  # samples per group

    def describe(self, metric: str) -> str:
        return (
            f"learning on the device takes {metric} from {self.before:.3f} to {self.after:.3f}, "
            f"when each of {self.groups} unseen groups teaches it about {self.taught:,} samples"
        )


@dataclass(frozen=True)
class Trial:
    name: str
    score: float
    flash: int  # of constants
    ram: int  # of state
    instructions: float | None = None
    verdict: str = ""  # "chosen", or what it needs too much of

    @property
    def outcome(self) -> str:
        return self.verdict if self.verdict in ("", "chosen") else f"needs {self.verdict}"


@dataclass(frozen=True)
class Build:
    """Of a linked program that holds only the model: its code, its constants and its state."""

    board: str
    flash: int
    ram: int  # with the stack
    instructions: float | None = None  # in the worst prediction measured; on AVR its cycles

    def describe(self) -> str:
        work = "" if self.instructions is None else f", and {self.instructions:,.0f} instructions at most to predict"
        return f"built for {self.board}: {self.flash:,} bytes of flash, {self.ram:,} of RAM with the stack{work}"


@dataclass(frozen=True)
class Record:
    score: Score | None = None
    gain: Gain | None = None
    board: str = ""
    trials: tuple[Trial, ...] = ()
    build: Build | None = None

    def lines(self) -> list[str]:
        lines = [part.describe() for part in (self.build, self.score) if part]
        return lines + ([self.gain.describe(self.score.metric)] if self.gain and self.score else [])
