"""What can be done with a running model, whether it runs in this process or on a board."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regrow_codegen.description import Description
from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface
from regrow_codegen.kinds import Label
from regrow_codegen.learning.shape import Shape

from . import labels, transfer
from .channel import Channel
from .model import Model
from .protocol import Command, Status
from .rows import as_rows, listed, sample_interface


@dataclass(frozen=True)
class State:
    samples: int
    learned: bool  # whether something learned is in service
    busy: bool  # with a training or a save
    spares: tuple[int | str, ...]  # the spare labels that have been claimed
    loaded: str  # what loading the storage gave at boot: "ok", "empty", "stale", "foreign" or "damaged"


class Session(ABC):
    training_budget = 2**32 - 1  # per request

    def __init__(self, channel: Channel, description: Description, model: Model | None) -> None:
        self.channel = channel
        self.description = description
        self.interface = description.interface
        self.model = model

    @abstractmethod
    def _answer(self, X: Any, output_bytes: int, left_out: int = 0) -> np.ndarray:
        """Per row, the bytes of a layer's output, with that many layers left out at the end; or with 0, the label's."""

    @abstractmethod
    def _add(self, rows: np.ndarray, targets: np.ndarray) -> None: ...

    @abstractmethod
    def _feed(self, samples: np.ndarray, restart: bool, answer_bytes: int) -> np.ndarray:
        """The bytes of the answers that fall due."""

    def _changed(self) -> None:  # noqa: B027
        """Called after each change to the samples or the trees."""

    @property
    def shape(self) -> Shape:
        if self.description.shape is None:
            raise RegrowError("This model is fixed. To have it learn, convert it with learning=regrow.Learning(...).")
        return self.description.shape

    @property
    def labels(self) -> tuple[Label, ...]:
        shape = self.description.shape
        return self.interface.labels + (self.state().spares if shape and shape.spares else ())

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        return np.array(self.labels)

    def predict(self, X: Any) -> np.ndarray:
        """Labels, values, or for a network that has neither, its outputs in real units."""
        if self.interface.task == "outputs":
            return self._in_real_units(self.raw_outputs(X))
        return labels.from_c(self.interface, self.labels, self._answer(X, 0).view("<i4"))

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.interface.task != "classes":
            raise RegrowError(
                "Only a classifier has probabilities. Use predict, or for anomalies score_samples. "
                "To read a network's outputs as logits, convert regrow.Network(file, labels=...)."
            )
        return self._outputs(X)[:, : len(self.labels)].astype(np.float64)

    def score_samples(self, X: Any) -> np.ndarray:
        """As IsolationForest's: from -1 to 0, and the lower, the more unusual."""
        if self.interface.task != "anomaly":
            raise RegrowError("Only an isolation forest has anomaly scores. Use predict or predict_proba.")
        return -self._outputs(X)[:, 0].astype(np.float64)

    def run(self, tensor: Any) -> np.ndarray:
        """The raw output for one raw input, both laid out as in the source file."""
        source, output, given = self.interface.input, self.interface.output, np.asarray(tensor)
        raw = replace(self.interface, input=replace(source, scale=0.0), named=False)
        rows = as_rows(raw, given.reshape(1, -1) if self.interface.features else given)
        if len(rows) != 1:
            raise RegrowError(f"run takes one input of the shape {source.shape}, and was given {given.shape}.")
        return self.raw_outputs(rows).reshape(output.shape) if output else self._outputs(rows)[0]

    def feed(self, samples: Any, restart: bool = False) -> np.ndarray:
        """Pushes a signal's next samples, one at a time.

        A window gives a prediction each time that one is due, and a recurrent network its outputs after each sample.
        """
        interface = self.interface
        if interface.hop:
            lone = len(interface.channels) == np.ndim(samples) == 1
            rows = as_rows(sample_interface(interface), np.reshape(samples, (-1, 1)) if lone else samples)
            return labels.from_c(interface, self.labels, self._feed(rows, restart, 4).view("<i4"))
        program = transfer.flashed(self).program
        if not program.stream:
            raise RegrowError(
                "Only a window, or a network that starts with fixed recurrent layers over steps by features, takes "
                "single samples. Give whole rows to predict."
            )
        sample, output = program.stream[0].site.inputs[0], program.fed_step.lowered.output
        rows = as_rows(Interface(sample, (), False, (), (), (), "outputs", ()), samples)
        return self._in_real_units(self._feed(rows, restart, output.nbytes).view(output.dtype).reshape(-1, output.size))

    def layer_outputs(self, X: Any) -> list[np.ndarray]:
        """Each layer's raw output, with a row per row."""
        tensors, rows = transfer.flashed(self).graph.tensors[1:], as_rows(self.interface, X)
        return [
            self._answer(rows, tensor.nbytes, len(tensors) - 1 - at).view(tensor.dtype).reshape(len(rows), -1)
            for at, tensor in enumerate(tensors)
        ]

    def raw_outputs(self, X: Any) -> np.ndarray:
        """The tensor that a network's file ends with, a row per row."""
        output = self.interface.output
        assert output is not None
        return self._answer(X, output.nbytes, self.interface.appended).view(output.dtype).reshape(-1, output.size)

    def _in_real_units(self, raw: np.ndarray) -> np.ndarray:
        output = self.interface.output
        return (raw.astype(np.float32) - output.zero) * np.float32(output.scale) if output and output.scale else raw

    def _outputs(self, X: Any) -> np.ndarray:
        shape, task = self.description.shape, self.interface.task
        width = shape.classes if shape else len(self.interface.labels) if task == "classes" else 1
        return self._answer(X, 4 * width).view(np.float32).reshape(-1, width)

    def add_samples(self, X: Any, y: Any = None) -> None:
        """Stores labelled rows. If any is refused, none is stored. An isolation forest takes no labels."""
        self._add(*self.lesson(X, y))
        self._changed()

    def lesson(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Rows and labels, checked and as the C takes them."""
        task, rows = self.shape.task, as_rows(self.interface, X)
        if np.isinf(rows).any():
            raise RegrowError(
                f"Row {np.isinf(rows).any(axis=1).argmax() + 1} has an infinite value. Use NaN for a missing one."
            )
        if task == "classes":
            distinct, which = labels.distinct_labels(y, len(rows))
            classes = np.array(self.classes_for(distinct), int)[which]
            targets = np.array(self.labels)[classes] if self.interface.integer_labels else classes
        else:
            targets = labels.values_for_c(y, len(rows)) if task == "value" else np.zeros(len(rows))
        return rows, targets.astype(np.int32)

    def classes_for(self, wanted: Sequence[Any]) -> list[int]:
        """The class of each label. New labels claim spare ones, if enough are left for all."""
        known, shape = self.labels, self.shape
        found = labels.match(self.interface, wanted, known)
        new = [label for label, index in zip(wanted, found, strict=True) if index is None]
        if len(new) > shape.classes - len(known):
            raise RegrowError(
                f"The model does not know the label {listed(new)}, "
                f"and has {shape.classes - len(known)} spare labels left. "
                f"It knows {listed(known)}. To allow new ones, set spare_labels."
            )
        for spare in [labels.as_spare(self.interface, label, shape.label_bytes) for label in new]:
            name, number = (spare.encode() + b"\0", 0) if isinstance(spare, str) else (b"", spare % 2**32)
            self.channel.ask(Command.NAME_LABEL, number, name)
        return [
            index
            for index in (labels.match(self.interface, wanted, self.labels) if new else found)
            if index is not None
        ]

    def retrain(self) -> bool:
        """Learns from the stored samples. False means that they would not help, and the model in service stays."""
        _ = self.shape
        status = Status.BUSY.value
        while status == Status.BUSY:
            status = self.channel.ask(Command.RETRAIN, self.training_budget, allowed=(Status.BUSY, Status.KEPT)).status
        self._changed()
        return status == Status.OK

    def reset(self) -> None:
        """Back to the factory model, with every sample wiped."""
        _ = self.shape
        self.channel.ask(Command.RESET)

    def state(self) -> State:
        name_bytes = self.shape.label_bytes
        reply = self.channel.ask(Command.STATUS)
        spares = tuple(
            name.rstrip(b"\0").decode(errors="replace") if name_bytes else number
            for number, name in struct.iter_unpack(f"<i{name_bytes}s", reply.data[4:])
        )
        return State(reply.value, bool(reply.data[0]), bool(reply.data[1]), spares, Status(reply.data[2]).name.lower())

    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """The stored rows and their labels, oldest first."""
        rows, targets = transfer.read_samples(self)
        return rows, self.classes_[targets] if self.interface.task == "classes" else targets

    def to_sklearn(self) -> Any:
        """The model in service, as a fitted scikit-learn estimator."""
        return transfer.read_estimator(self)

    def weights(self) -> list[dict[str, np.ndarray]]:
        """Of a network that learns: those in service, for each dense or recurrent layer that it ends with."""
        return transfer.read_weights(self)

    def pull(self) -> Model:
        """The model in service as a fixed model, with the samples."""
        return transfer.pull(self)

    def push(self, model: Model) -> None:
        """Puts another model's trees or weights in service, in place of the learned ones."""
        transfer.push(self, model)
        self._changed()
