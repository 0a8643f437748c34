"""int8 convolution and dense kernels for the DSP extension, whose SMLAD does two products at once.

A word of weights holds two inputs of two channels, as halves of 256 * high + low. SMLAD on the word as
it is sums 256 * high + low, and on its SXTB16 the low channel alone; the difference gives the high one.
That saves a second SXTB16 wherever the high channel's sum fits 24 bits.
"""

from functools import partial

import numpy as np

from . import thumb2
from .dsp_thin import CALL_COST, WORD_COST, thin_tile
from .product import Product, Tile
from .thumb2 import Rescaling, load_next

REGISTERS = ("r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr")
COSTS = {4: 12.6, 3: 9.6, 2: 6.6, 1: 4.0}  # instructions per pair of inputs and of channels, overhead included
UNROLLED_INSTRUCTIONS = 200
FEW_CHANNELS = 11


def dsp_tile(product: Product) -> Tile | None:
    if (rescaling := Rescaling.of(product)) is None:
        return None
    outputs = product.outputs
    pixels = thumb2.tile_pixels(product, COSTS)
    # With one pixel, four channels at a time cost 7/8 of what two do, unless too many are done twice.
    width = 4 if pixels == 1 and outputs > 2 and 7 * (outputs + -outputs % 4) <= 8 * (outputs + outputs % 2) else 2
    patch = product.patch(pixels)
    if thin := thin_tile(product, rescaling, _row_cost(product, pixels)):
        return thin
    whole = patch.length // 4 * 4
    within_run = [quad + k for quad in range(0, whole, 4) for k in (0, 2, 1, 3)] + list(range(whole, patch.length))
    weights = product.in_order(patch.order(within_run + [-1] * (patch.length % 2)))
    pairs, runs = len(weights) // 2, thumb2.channel_runs(outputs, width)
    # An odd last channel is done alone where it is one of few, and otherwise its neighbour is done again with it.
    alone = width == 2 and outputs % 2 == 1 and outputs <= FEW_CHANNELS
    if alone:
        runs[-1] = outputs - 1

    # By run, pair of inputs, pair of channels, and then input.
    high, low = (weights[:, runs[:, at::2]].reshape(pairs, 2, len(runs), -1).transpose(2, 0, 3, 1) for at in (0, 1))
    shared = np.abs(product.bounds).max() < 2**23 and (256 * high + low).min() >= -(2**15)
    halves = (256 * high + (low if shared else low & 0xFF)).astype("<i2")
    stream = thumb2.stream_table(halves.reshape(len(runs), -1).view("<u4"), rescaling, runs)

    temps, sums = REGISTERS[: -pixels * width], REGISTERS[-pixels * width :]
    per_channel = [sums[channel * pixels : (channel + 1) * pixels] for channel in range(width)]

    def reduce(count: int, first: bool, both: bool = True) -> list[str]:
        most = 1 if pixels > 2 else 2
        steps = ((min(most, count - done), first and not done) for done in range(0, count, most))
        return [line for size, starts in steps for line in _step(size, starts, shared, both, per_channel, temps)]

    finish = rescaling.constants(temps)
    for channel in range(min(width, outputs)):
        mine, doubled = per_channel[channel], "lsl #1"
        if shared and channel % 2 == 0:
            finish += [f"sub {both}, {both}, {one}" for both, one in zip(mine, per_channel[channel + 1], strict=True)]
            doubled = "asr #7"
        finish += rescaling.lines(mine, temps, "r0", channel, doubled)
    loop = thumb2.Loop(pairs, 4 * pixels, UNROLLED_INSTRUCTIONS // (3 * pixels) if pixels > 1 else 16, "r0", temps[0])
    last = [*rescaling.constants(temps), *rescaling.lines(per_channel[1], temps, "r0", 0, "lsl #1")]
    tail = loop.run(partial(reduce, both=False), last) if alone else []
    assembly = loop.kernel(outputs - alone, width, loop.run(reduce, finish) if outputs > 1 else [], tail)
    return Tile("whole", pixels, (stream,), "rg_columns_dsp.h", assembly, columns=4 * pixels * pairs)


def _row_cost(product: Product, pixels: int) -> float:
    """About the instructions for a row of output pixels, with those to lay the inputs out."""
    patch, outputs = product.patch(pixels), product.outputs
    runs = patch.rows * patch.runs
    laying = runs * (5 * (patch.length // 4) + (0, 2, 4, 6)[patch.length % 4])
    products = (COSTS[pixels] + WORD_COST * pixels) * runs * -(-patch.length // 2) * max(outputs / 2, 0.8)
    return -(-product.window.across.steps // pixels) * (
        pixels * (laying + 6 * outputs) + products + 6 * outputs + CALL_COST
    )


def _step(
    pairs: int, first: bool, shared: bool, both: bool, sums: list[tuple[str, ...]], temps: tuple[str, ...]
) -> list[str]:
    """Multiplies that many pairs of inputs into the sums, which are a register per channel and pixel.

    Without `both`, only the low channel of each word is wanted.
    """
    pixels, words = len(sums[0]), pairs * len(sums) // 2
    low, held, free = temps[0], temps[1 : 1 + words], temps[1 + words :]
    chunk = pairs * pixels if pairs * pixels <= len(free) else 2
    lines, loaded = [load_next(held, "r1")], 0
    for index, word in enumerate(held):
        pair, channels = divmod(index, len(sums) // 2)
        lines += [f"sxtb16 {low}, {word}", *[f"sxtb16 {word}, {word}, ror #8"] * (both and not shared)]
        for pixel in range(pixels):
            column = pair * pixels + pixel
            if column == loaded:
                lines.append(load_next(free[:chunk], "r0"))
                loaded += chunk
            for weights, total in ((word, sums[2 * channels][pixel]), (low, sums[2 * channels + 1][pixel]))[not both :]:
                operands = f"{total}, {weights}, {free[column % chunk]}"
                lines.append(f"smuad {operands}" if first and not pair else f"smlad {operands}, {total}")
    return lines
