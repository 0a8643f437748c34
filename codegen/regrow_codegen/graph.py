"""The graph of layers that holds every model, and the contract that a layer kind fulfils."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Protocol, cast

import numpy as np

from .cdata import C_TYPES, Member, Table
from .errors import RegrowError
from .kinds import InputType, Label, Task
from .learning.shape import Shape
from .limits import MAX_CLASSES, MAX_FEATURES, MAX_LAYERS, MAX_TENSOR_VALUES


@dataclass(frozen=True)
class Tensor:
    dtype: InputType
    shape: tuple[int, ...]  # a network's has its channels last
    scale: float = 0.0  # if it is quantised, a value stands for (value - zero) * scale
    zero: int = 0

    def __post_init__(self) -> None:
        if min(self.shape, default=1) < 1 or not (0 <= self.scale < math.inf and -128 <= self.zero <= 255):
            raise ValueError("a tensor is empty, or has an unusable scale")
        if self.size > MAX_TENSOR_VALUES:
            raise RegrowError(
                f"A tensor has {self.size:,} values; the limit is {MAX_TENSOR_VALUES:,}. Use a smaller model."
            )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * np.dtype(self.dtype).itemsize

    @property
    def ctype(self) -> str:
        return C_TYPES[self.dtype]


@dataclass(frozen=True)
class Interface:
    """What a model takes and gives, in its user's own names."""

    input: Tensor
    features: tuple[
        str, ...
    ]  # none where the input is a tensor from a network's file; then the same goes for the next four
    named: bool  # whether the names are the user's, so that a table's columns match by name
    categories: tuple[tuple[str, ...], ...]  # per text feature; the device takes a position in it
    takes_nan: tuple[bool, ...]  # per feature: whether the source model defines an answer for NaN
    takes_unknown: tuple[bool, ...]  # per feature: the same for text that is not among its categories
    task: Task
    labels: tuple[Label, ...]
    target: str = ""
    output: Tensor | None = None  # the tensor that a network's file ends with
    appended: int = 0  # the layers after that one
    unread: tuple[int, ...] = ()  # features that a Pipeline drops, so that their values may be anything
    channels: tuple[str, ...] = ()  # where the input is a window of sensor samples, by these
    hop: int = 0  # then the samples from one answer to the next

    def __post_init__(self) -> None:
        for what, count, limit in (
            ("features", len(self.features), MAX_FEATURES),
            ("classes", len(self.labels), MAX_CLASSES),
        ):
            if count > limit:
                raise RegrowError(f"The model has {count:,} {what}; the limit is {limit:,}. Use fewer.")
        per_feature = (self.features, self.categories, self.takes_nan, self.takes_unknown)
        if any(len(values) != self.input.size * bool(self.features) for values in per_feature):
            raise ValueError("the features do not match the input")
        if (self.channels or self.hop) and (self.hop < 1 or self.input.shape[1:] != (len(self.channels),)):
            raise ValueError("the channels do not match the input")

    @property
    def integer_labels(self) -> bool:
        """Whether C sees the labels themselves, rather than an enum."""
        return all(not isinstance(label, str) and label == int(label) and abs(label) < 2**31 for label in self.labels)


@dataclass(frozen=True)
class Site:
    """Where a layer stands in a model."""

    model: str  # the prefix of the model's C names
    name: str  # the layer's name, unique in the model
    inputs: tuple[Tensor, ...]
    interface: Interface
    feature_names: Sequence[object]  # C expressions that index the first input
    core: str

    @property
    def prefix(self) -> str:
        return f"{self.model}_{self.name}"


