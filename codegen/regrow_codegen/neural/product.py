"""The integer work of an int8 convolution or dense layer, and the tile that a core does it with."""

import itertools
from collections import defaultdict
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from ..cdata import Table
from .fixed import Range, rescale
from .window import Window

MOST_BAND_BYTES = 2048  # of padded input that is copied out at once, unless one tile needs more
COPY_CALL_BYTES = 256  # take as long to copy as it takes to start a copy
MOST_TAPS = 256  # of a depthwise kernel in assembly, times the outputs of an input channel, since all are unrolled


@dataclass(frozen=True)
class Patch:
    """An rg_patch_t."""

    rows: int
    row_pitch: int
    runs: int
    run_pitch: int
    length: int
    pixel_pitch: int

    @property
    def c(self) -> str:
        return "{" + ", ".join(map(str, astuple(self))) + "}"

    def feeds(self, row: int, taps: range, pixels: int) -> list[tuple[int, list[tuple[int, int]]]]:
        """Each input under those taps of a depthwise row: its offset, and the taps and pixels that it feeds."""
        found = defaultdict(list)
        for tap, pixel in itertools.product(taps, range(pixels)):
            found[row * self.row_pitch + tap * self.run_pitch + pixel * self.pixel_pitch].append((tap, pixel))
        return sorted(found.items())

    def offsets(self) -> list[int]:
        """Of each input of a convolution's patch, in the order of the weights."""
        starts = np.add.outer(np.arange(self.rows) * self.row_pitch, np.arange(self.runs) * self.run_pitch)
        return np.add.outer(starts, np.arange(self.length)).ravel().tolist()

    def order(self, within_run: list[int]) -> np.ndarray:
        """The inputs in the order in which a kernel meets them, given that of one run. -1 is a filler."""
        run = np.array(within_run)
        starts = np.arange(self.rows * self.runs)[:, None] * self.length
        return np.where(run < 0, -1, starts + run).ravel()


@dataclass(frozen=True, eq=False)
class Product:
    window: Window
    weights: np.ndarray  # a row per input of a patch, and a column per output channel
    bias: np.ndarray  # with the input's zero point folded in
    multiplier: np.ndarray  # per output channel
    shift: np.ndarray
    range: Range
    zero: int  # of the input
    fan: int  # the outputs of each input channel in a depthwise convolution; otherwise 0

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def per_channel(self) -> bool:
        return bool(np.ptp(self.multiplier) or np.ptp(self.shift))

    @property
    def least_shift(self) -> int:
        return int(self.shift[self.multiplier > 0].min(initial=31))

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each channel's products can add up to, without the bias."""
        ends = self.weights * -128, self.weights * 127
        return np.minimum(*ends).sum(axis=0), np.maximum(*ends).sum(axis=0)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return self.range.clamp(rescale(sums + self.bias, self.multiplier, self.shift))

    def in_order(self, order: np.ndarray, multiple: int = 1) -> np.ndarray:
        """The weights' rows in that order, filled up to a multiple. Fillers are zeros."""
        order = np.pad(order, (0, -len(order) % multiple), constant_values=-1)
        return np.pad(self.weights, ((0, 1), (0, 0)))[order]

    def band(self, pixels: int) -> int:
        """The output pixels whose input is copied out at once, for tiles of that many. 0 if there is no padding."""
        if not self.window.padded:
            return 0
        across, width = self.window.across, self.window.across.steps
        # With a single row, only the tiles at its ends need a copy.
        ends = sum(-(-padding // (pixels * across.stride)) for padding in (across.before, across.after))
        if self.window.down.kernel == 1 and ends * (self.band_bytes(pixels) + COPY_CALL_BYTES) < self.band_bytes(width):
            return pixels
        sizes = (width, *range(width // pixels * pixels, 0, -pixels))
        return next((band for band in sizes if self.band_bytes(band) <= MOST_BAND_BYTES), pixels)

    def band_bytes(self, band: int) -> int:
        return self.window.down.kernel * self.window.across.span(band) * self.window.channels if band else 0

    def patch(self, pixels: int) -> Patch:
        down, across, channels = self.window.down, self.window.across, self.window.channels
        band = self.band(pixels)
        row_pitch = (across.span(band) if band else down.dilation * across.size) * channels
        rows, runs, length = down.kernel, across.kernel, channels
        if not self.fan and across.dilation == 1:
            runs, length = 1, across.kernel * channels
            if length == row_pitch:
                rows, length = 1, rows * length
        return Patch(rows, row_pitch, runs, across.dilation * channels, length, across.stride * channels)

    def tile_pixels(self, costs: dict[int, float]) -> int:
        """The size of tile that does a row most cheaply, given what a tile of each size costs."""
        width = self.window.across.steps
        return min((size for size in costs if size <= width), key=lambda size: -(-width // size) * costs[size])

    def outlet_tables(self) -> tuple[Table, ...]:
        """Those of an rg_outlet_t."""
        count = self.outputs if self.per_channel else 1
        return (
            Table("bias", self.bias.astype(np.int32), "per output channel, less the input's zero point"),
            Table("multiplier", self.multiplier[:count].astype(np.int32), "of the sums, times 2^31"),
            Table("shift", self.shift[:count].astype(np.int8), "to the right, after the multiplier"),
        )


@dataclass(frozen=True, eq=False)
class Tile:
    kind: str  # picks the body in the template
    pixels: int
    tables: tuple[Table, ...]
    header: str = "rg_convolution_int8.h"
    assembly: tuple[str, ...] = ()  # the kernel, a function of its own
    columns: int = 0  # bytes of scratch for the inputs, as the kernel takes them
    sums: int = 0  # bytes of scratch for the sums, where C rescales them
    loose: bool = False  # whether the kernel uses rg_dsp.h's load of a word from any address


def portable_tile(product: Product) -> Tile:
    weights = Table("weights", product.weights.T.ravel().astype(np.int8), "a patch per output channel")
    return Tile("depthwise" if product.fan else "portable", 1, (weights, *product.outlet_tables()))
