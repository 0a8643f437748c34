"""Turns a float32 graph's neural layers into int8 ones, given the ranges that their tensors take.

Weights get a scale per output channel. So does a tensor, wherever the layers that read it can take that
into their own constants: a model's input features above all, whose sizes may differ a thousandfold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..graph import Graph, Layer, Tensor
from ..layers.activation import Activation
from ..layers.answer import Answer
from ..layers.arrange import Arrange
from ..layers.convolution import Convolution
from ..layers.dense import Dense
from ..layers.elementwise import Elementwise
from ..layers.pool import Pool
from ..layers.scale import Scale
from .window import Window

WIDEST_RATIO = 8  # between two hidden channels' ranges, since a rarely active one may be larger on other rows
NOISIER = 1.5
FIXED = {"sigmoid": (1 / 256, -128), "tanh": (1 / 128, 0)}  # scale and zero point
SATURATES = {"sigmoid": 8.0, "tanh": 4.0}


@dataclass(frozen=True, eq=False)
class Spread:
    """Per channel, which is the last axis."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray


@dataclass(frozen=True, eq=False)
class Coded:
    """An int8 tensor of the new graph. A value stands for (value - zero) * scale * unit + offset."""

    index: int
    scale: float
    zero: int
    unit: np.ndarray = field(default_factory=lambda: np.ones(1))
    offset: np.ndarray = field(default_factory=lambda: np.zeros(1))


def quantise(graph: Graph, spreads: Sequence[Spread], end: int) -> Graph:
    """`spreads` has one per tensor. Layers from `end` on stay in float32, and so does the model's output."""
    return _Quantiser(graph, spreads, end).run()