@dataclass(frozen=True)
class Lowered:
    """A layer, ready for its template.

    The template defines `<prefix>_run(state, inputs..., output)`. A layer that can end a graph also
    defines `<prefix>_decide(state, inputs...)`, which returns a class's position or the value.
    """

    template: str
    output: Tensor
    description: str
    tables: tuple[Table, ...] = ()
    context: Mapping[str, object] = field(default_factory=dict)
    state: Member | None = None  # kept between calls, as `state-><layer name>`; all zeros at boot
    scratch: int = 0  # bytes of the shared buffer that it needs while it runs
    code: int = 0  # bytes of constants outside the tables; estimated where they are machine code
    macs: int = 0  # multiplications by a weight
    steps: int = 0  # in time, of a window or a recurrent layer. Its output has one axis if it is only the last step's.
    # Per input: if the output starts this many bytes before it, or more, it may overwrite it.
    leads: tuple[int | None, ...] = ()

    @property
    def flash(self) -> int:
        return sum(table.nbytes for table in self.tables) + self.code


class Layer(ABC):
    """A kind of layer: a frozen dataclass in `layers/<kind>.py`, with a template and a C kernel."""

    kinds: ClassVar[dict[str, type["Layer"]]] = {}
    kind: ClassVar[str]
    neural: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.kind = cls.__module__.rpartition(".")[2]
        Layer.kinds[cls.kind] = cls

    @abstractmethod
    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        """Raises ValueError if the layer cannot take these inputs."""

    @abstractmethod
    def lower(self, site: Site) -> Lowered: ...

    def one_step(self, steps: int) -> "Layer | None":
        """The same layer for one of that many steps in time, if it can work so."""
        return None

    def read_by(self, readers: Sequence["Layer"]) -> "Layer":
        """The same layer, free to leave out the outputs that none of these reads."""
        return self


class Learns(Protocol):
    """A last layer of the kind "learner" or "tuner". Its template also defines the learning calls."""

    @property
    def shape(self) -> Shape: ...


@dataclass(frozen=True)
class Loss:
    """What quantising to int8 cost, measured on the calibration rows."""

    rows: int
    largest_error: float  # in an output
    changed: float | None = None  # the share of the labels
    score_before: float | None = None  # accuracy or R squared, if the rows came with labels
    score_after: float | None = None

    def describe(self) -> str:
        parts = [f"int8, on {self.rows:,} calibration rows: outputs move by {self.largest_error:.3g} at most"]
        if self.changed is not None:
            parts.append(f"{self.changed:.2%} of the labels change")
        if self.score_before is not None:
            name = "R squared" if self.changed is None else "accuracy"
            parts.append(f"{name} goes from {self.score_before:.4f} to {self.score_after:.4f}")
        return "; ".join(parts)


@dataclass(frozen=True)
class Graph:
    """Layers in running order. Tensor 0 is the input, and tensor i + 1 is the output of layer i."""

    interface: Interface
    layers: tuple[Layer, ...]
    reads: tuple[tuple[int, ...], ...]  # per layer: the tensors that it reads
    loss: Loss | None = None

    def __post_init__(self) -> None:
        if not self.layers or len(self.reads) != len(self.layers):
            raise ValueError("each layer needs its inputs")
        if any(not 0 <= tensor <= index for index, reads in enumerate(self.reads) for tensor in reads):
            raise ValueError("a layer reads a tensor that does not exist yet")
        if len(self.layers) > MAX_LAYERS:
            raise RegrowError(f"The model has {len(self.layers):,} layers; the limit is {MAX_LAYERS:,}. Use fewer.")

    @property
    def learner(self) -> Learns | None:
        return cast(Learns, self.layers[-1]) if self.layers[-1].kind in ("learner", "tuner") else None

    @property
    def neural(self) -> bool:
        return any(layer.neural for layer in self.layers)

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        tensors = [self.interface.input]
        for layer, reads in zip(self.layers, self.reads, strict=True):
            tensors.append(layer.output(tuple(tensors[tensor] for tensor in reads)))
        return tuple(tensors)

    @classmethod
    def chain(cls, interface: Interface, *layers: Layer) -> "Graph":
        return cls(interface, layers, tuple((index,) for index in range(len(layers))))
