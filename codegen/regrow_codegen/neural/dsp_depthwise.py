"""int8 depthwise kernels for the DSP extension: one channel of several pixels in a row at a time.

The kernel's taps are taken in passes, each with its weights in registers. A pass loads an input once for all
the pixels that it feeds, and two inputs share an SMLAD. A sum starts at its bias. Where one pass takes every tap,
a pixel is stored as soon as it is whole, so a tile can have more pixels than there are registers.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from . import thumb2
from .product import MOST_TAPS, Patch, Product, Tile
from .thumb2 import MOST_OFFSET, Rescaling, load_next

FREE = ("r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11")  # for weights, rescaling and sums
INPUT, TEMP = "r12", "lr"
MOST_PIXELS = 24
MOST_SPAN = 640  # bytes of a row under one tile, past six pixels; they add to the RAM
SHORT_BODY = 100  # instructions; up to it, two channels share a turn of the loop
CALL_COST = 30  # instructions

# A tap is its offset in a patch. A use has the taps that meet a register's low and high half; either may be None.
Taps = tuple[int | None, int | None]


@dataclass(frozen=True)
class Feed:
    offsets: tuple[int, ...]  # of one input, or of two that share a register
    uses: tuple[tuple[int, Taps], ...]  # by pixel


@dataclass(frozen=True)
class Pass:
    feeds: tuple[Feed, ...]
    words: tuple[tuple[int, int], ...]  # the taps in each register of weights

    @classmethod
    def of(cls, taps: list[int], apart: int, starts: range) -> "Pass":
        """Two inputs that lie `apart` share a register if some pixel uses both."""
        met, feeds = defaultdict[int, dict[int, int]](dict), []
        for (pixel, start), tap in itertools.product(enumerate(starts), taps):
            met[start + tap][pixel] = tap
        for offset in sorted(met):
            low, high = met.pop(offset, {}), met.get(offset + apart, {})
            high = met.pop(offset + apart) if low.keys() & high.keys() else {}
            uses = tuple((pixel, (low.get(pixel), high.get(pixel))) for pixel in sorted(low | high))
            feeds += [Feed((offset, offset + apart) if high else (offset,), uses)] * bool(uses)
        both = {(low, high) for feed in feeds for _, (low, high) in feed.uses if low is not None and high is not None}
        rest = sorted(set(taps).difference(*both))
        return cls(tuple(feeds), (*sorted(both), *zip(rest[::2], [*rest[1::2], *rest[-1:]], strict=False)))

    def multiply(self, total: str, taps: Taps, so_far: str) -> str:
        low, high = taps
        if low is not None and high is not None:
            return f"smlad {total}, {INPUT}, {FREE[self.words.index((low, high))]}, {so_far}"
        tap = high if low is None else low
        at, word = next((at, word) for at, word in enumerate(self.words) if tap in word)
        return f"smla{'bt'[low is None]}{'bt'[word[0] != tap]} {total}, {INPUT}, {FREE[at]}, {so_far}"


def dsp_depthwise_tile(product: Product) -> Tile | None:
    window, width = product.window, product.window.across.steps
    if window.taps * product.fan > MOST_TAPS or (rescaling := Rescaling.of(product)) is None:
        return None
    body = min(
        _bodies(rescaling.evened()),
        key=lambda body: -(-width // body.pixels) * (product.outputs * (len(body.lines) + 2) + CALL_COST),
    )
    # The last output of an input channel moves on to the next.
    again, onward = (thumb2.add("r0", "r0", step - body.moved, TEMP) * (step != body.moved) for step in (0, 1))
    lines = [*(*body.lines, *again) * (product.fan - 1), *body.lines, *onward]
    lines *= 2 if window.channels % 2 == 0 and len(lines) <= SHORT_BODY else 1
    start = [thumb2.SAVE, *thumb2.add(TEMP, "r2", product.outputs, TEMP), f"push {{{TEMP}}}", "1:"]
    end = [f"ldr {TEMP}, [sp]", f"cmp r2, {TEMP}", "bne 1b", "add sp, #4", thumb2.RETURN]
    stream = thumb2.stream(np.column_stack(body.words))
    return Tile("direct", body.pixels, (stream,), "rg_dsp.h", (*start, *lines, *end))


def _bodies(rescaling: Rescaling) -> Iterator["_Body"]:
    """Each way to do one channel of a tile."""
    product = rescaling.product
    for pixels in range(1, min(product.window.across.steps, MOST_PIXELS) + 1):
        patch = product.patch(pixels)
        starts = range(0, pixels * patch.pixel_pitch, patch.pixel_pitch)
        if pixels > 1 and pixels * product.outputs > MOST_OFFSET:
            return
        if pixels <= len(FREE) - rescaling.registers:
            yield _Body(rescaling, pixels).in_passes(list(_passes(patch, starts, len(FREE) - pixels)))
        elif pixels > 6 and starts.stop > MOST_SPAN:
            return
        if product.window.taps <= len(FREE):
            apart = patch.run_pitch if patch.rows == 1 else patch.row_pitch
            if body := _Body(rescaling, pixels).at_once(Pass.of(_taps(patch), apart, starts)):
                yield body


def _taps(patch: Patch) -> list[int]:
    return [row * patch.row_pitch + run * patch.run_pitch for row in range(patch.rows) for run in range(patch.runs)]


def _passes(patch: Patch, starts: range, most_words: int) -> Iterator[Pass]:
    """Rows go in twos, and an odd one pairs its own neighbours. Each pass has as many columns as fit."""
    taps = np.reshape(_taps(patch), (patch.rows, patch.runs))
    for row in range(0, patch.rows, 2):
        left = taps[row : row + 2]
        while left.size:
            apart = patch.row_pitch if len(left) == 2 else patch.run_pitch
            for columns in range(min(left.shape[1], 2 * most_words), 0, -1):
                if len((found := Pass.of(left[:, :columns].ravel().tolist(), apart, starts)).words) <= most_words:
                    yield found
                    left = left[:, columns:]
                    break


class _Body:
    """The lines for one channel of a tile, and the stream's words in the order in which they read them."""

    def __init__(self, rescaling: Rescaling, pixels: int) -> None:
        self.rescaling, self.product, self.pixels = rescaling, rescaling.product, pixels
        factor = 2 if rescaling.factor is None else rescaling.factor
        self.weights = dict(zip(_taps(self.product.patch(pixels)), factor * self.product.weights & 0xFFFF, strict=True))
        self.bias = factor * self.product.bias
        self.ending = [self.product.multiplier, rescaling.offset, self.product.shift][: rescaling.registers]
        self.lines, self.words, self.moved, self.stored = list[str](), list[np.ndarray](), 0, 0

    def in_passes(self, passes: list[Pass]) -> "_Body":
        # The bias waits in the register of the pixel that starts last.
        order = dict.fromkeys(pixel for feed in passes[0].feeds for pixel, _ in feed.uses)
        sums, started = dict(zip(order, FREE[-self.pixels :], strict=True)), set[int]()
        for part in passes:
            self._load(self._weights(part), {} if started else {FREE[-1]: self.bias})
            for feed in part.feeds:
                self._fetch(feed)
                for pixel, taps in feed.uses:
                    self.lines.append(part.multiply(sums[pixel], taps, sums[pixel] if pixel in started else FREE[-1]))
                    started.add(pixel)
        self._load(self.ending, {})
        for pixel, total in sums.items():
            self._store(pixel, total, FREE)
        return self

    def at_once(self, part: Pass) -> "_Body | None":
        """None if too many sums are under way at some time."""
        held = [*self._weights(part), self.bias, *self.ending]
        if len(held) >= len(FREE):
            return None
        free, (bias, *ending), sums = list(FREE[len(held) :]), FREE[len(part.words) :], dict[int, str]()
        last = {pixel: feed for feed in part.feeds for pixel, _ in feed.uses}
        self._load(held, {})
        for feed in part.feeds:
            self._fetch(feed)
            for pixel, taps in feed.uses:
                so_far = sums.get(pixel, bias)
                if pixel not in sums:
                    if not free:
                        return None
                    sums[pixel] = free.pop()
                self.lines.append(part.multiply(sums[pixel], taps, so_far))
                if last[pixel] is feed:
                    self._store(pixel, sums[pixel], tuple(ending))
                    free.append(sums[pixel])
        return self

    def _weights(self, part: Pass) -> list[np.ndarray]:
        return [self.weights[low] | self.weights[high] << 16 for low, high in part.words]

    def _load(self, first: list[np.ndarray], others: dict[str, np.ndarray]) -> None:
        values = dict(zip(FREE, first, strict=False)) | others
        self.lines.append(load_next(list(values), "r1"))
        self.words += values.values()

    def _fetch(self, feed: Feed) -> None:
        for target, offset in zip((INPUT, TEMP), feed.offsets, strict=False):
            if len(self.lines) == 1 and self.product.fan == 1:  # the first load steps to the next channel
                self.lines.append(f"ldrsb {target}, [r0], #1")
                self.moved = 1
                continue
            if not 0 <= offset - self.moved <= MOST_OFFSET:
                self.lines += thumb2.add("r0", "r0", offset - self.moved, target)
                self.moved = offset
            self.lines.append(f"ldrsb {target}, [r0, #{offset - self.moved}]")
        self.lines += [f"pkhbt {INPUT}, {INPUT}, {TEMP}, lsl #16"] * (len(feed.offsets) - 1)

    def _store(self, pixel: int, total: str, ending: tuple[str, ...]) -> None:
        """The first pixel's store steps to the next channel."""
        place = f"[r2, #{pixel * self.product.outputs - self.stored}]" if pixel else "[r2], #1"
        shift = ending[2] if len(self.ending) > 2 else int(self.product.shift[0])
        self.lines += self.rescaling.store(total, TEMP, ending[0], ending[1], shift, place)
        self.stored += not pixel