class _Quantiser:
    def __init__(self, graph: Graph, spreads: Sequence[Spread], end: int) -> None:
        self.graph, self.spreads, self.end = graph, spreads, end
        self.layers: list[Layer] = []
        self.reads: list[tuple[int, ...]] = []
        self.floats: dict[int, int] = {0: 0}  # by tensor of the old graph
        self.coded: dict[int, Coded] = {}

    def run(self) -> Graph:
        graph = self.graph
        for at, (layer, reads) in enumerate(zip(graph.layers, graph.reads, strict=True)):
            follows = any(read in self.coded and read not in self.floats for read in reads)
            if self._takes_scores(at) and follows:
                self.floats[at + 1] = self._add(layer, self.coded[reads[0]].index)
            elif at < self.end and isinstance(layer, Convolution):
                self.coded[at + 1] = self._convolution(layer, reads[0], at + 1)
            elif at < self.end and follows and isinstance(layer, Scale):
                self.coded[at + 1] = self._convolution(_as_depthwise(layer, graph.tensors[at + 1]), reads[0], at + 1)
            elif at < self.end and follows and isinstance(layer, Pool | Elementwise | Activation | Arrange):
                self.coded[at + 1] = self._unweighted(layer, [self._coded(read) for read in reads], at + 1)
            elif isinstance(layer, Scale) and self._only_weighted(at + 1) and reads[0] in self.floats:
                self.coded[at + 1] = self._as_it_is(layer, reads[0], at + 1) or self._entry(layer, reads[0], at + 1)
            else:
                self.floats[at + 1] = self._add(layer, *map(self._float, reads))
        self._float(len(graph.layers))
        return replace(graph, layers=tuple(self.layers), reads=tuple(self.reads))

    def _add(self, layer: Layer, *reads: int) -> int:
        self.layers.append(layer)
        self.reads.append(reads)
        return len(self.layers)

    def _readers(self, tensor: int) -> list[tuple[int, Layer]]:
        return [(at, self.graph.layers[at]) for at, reads in enumerate(self.graph.reads) if tensor in reads]

    def _takes_scores(self, at: int) -> bool:
        """Whether it is a classifier's answer that no user needs the float32 scores of."""
        interface = self.graph.interface
        return isinstance(self.graph.layers[at], Answer) and interface.task == "classes" and not interface.appended

    def _only_weighted(self, tensor: int) -> bool:
        readers = self._readers(tensor)
        return bool(readers) and all(at < self.end and isinstance(layer, Convolution) for at, layer in readers)

    def _float(self, tensor: int) -> int:
        if tensor not in self.floats:
            coded = self.coded[tensor]
            self.floats[tensor] = self._add(Scale.of(coded.zero, coded.scale * coded.unit, coded.offset), coded.index)
        return self.floats[tensor]

    def _coded(self, tensor: int) -> Coded:
        if tensor not in self.coded:
            self.coded[tensor] = self._entry(Scale.of(), tensor, tensor)
        return self.coded[tensor]

    def _entry(self, scaling: Scale, source: int, tensor: int) -> Coded:
        """Scales the float32 source and quantises it, in one layer."""
        coded = self._coding(tensor, own_units=True, own_offsets=True, entry=True)
        both = scaling.then(Scale.of(coded.offset, np.divide(1, coded.unit, where=coded.unit > 0, out=0 * coded.unit)))
        return replace(coded, index=self._add(replace(both, scale=coded.scale, zero=coded.zero), self.floats[source]))

    def _as_it_is(self, scaling: Scale, source: int, tensor: int) -> Coded | None:
        """An 8-bit input needs no scaling of its own, if its features' ranges are so alike that weights lose little."""
        given, spread = self.graph.tensors[source], self.spreads[tensor]
        (_, first), *others = self._readers(tensor)
        if (
            given.dtype not in ("int8", "uint8")
            or others
            or not isinstance(first, Dense)
            or (scaling.factor <= 0).any()
        ):
            return None
        channels = first.window.channels
        if channels % len(scaling.factor) or channels % len(spread.low):
            return None
        factor, span = np.resize(scaling.factor, channels), np.resize(spread.high - spread.low, channels)
        weights = np.abs(first.weights[0])
        # Rounding's noise goes with the largest weight, times the size of the inputs.
        plain = (weights * factor[:, None]).max(axis=0) * np.sqrt(np.mean((span / factor) ** 2))
        if plain.sum() > NOISIER * (weights * span[:, None]).max(axis=0).sum():
            return None
        index, zero = self.floats[source], -128 * (given.dtype == "uint8")
        if zero:
            index = self._add(Activation("none", scale=1.0, zero=zero), index)
        return Coded(index, 1.0, zero, scaling.factor, scaling.shift - scaling.centre * scaling.factor)

    def _coding(self, tensor: int, own_units: bool = False, own_offsets: bool = False, entry: bool = False) -> Coded:
        """The flags say what the layer that writes the tensor can do; what its readers can do decides the rest."""
        spread, readers = self.spreads[tensor], self._readers(tensor)
        low, high = spread.low, spread.high
        for at, layer in readers:
            if isinstance(layer, Convolution) and at < self.end:
                own_units &= layer.window.channels % len(low) == 0
                own_offsets &= not layer.window.padded
            elif at < self.end and (
                isinstance(layer, Pool | Elementwise | Activation | Arrange | Scale) or self._takes_scores(at)
            ):
                own_units = False
                if len(readers) == 1 and isinstance(layer, Activation) and layer.function in SATURATES:
                    low, high = (
                        part.clip(-SATURATES[layer.function], SATURATES[layer.function]) for part in (low, high)
                    )
        if own_units and own_offsets:
            return Coded(0, 1 / 255, -128, high - low if entry else _floored(high - low), low)
        unit = np.maximum(high, -low) if own_units else np.ones(1)
        unit = np.where(unit > 0, unit, 1) if entry else _floored(unit)
        least, most = (low / unit).min(initial=0), (high / unit).max(initial=0)
        scale = float(np.float32((most - least) / 255)) or 1.0
        return Coded(0, scale, int(np.round(-128 - least / scale)), unit)

    def _convolution(self, layer: Convolution, source: int, tensor: int) -> Coded:
        x = self._coded(source)
        y = self._coding(tensor, own_units=layer.clamp != "relu6", own_offsets=layer.clamp == "none")
        outputs, channels = len(layer.bias), layer.window.channels

        def by_input(values: np.ndarray) -> np.ndarray:
            values = np.resize(values if channels % len(values) == 0 else values.mean(), channels)
            return values.repeat(layer.fan) if layer.depthwise else values[:, None]

        unit, offset = by_input(x.unit), by_input(x.offset)
        weights = layer.weights * unit * x.scale / (y.unit * y.scale)  # output steps per input step
        bias = (layer.bias + (layer.weights * offset).sum(axis=(0, 1)) - y.offset) / (y.unit * y.scale)
        gains = np.maximum(np.abs(weights).max(axis=(0, 1)) / 127, np.maximum(np.abs(bias) / 2**28, 2**-22))
        whole = np.round(weights / gains)
        # The bias takes up what rounding the weights does to the mean row.
        mean = np.divide(by_input(self.spreads[source].mean) - offset, unit * x.scale, where=unit > 0, out=0 * unit)
        bias = bias / gains + ((weights / gains - whole) * mean).sum(axis=(0, 1))
        quantised = replace(
            layer,
            weights=whole.astype(np.int8),
            bias=bias.round().astype(np.int32),
            scale=y.scale,
            zero=y.zero,
            gains=gains.reshape(outputs),
        )
        return replace(y, index=self._add(quantised, x.index))

    def _unweighted(self, layer: Pool | Elementwise | Activation | Arrange, inputs: list[Coded], tensor: int) -> Coded:
        y = self._coding(tensor)
        if isinstance(layer, Activation) and layer.function in FIXED:
            y = Coded(0, *FIXED[layer.function])
        elif getattr(layer, "function", "") == "relu6" or getattr(layer, "method", "mean") != "mean":
            y = inputs[0]
        reads = [x.index for x in inputs]
        if not isinstance(layer, Arrange):
            return replace(y, index=self._add(replace(layer, scale=y.scale, zero=y.zero), *reads))
        if len({(x.scale, x.zero) for x in inputs}) == 1:
            return replace(inputs[0], index=self._add(layer, *reads))
        common = Activation("none", scale=y.scale, zero=y.zero)
        return replace(y, index=self._add(layer, *[self._add(common, read) for read in reads]))


def _floored(units: np.ndarray) -> np.ndarray:
    return np.maximum(units, units.max() / WIDEST_RATIO or 1)


def _as_depthwise(layer: Scale, tensor: Tensor) -> Convolution:
    channels = int(np.lcm(len(layer.centre), tensor.shape[-1]))
    factor, bias = (np.resize(part, channels) for part in (layer.factor, layer.shift - layer.centre * layer.factor))
    return Convolution(Window.of_rows(tensor.size // channels, channels), factor[None, None], bias, depthwise=True)
