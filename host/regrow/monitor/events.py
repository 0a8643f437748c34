"""What happens on a watched board."""

import struct
from dataclasses import dataclass

import numpy as np

from regrow_codegen.graph import Interface
from regrow_codegen.kinds import Label

from ..protocol import Reply


@dataclass(frozen=True)
class Reading:
    row: np.ndarray
    prediction: Label | None = None  # None where the board has no link, or the rows come faster than it answers
    details: tuple[float, ...] = ()  # the probabilities, or an anomaly score
    ticks: int = 0  # that the prediction took

    @property
    def confidence(self) -> float | None:
        return max(self.details, default=None)


@dataclass(frozen=True)
class Text:
    """A line that the board printed."""

    text: str


@dataclass(frozen=True)
class Notice:
    """A line from Regrow."""

    text: str


Event = Reading | Text | Notice


def decode(interface: Interface, labels: tuple[Label, ...], message: Reply, row: np.ndarray | None) -> Reading:
    """A reply to OBSERVE for that row, or with None a reading, which ends with its own."""
    data, source = message.data, interface.input
    if row is None:
        data, row = data[: -source.nbytes], np.frombuffer(data[-source.nbytes :], source.dtype)
    ticks, *details = struct.unpack(f"<I{len(data) // 4 - 1}f", data)
    word = message.value.to_bytes(4, "little")
    prediction: Label = int.from_bytes(word, "little", signed=True)
    if interface.task == "value":
        prediction = float(str(np.frombuffer(word, "<f4")[0]))
    elif not interface.integer_labels and message.value < len(labels):
        prediction = labels[message.value]
    return Reading(row, prediction, tuple(details[: len(labels) or None]), ticks)
