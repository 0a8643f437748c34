"""int8 convolution and dense kernels for Cortex-M0. They leave 32-bit sums, which C rescales.

A kernel is called with its inputs in r0, its weights in r1, its sums in r2, and the inputs' end in r3.
"""

import itertools
from dataclasses import replace

import numpy as np

from ..cdata import Table
from .product import MOST_TAPS, Product, Tile

SAVE = ("push {r4-r7, lr}", "mov r4, r8", "mov r5, r9", "mov r6, r10", "mov r7, r11", "push {r4-r7}")
RETURN = ("pop {r4-r7}", "mov r8, r4", "mov r9, r5", "mov r10, r6", "mov r11, r7", "pop {r4-r7, pc}")
HIGH = ("r8", "r9", "r10", "r11", "r12", "lr")
COSTS = {4: 19.0, 2: 12.0, 1: 8.0}  # instructions per pair of inputs and channel
UNROLLED_PAIRS = 16  # a byte's offset has five bits
HEADER = "rg_columns_thumb1.h"


def thumb1_tile(product: Product) -> Tile | None:
    pixels = product.tile_pixels(COSTS)
    if product.outputs <= (1 if pixels > 1 else 2):  # too few to repay laying the inputs out
        return None
    return _paired_tile(product, pixels) if pixels > 1 else _listed_tile(product)


