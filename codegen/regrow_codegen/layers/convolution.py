"""The convolution layer, depthwise too, in float32 or int8. One of a single dimension has a single row."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..cdata import Table
from ..errors import RegrowError
from ..graph import Layer, Lowered, Site, Tensor
from ..neural.dsp import dsp_tile
from ..neural.dsp_depthwise import dsp_depthwise_tile
from ..neural.fixed import Clamp, Range, split
from ..neural.helium import helium_depthwise_tile, helium_tile
from ..neural.product import Product, Tile, portable_tile
from ..neural.thumb1 import thumb1_depthwise_tile, thumb1_tile
from ..neural.window import Window

# Per core: what makes its tiles, and its depthwise ones. Each gives None for a layer that it cannot do.
TILES = {
    "cortex-m0": (thumb1_tile, thumb1_depthwise_tile),
    "cortex-m4": (dsp_tile, dsp_depthwise_tile),
    "cortex-m55": (helium_tile, helium_depthwise_tile),
}


@dataclass(frozen=True, eq=False)
class Convolution(Layer):
    neural: ClassVar[bool] = True

    window: Window
    weights: np.ndarray  # by tap, row first; then input channel, of which a depthwise one has 1; then output channel
    bias: np.ndarray
    depthwise: bool = False
    clamp: Clamp = "none"
    scale: float = 0.0  # of an int8 output
    zero: int = 0
    gains: np.ndarray | None = None  # in int8, per output channel: output steps per unit of its sum

    def __post_init__(self) -> None:
        window, outputs = self.window, len(self.bias)
        if self.weights.shape != (window.taps, 1 if self.depthwise else window.channels, *self.bias.shape) or (
            not outputs or (self.depthwise and outputs % window.channels)
        ):
            raise ValueError("the weights do not match the input and the bias")
        if not (np.isfinite(self.weights).all() and np.isfinite(self.bias).all()):
            raise RegrowError("The model's weights are not finite. Train it again.")

    @property
    def fan(self) -> int:
        return len(self.bias) // self.window.channels * self.depthwise

    @property
    def parameters(self) -> np.ndarray:
        """In float32, as rg_dense.h reads them: the biases, then a row of outputs per input."""
        return np.append(self.bias, self.weights).astype(np.float32)

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        if inputs[0].size != self.window.inputs or inputs[0].dtype != self.weights.dtype:
            raise ValueError("the weights do not match the input")
        shape = (self.window.down.steps, self.window.across.steps, len(self.bias))
        return Tensor(inputs[0].dtype, shape, self.scale, self.zero)

    def product(self, source: Tensor) -> Product:
        weights = self.weights.reshape(-1, len(self.bias)).astype(np.int64)
        bias = self.bias - source.zero * weights.sum(axis=0)
        multiplier, shift = split(np.broadcast_to(np.asarray(self.gains), bias.shape))
        limits = Range.of(self.output((source,)), self.clamp)
        return Product(self.window.widest(), weights, bias, multiplier, shift, limits, source.zero, self.fan)

    def describe(self) -> str:
        return "depthwise " * self.depthwise + self.window.describe()

    def lower(self, site: Site) -> Lowered:
        output, window = self.output(site.inputs), self.window.widest()
        lowered = Lowered(
            "layers/convolution.c.j2",
            output,
            self.describe() + f", {self.clamp}" * (self.clamp != "none"),
            context={"layer": self, "window": window, "outputs": len(self.bias)},
            macs=window.pixels * self.weights.size,
        )
        if output.dtype == "float32":
            table = Table("weights", self.parameters, "the biases, then a row of outputs per input")
            return replace(lowered, tables=(table,), leads=(window.lead(len(self.bias), 4),))
        product = self.product(site.inputs[0])
        tile = (TILES[site.core][self.depthwise](product) if site.core in TILES else None) or portable_tile(product)
        return self._with_tile(lowered, product, tile)

    def _with_tile(self, lowered: Lowered, product: Product, tile: Tile) -> Lowered:
        band = product.band(tile.pixels)
        read_at_once = tile.columns > 0 and product.window.pixels == tile.pixels
        context = {"product": product, "tile": tile, "band": band, "patch": product.patch(tile.pixels)}
        return replace(
            lowered,
            template="layers/convolution_int8.c.j2",
            tables=tile.tables,
            context={**lowered.context, **context},
            scratch=tile.columns + tile.sums + product.band_bytes(band),
            leads=(0 if read_at_once else product.window.lead(product.outputs, 1, tile.pixels),),
            code=(2 if "thumb1" in tile.header else 4) * len(tile.assembly),
        )
