"""int8 kernels for the DSP extension where a layer has few weights per output, or few outputs.

There, laying the inputs out and rescaling cost more than the products. So these widen inputs straight into
registers, start each sum at its bias, and have every channel's shift in the code. Weights are doubled halves.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from . import thumb2
from .product import Product, Tile
from .thumb2 import MOST_OFFSET, Rescaling

FREE = ("r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr")
MOST_LINES = 1600
MOST_SPAN = 256  # bytes of a row under one call; they add to the lead that the output needs over the input
CALL_COST = 30  # costs are in instructions
WORD_COST = 0.6  # for the cycle that each further word of an LDM takes
FLASH_COST = 3  # for each word of flash beyond the other kernel's, once in a run of the layer
USUAL_WORDS = 200  # of that kernel's code
GOOD_ENOUGH = 1.65  # per product: a kernel of this kind would not do better
TURN = 48  # inputs in one turn of the loop over a long row

# The offsets of two inputs that share a register. The second is None if the first is alone.
Pair = tuple[int, int | None]


@dataclass(frozen=True)
class Shape:
    pixels: int  # that are summed abreast
    channels: int
    pairs: int  # of each pixel's inputs, that are in registers at once


@dataclass
class Code:
    """Lines, and the stream's words in the order in which they read them."""

    lines: list[str] = field(default_factory=list)
    words: list[int] = field(default_factory=list)
    cost: float = 0

    def add(self, lines: Sequence[str]) -> None:
        self.lines += lines
        self.cost += len(lines)

    def load(self, values: dict[str, int]) -> None:
        names = sorted(values, key=FREE.index)
        self.add([thumb2.load_next(names, "r1")])
        self.words += [int(values[name]) for name in names]
        self.cost += WORD_COST * (len(names) - 1)


