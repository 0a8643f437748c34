"""The graph of layers that holds every model, and the contract that a layer kind fulfils."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, cast

import numpy as np

from .cdata import C_TYPES, Member, Table
from .errors import RegrowError
from .kinds import InputType, Label, Task
from .learning.shape import Shape
from .limits import MAX_CLASSES, MAX_FEATURES


@dataclass(frozen=True)
class Tensor:
    dtype: InputType
    shape: tuple[int, ...]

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
    features: tuple[str, ...]
    named: bool  # whether the names are the user's, so that a table's columns match by name
    categories: tuple[tuple[str, ...], ...]  # per text feature; the device takes a position in it
    takes_nan: tuple[bool, ...]  # per feature: whether the source model defines an answer for NaN
    takes_unknown: tuple[bool, ...]  # per feature: the same for text that is not among its categories
    task: Task
    labels: tuple[Label, ...]
    target: str = ""

    def __post_init__(self) -> None:
        for what, count, limit in (
            ("features", len(self.features), MAX_FEATURES),
            ("classes", len(self.labels), MAX_CLASSES),
        ):
            if count > limit:
                raise RegrowError(f"The model has {count:,} {what}; the limit is {limit:,}. Use fewer.")
        per_feature = (self.features, self.categories, self.takes_nan, self.takes_unknown)
        if any(len(values) != self.input.size for values in per_feature):
            raise ValueError("the features do not match the input")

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
    feature_names: tuple[str, ...]  # C expressions that index the first input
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

    @property
    def flash(self) -> int:
        return sum(table.nbytes for table in self.tables) + self.code


class Layer(ABC):
    """A kind of layer: a frozen dataclass in `layers/<kind>.py`, with a template and a C kernel."""

    kinds: ClassVar[dict[str, type["Layer"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.kind = cls.__module__.rpartition(".")[2]
        Layer.kinds[cls.kind] = cls

    @abstractmethod
    def lower(self, site: Site) -> Lowered: ...


class Learns(Protocol):
    """A last layer of the kind "learner". Its template also defines the learning calls."""

    @property
    def shape(self) -> Shape: ...


@dataclass(frozen=True)
class Graph:
    """Layers in running order. Tensor 0 is the input, and tensor i + 1 is the output of layer i."""

    interface: Interface
    layers: tuple[Layer, ...]
    reads: tuple[tuple[int, ...], ...]  # per layer: the tensors that it reads

    def __post_init__(self) -> None:
        if not self.layers or len(self.reads) != len(self.layers):
            raise ValueError("each layer needs its inputs")
        if any(not 0 <= tensor <= index for index, reads in enumerate(self.reads) for tensor in reads):
            raise ValueError("a layer reads a tensor that does not exist yet")

    @property
    def learner(self) -> Learns | None:
        return cast(Learns, self.layers[-1]) if self.layers[-1].kind == "learner" else None

    @classmethod
    def chain(cls, interface: Interface, *layers: Layer) -> "Graph":
        return cls(interface, layers, tuple((index,) for index in range(len(layers))))
