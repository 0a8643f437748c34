"""int8 convolution and dense kernels for Cortex-M0. They leave 32-bit sums, which C rescales.

A kernel is called with its inputs in r0, its weights in r1, its sums in r2, and the inputs' end in r3.
"""

import numpy as np

from ..cdata import Table
from .product import Product, Tile

SAVE = ("push {r4-r7, lr}", "mov r4, r8", "mov r5, r9", "mov r6, r10", "mov r7, r11", "push {r4-r7}")
RETURN = ("pop {r4-r7}", "mov r8, r4", "mov r9, r5", "mov r10, r6", "mov r11, r7", "pop {r4-r7, pc}")
COSTS = {4: 19.0, 2: 12.0, 1: 8.0}  # instructions per pair of inputs and channel
UNROLLED_PAIRS = 16  # a byte's offset has five bits
HEADER = "rg_columns_thumb1.h"


def thumb1_tile(product: Product) -> Tile | None:
    if product.fan:
        return None
    pixels = product.tile_pixels(COSTS)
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
    """Eight channels at a time, over rg_list_inputs's list. The last run has only the channels that are left."""
    inputs, outputs = product.weights.shape
    whole, rest = divmod(outputs, 8)
    excess = product.zero + 128
    sums = ("r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11")

    def run(channels: int) -> list[str]:
        """The stack holds the list, this run's weights and this run's sums."""
        lines = ["ldr r0, [sp]", "ldr r1, [sp, #4]", "movs r4, #0", *(f"mov {total}, r4" for total in sums[1:channels])]
        lines.append("2:")
        for entry in range(4):
            lines += [f"ldrb r2, [r0, #{2 * entry}]", "adds r1, r2", f"ldrb r2, [r0, #{2 * entry + 1}]"]
            lines += [f"subs r2, #{excess}"] * (excess > 0)
            for channel in range(channels):
                lines += [f"ldrb r3, [r1, #{channel}]", "muls r3, r2, r3", f"add {sums[channel]}, r3"]
        lines += ["adds r0, #8", "cmp r0, r12", "bne 2b", "ldr r2, [sp, #8]", "stm r2!, {r4-r7}"]
        return [*lines, *(f"mov r{4 + at}, r{8 + at}" for at in range(4)), "stm r2!, {r4-r7}", "str r2, [sp, #8]"]

    lines = [*SAVE, "mov r12, r3", *_constant("r4", 32 * whole), "adds r4, r2", "mov lr, r4", "push {r0-r2}"]
    if whole:
        lines += ["1:", *run(8), "ldr r1, [sp, #4]", *_constant("r3", 8 * inputs), "adds r1, r3", "str r1, [sp, #4]"]
        lines += ["cmp r2, lr", "beq 3f", "b 1b", "3:"]
    lines += [*(run(rest) if rest else ()), "add sp, #12", *RETURN]

    # The list leaves the input's zero point out, so the bias does not hold it.
    bias, *others = product.outlet_tables()
    bias = Table("bias", (product.bias + product.zero * product.weights.sum(axis=0)).astype(np.int32), "per output")
    runs = np.pad(product.weights + 128, ((0, 0), (0, -outputs % 8))).reshape(inputs, -1, 8).transpose(1, 0, 2)
    table = Table("weights", runs.ravel().astype(np.uint8), "plus 128; eight channels per input, then the next eight")
    return Tile("listed", 1, (table, bias, *others), HEADER, tuple(lines), -(-inputs // 4) * 8, 32 * len(runs))


def _constant(register: str, value: int) -> list[str]:
    """A byte at a time, since a literal pool could lie out of reach."""
    first, *rest = value.to_bytes(max(-(-value.bit_length() // 8), 1), "big")
    lines = [f"movs {register}, #{first}"]
    for byte in rest:
        lines += [f"lsls {register}, {register}, #8", *[f"adds {register}, #{byte}"] * (byte > 0)]
    return lines