def _paired_tile(product: Product, pixels: int) -> Tile | None:
    """One MULS does two pixels, a half word each. Two inputs' products still fit the halves, and are then split.

    Per pair of pixels, one register sums whole words and one sums the upper halves, rounded by the carry.
    """
    weights = product.in_order(np.arange(len(product.weights)), 2)
    pairs, outputs = len(weights) // 2, product.outputs
    if (weights.reshape(pairs, 2, -1) == -128).all(axis=1).any():
        return None
    sums = (("r8", "r6"), ("r9", "r7"))[: pixels // 2]

    def reduce(count: int) -> list[str]:
        lines = []
        for pair in range(count):
            lines += [f"ldrb r2, [r1, #{2 * pair}]", f"ldrb r3, [r1, #{2 * pair + 1}]", "sxtb r2, r2", "sxtb r3, r3"]
            for whole, upper in sums:
                lines += ["ldm r0!, {r4, r5}", "muls r4, r2, r4", "muls r5, r3, r5", "adds r4, r5"]
                lines += [f"add {whole}, r4", "asrs r4, r4, #16", f"adcs {upper}, r4"]
        return [*lines, *[f"adds r1, #{2 * count}"] * (count > 0)]

    size = min(range(UNROLLED_PAIRS // 2, UNROLLED_PAIRS + 1), key=lambda size: pairs % size + 16 / size)
    lines = [*SAVE, "mov r10, r3", "mov r11, r2", "mov r12, r0", *_constant("r4", 4 * pixels * outputs)]
    lines += ["adds r4, r2", "mov lr, r4", "1:", "mov r0, r12"]
    lines += [line for whole, upper in sums for line in (f"movs {upper}, #0", f"mov {whole}, {upper}")]
    if pairs <= UNROLLED_PAIRS:
        lines += reduce(pairs)
    else:
        lines += [*reduce(pairs % size), "2:", *reduce(size), "cmp r0, r10", "beq 3f", "b 2b", "3:"]
    lines.append("mov r2, r11")
    for whole, upper in sums:
        lines += [f"mov r3, {whole}", f"lsls r4, {upper}, #16", "subs r3, r4", f"stm r2!, {{r3, {upper}}}"]
    lines += ["mov r11, r2", "cmp r2, lr", "beq 4f", "b 1b", "4:", *RETURN]
    table = Table("weights", weights.T.ravel().astype(np.int8), "a patch per output channel, filled up to a pair")
    tables = (table, *product.outlet_tables())
    return Tile("paired", pixels, tables, HEADER, tuple(lines), 4 * pixels * pairs, 4 * pixels * outputs)


def _listed_tile(product: Product) -> Tile:
    """One call does ten channels over rg_list_inputs's list. A last one with fewer is told by an odd r2."""
    inputs, outputs = product.weights.shape
    sums, width = ("r4", "r5", "r6", "r7", *HIGH), 4 + len(HIGH)
    signed = product.zero == 0

    def entries(count: int, channels: int) -> list[str]:
        lines = []
        for entry in range(count):
            lines += [f"ldrb r2, [r0, #{2 * entry}]", "adds r1, r2", f"ldrb r2, [r0, #{2 * entry + 1}]"]
            lines += ["sxtb r2, r2"] * signed
            for channel in range(channels):
                lines += [f"ldrb r3, [r1, #{channel}]", "muls r3, r2, r3", f"add {sums[channel]}, r3"]
        return [*lines, f"adds r0, #{2 * count}"]

    def run(channels: int) -> list[str]:
        """Four entries at a time while there are so many, then one. The stack has the end, and that less 7."""
        fours = ["2:", "ldr r2, [sp, #8]", "cmp r0, r2", "bhs 4f", *entries(1, channels), "b 2b", "4:"]
        return ["b 5f", "6:", *entries(4, channels), "5:", "ldr r2, [sp]", "cmp r0, r2", "bhs 2f", "b 6b", *fours]

    lines = [
        *SAVE,
        "subs r4, r3, #7",
        "push {r2, r3}",
        "push {r4}",
        "movs r4, #0",
        *(f"mov {total}, r4" for total in sums[1:]),
    ]
    if outputs > width and outputs % width:
        lines += ["lsrs r2, r2, #1", "bcs 7f", "b 1f", "7:", *run(outputs % width), "b 3f", "1:"]
    lines += [*run(min(outputs, width)), "3:", "pop {r1-r3}", "lsrs r2, r2, #1", "lsls r2, r2, #1", "stm r2!, {r4-r7}"]
    lines += [*_stored(HIGH, "r2"), *RETURN]

    # Unsigned inputs are 128 too high.
    tables = replace(product, bias=product.bias - 128 * (not signed) * product.weights.sum(axis=0)).outlet_tables()
    runs = np.pad(product.weights + 128, ((0, 0), (0, -outputs % width))).reshape(inputs, -1, width).transpose(1, 0, 2)
    table = Table("weights", runs.ravel().astype(np.uint8), "plus 128; ten channels per input, then the next ten")
    return Tile("listed", 1, (table, *tables), HEADER, tuple(lines), -(-inputs // 2) * 4, 4 * width * min(len(runs), 4))


def thumb1_depthwise_tile(product: Product) -> Tile | None:
    """One channel of up to six pixels in a row at a time. Each input is loaded once for all that it feeds."""
    if product.window.taps * product.fan > MOST_TAPS:
        return None
    pixels = product.tile_pixels({size: size + 1.0 for size in range(1, len(HIGH) + 1)})
    patch, started, body, at = product.patch(pixels), set[int](), ["movs r2, #0"], 0
    for row, first in itertools.product(range(patch.rows), range(0, patch.runs, 3)):
        taps = range(first, min(first + 3, patch.runs))
        body.append("ldm r1!, {" + ", ".join(f"r{3 + tap - first}" for tap in taps) + "}")
        for offset, uses in patch.feeds(row, taps, pixels):
            step, at = offset - at, offset
            if abs(step) > 255:
                body += [*_constant("r6", abs(step)), f"{'adds' if step > 0 else 'subs'} r2, r2, r6"]
            elif step:
                body.append(f"{'adds' if step > 0 else 'subs'} r2, #{abs(step)}")
            body.append("ldrsb r6, [r0, r2]")
            for tap, pixel in uses:
                term = "r6" if (tap, pixel) == uses[-1] else "r7"
                body += [*["movs r7, r6"] * (term == "r7"), f"muls {term}, r{3 + tap - first}, {term}"]
                body.append(f"{'add' if pixel in started else 'mov'} {HIGH[pixel]}, {term}")
                started.add(pixel)
    body += ["ldr r2, [sp]", *_stored(HIGH[:pixels], "r2"), "str r2, [sp]"]
    size = 4 * pixels * product.outputs
    start = [*SAVE, *_constant("r3", size), "adds r3, r2", "push {r2, r3}", "1:"]
    end = ["adds r0, #1", "ldr r3, [sp, #4]", "cmp r2, r3", "beq 2f", "bl 1b", "2:", "add sp, #8", *RETURN]
    weights = Table("weights", product.weights.T.ravel().astype(np.int32), "a patch per output channel")
    return Tile(
        "spread", pixels, (weights, *product.outlet_tables()), HEADER, (*start, *body * product.fan, *end), 0, size
    )


def _stored(high: tuple[str, ...], pointer: str) -> list[str]:
    """High registers reach memory through low ones."""
    lines = []
    for part in (high[:4], high[4:]):
        low = [f"r{4 + at}" for at in range(len(part))]
        lines += [f"mov {target}, {source}" for target, source in zip(low, part, strict=True)]
        lines += [f"stm {pointer}!, {{{', '.join(low)}}}"] * bool(part)
    return lines


def _constant(register: str, value: int) -> list[str]:
    """A byte at a time, since a literal pool could lie out of reach."""
    first, *rest = value.to_bytes(max(-(-value.bit_length() // 8), 1), "big")
    lines = [f"movs {register}, #{first}"]
    for byte in rest:
        lines += [f"lsls {register}, {register}, #8", *[f"adds {register}, #{byte}"] * (byte > 0)]
    return lines