def thin_tile(product: Product, rescaling: Rescaling, to_beat: float) -> Tile | None:
    """None unless it costs less than `to_beat` for a row of output pixels."""
    width, best = product.window.across.steps, None
    if to_beat < GOOD_ENOUGH * width * product.weights.size:
        return None
    usual = USUAL_WORDS + len(product.weights) * (product.outputs + 1) // 4
    for pixels in range(1, min(width, 4) + 1):
        sizes = range(pixels, max(min(width, MOST_SPAN // product.patch(1).pixel_pitch), pixels) + 1, pixels)
        each = product.outputs * (len(product.weights) + 4)
        tile = product.tile_pixels({size: size * each + CALL_COST for size in sizes})
        for code in _bodies(product, rescaling, pixels, tile):
            cost = -(-width // tile) * (code.cost * tile / pixels + CALL_COST)
            cost += FLASH_COST * max(len(code.lines) + len(code.words) - usual, 0) / product.window.down.steps
            if cost < to_beat:
                to_beat, best = cost, (code, tile)
    if best is None:
        return None
    code, tile = best
    start = [thumb2.SAVE, *thumb2.add("r3", "r2", tile * product.outputs, "r3"), "push {r3}", "1:"]
    stream = thumb2.stream(np.array(code.words))
    return Tile("direct", tile, (stream,), "rg_dsp.h", (*start, *code.lines, "add sp, #4", thumb2.RETURN), loose=True)


def _bodies(product: Product, rescaling: Rescaling, pixels: int, tile: int) -> Iterator[Code]:
    """Each way to go once round the loop over a tile's pixels."""
    patch, outputs = product.patch(tile), product.outputs
    offsets = patch.offsets()
    long_row = outputs == pixels == 1 and len(offsets) == patch.length > 4 * TURN
    if not long_row and (
        pixels * outputs * (len(offsets) / 2 + 3) > MOST_LINES
        or offsets[-1] + pixels * patch.pixel_pitch > MOST_OFFSET - 4
    ):
        return
    weights = dict(zip(offsets, 2 * product.weights & 0xFFFF, strict=True))
    for pairs in dict.fromkeys(_pair_up(offsets, roomy) for roomy in (False, True)):
        held = {2, 4, len(pairs)} if not long_row else {4}
        for channels, count in itertools.product(range(1, min(outputs, 4) + 1), sorted(held)):
            body = _Body(rescaling, weights, pairs, Shape(pixels, channels, count), patch.pixel_pitch, long_row)
            if len(body.temps) >= 2 and len(body.write().lines) <= MOST_LINES:
                yield body.code


def _pair_up(offsets: list[int], roomy: bool) -> tuple[Pair, ...]:
    """SXTB16 pairs inputs that lie two apart. If `roomy`, the one between them is taken even without a partner."""
    left, pairs, lone = set(offsets), list[Pair](), []
    for at in offsets:
        if at not in left:
            continue
        if at + 2 in left:
            pairs.append((at, at + 2))
            left.remove(at + 2)
        elif roomy and pairs and pairs[-1][0] == at - 1:
            pairs.append((at, None))
        else:
            lone.append(at)
    return (*pairs, *itertools.zip_longest(lone[::2], lone[1::2]))


class _Body:
    def __init__(
        self,
        rescaling: Rescaling,
        weights: dict[int, np.ndarray],
        pairs: tuple[Pair, ...],
        shape: Shape,
        pitch: int,
        looped: bool,
    ) -> None:
        self.rescaling, self.weights, self.shape, self.looped = rescaling, weights, shape, looped
        self.starts, self.pitch = [pixel * pitch for pixel in range(shape.pixels)], pitch
        self.last = max(weights) + self.starts[-1]
        self.parts = [pairs[at : at + shape.pairs] for at in range(0, len(pairs), shape.pairs)]
        inputs = max(len(self._wanted(part)) for part in (self.parts[:1] + self.parts[-2:] if looped else self.parts))
        sums, limits = shape.pixels * shape.channels, rescaling.product.range
        self.sums, self.inputs, self.temps = FREE[:sums], FREE[sums : sums + inputs], FREE[sums + inputs :]
        self.spare = ""  # counts a loop, and holds a sum's high word while its sign is still needed
        if looped or limits.low < limits.zero:
            self.spare, self.temps = "".join(self.temps[-1:]), self.temps[:-1]
        self.code, self.held, self.moved = Code(), dict[Pair, str](), 0

    def write(self) -> Code:
        code, outputs, shape = self.code, self.rescaling.product.outputs, self.shape
        for first in range(0, outputs, shape.channels):
            channels, at = range(first, min(first + shape.channels, outputs)), 0
            while at < len(self.parts):
                at += self._loop(at, channels) if self.looped and at == 1 else self._part(at, channels)
        temp = self.temps[0]
        code.add(thumb2.add("r0", "r0", shape.pixels * self.pitch - self.moved, temp))
        code.add(
            thumb2.add("r1", "r1", -4 * len(code.words), temp) + thumb2.add("r2", "r2", shape.pixels * outputs, temp)
        )
        code.add([f"ldr {temp}, [sp]", f"cmp r2, {temp}", "bne 1b"])
        return code

    def _loop(self, first: int, channels: range) -> int:
        """All the whole turns before the last two parts. Each has the first one's lines. Gives the parts done."""
        code, parts = self.code, TURN // 2 // self.shape.pairs
        turns = (len(self.parts) - first - 2) // parts
        code.add([*thumb2.load(self.spare, turns), "2:"])
        for turn in range(turns):
            lines = len(code.lines)
            for at in range(parts):
                self._part(first + turn * parts + at, channels)
            code.add([f"add r0, r0, #{TURN}", f"subs {self.spare}, #1", "bne 2b"])
            self.moved += TURN
            if turn:
                del code.lines[lines:]
        return turns * parts

    def _part(self, at: int, channels: range) -> int:
        """Multiplies some of the inputs into those channels' sums, and after the last part stores them."""
        part, pixels, rescaling = self.parts[at], self.shape.pixels, self.rescaling
        if len(self.parts) > 1 or not channels.start:
            self._widen(self._wanted(part))
        for place, channel in enumerate(channels):
            sums = self.sums[place * pixels : (place + 1) * pixels]
            words = [
                self.weights[low][channel] | (self.weights[high][channel] << 16 if high else 0) for low, high in part
            ]
            ending = [rescaling.product.multiplier[channel], rescaling.offset[channel]] * (at == len(self.parts) - 1)
            batches = [words[start : start + len(self.temps)] for start in range(0, len(words), len(self.temps))]
            together = len(batches[-1]) + len(ending) <= len(self.temps)
            # The bias waits in the last pixel's register, so that pixel starts last.
            bias, pairs = {} if at else {sums[-1]: 2 * rescaling.product.bias[channel]}, iter(part)
            for batch in batches:
                rest = ending if together and batch is batches[-1] else []
                self.code.load(dict(zip(self.temps, batch + rest, strict=False)) | bias)
                for weights, pair in zip(self.temps[: len(batch)], pairs, strict=False):
                    for total, start in zip(sums, self.starts, strict=True):
                        inputs = self.held[self._moved(pair, start)]
                        self.code.add([f"smlad {total}, {weights}, {inputs}, {sums[-1] if bias else total}"])
                    bias = {}
            if ending:
                if not together:
                    self.code.load(dict(zip(self.temps, ending, strict=False)))
                multiplier, offset = self.temps[len(batches[-1]) * together :][:2]
                for pixel, total in enumerate(sums):
                    shift, y = int(rescaling.product.shift[channel]), pixel * rescaling.product.outputs + channel
                    self.code.add(rescaling.store(total, self.spare or total, multiplier, offset, shift, f"[r2, #{y}]"))
        return 1

    @staticmethod
    def _moved(pair: Pair, by: int) -> Pair:
        """A lone input goes with the one two on, whose weight is zero, so that neighbouring pixels share it."""
        return pair[0] + by, (pair[0] + 2 if pair[1] is None else pair[1]) + by

    def _wanted(self, part: Sequence[Pair]) -> list[Pair]:
        return sorted({self._moved(pair, start) for pair in part for start in self.starts})

    def _widen(self, wanted: list[Pair]) -> None:
        """No byte outside the pixels' inputs is read: at their end, a word is loaded from further back and rotated."""
        self.held, done = dict(zip(wanted, self.inputs, strict=False)), set()
        for (low, high), target in self.held.items():
            at, twin = min(low, self.last - 3), (low + 1, low + 3)
            if (low, high) in done:
                continue
            if high == low + 2 and at >= 0 and (twin in self.held or high <= self.last):
                self.code.add([f"rg_load {target}, {at - self.moved}"])
                for pair in [twin] * (twin in self.held) + [(low, high)]:
                    self.code.add(
                        [f"sxtb16 {self.held[pair]}, {target}, ror #{8 * (pair[0] - at)}".removesuffix(", ror #0")]
                    )
                    done.add(pair)
                continue
            self.code.add([f"ldrsb {target}, [r0, #{low - self.moved}]"])
            if high is not None and high <= self.last:
                temp = self.temps[0]
                self.code.add(
                    [f"ldrsb {temp}, [r0, #{high - self.moved}]", f"pkhbt {target}, {target}, {temp}, lsl #16"]
                )
