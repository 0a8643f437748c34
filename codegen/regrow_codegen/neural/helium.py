"""int8 convolution and dense kernels for Helium, whose VMLADAVA does sixteen products at once."""

import numpy as np

from ..cdata import Table
from . import thumb2
from .dsp_depthwise import dsp_depthwise_tile
from .product import MOST_TAPS, Product, Tile
from .thumb2 import Rescaling

SUMS = ("r0", "r2", "r4", "r6", "r8", "r10", "r12", "lr")  # VMLADAVA writes only even registers
X, TEMPS = "r3", ("r5", "r7", "r9", "r11")
COSTS = {4: 7.0, 3: 5.5, 2: 3.8, 1: 2.2}  # instructions per vector of inputs and channel


def helium_tile(product: Product) -> Tile | None:
    if (rescaling := Rescaling.of(product)) is None:
        return None
    outputs = product.outputs
    pixels = thumb2.tile_pixels(product, COSTS)
    width = min(2 if pixels > 1 else 4, outputs)
    patch = product.patch(pixels)
    weights = product.in_order(patch.order([*range(patch.length), *[-1] * (-patch.length % 4)]), 16)
    vectors, runs = len(weights) // 16, thumb2.channel_runs(outputs, width)
    # By run, vector, channel, and then input.
    packed = weights[:, runs].reshape(vectors, 16, len(runs), width).transpose(2, 0, 3, 1).astype(np.int8, order="C")
    stream = thumb2.stream_table(packed.reshape(len(runs), -1).view("<u4"), rescaling, runs)
    sums = [SUMS[channel * pixels : (channel + 1) * pixels] for channel in range(width)]

    def step(first: bool) -> list[str]:
        """Whichever are fewer, the pixels' vectors or the channels', stay in q1 and q2 while the others pass."""
        name = "vmladav.s8" if first else "vmladava.s8"
        held, passing = (X, "r1") if pixels == 1 else ("r1", X)
        grid = sums if pixels == 1 else list(zip(*sums, strict=True))
        lines = [f"vldrb.u8 q{1 + at}, [{held}], #16" for at in range(len(grid[0]))]
        for totals in grid:
            lines.append(f"vldrb.u8 q0, [{passing}], #16")
            lines += [f"{name} {total}, q0, q{1 + at}" for at, total in enumerate(totals)]
        return lines

    def reduce(count: int, first: bool) -> list[str]:
        return step(first) + step(False) * (count - 1)

    finish = rescaling.constants(TEMPS)
    for channel in range(width):
        finish += rescaling.lines(sums[channel], TEMPS, X, channel, "lsl #1")
    loop = thumb2.Loop(vectors, 16 * pixels, 10, X, TEMPS[0])
    assembly = loop.kernel(outputs, width, loop.run(reduce, finish))
    return Tile("whole", pixels, (stream,), "rg_columns_helium.h", assembly, columns=16 * pixels * vectors)


def helium_depthwise_tile(product: Product) -> Tile | None:
    """Four channels in 32-bit lanes, of up to five pixels in a row, at a time."""
    outputs, limits = product.outputs, product.range
    if product.fan > 1 or outputs < 4 or product.window.taps > MOST_TAPS or product.least_shift < 1:
        return dsp_depthwise_tile(product)
    pixels = product.tile_pixels({size: size + 0.5 for size in range(1, 6)})
    patch, sums = product.patch(pixels), [f"q{7 - pixel}" for pixel in range(pixels)]

    def visit(pointer: str, offsets: list[int]) -> list[list[str]]:
        """For each offset, what moves the pointer if it must, then the operand. Last comes the way back."""
        found, at = [], 0
        for offset in offsets:
            step, at = offset - at, offset
            found.append(
                [f"[{pointer}, #{step}]!"]
                if abs(step) < 128
                else [*thumb2.add(pointer, pointer, step, "r12"), f"[{pointer}]"]
            )
        return [*found, thumb2.add(pointer, pointer, -at, "r12")]

    # The pixels go to and fro, which keeps the steps between inputs short.
    taps = [row * patch.row_pitch + run * patch.run_pitch for row in range(patch.rows) for run in range(patch.runs)]
    order = [(tap, pixel) for at, tap in enumerate(taps) for pixel in range(pixels)[:: -1 if at % 2 else 1]]
    *loads, back = visit("r0", [tap + pixel * patch.pixel_pitch for tap, pixel in order])
    body = ["vldrw.u32 q7, [r1], #16", *(f"vmov {total}, q7" for total in sums[1:])]
    for index, ((_, pixel), (*moves, operand)) in enumerate(zip(order, loads, strict=True)):
        body += [*["vldrb.s32 q1, [r1], #4"] * (index % pixels == 0), *moves, f"vldrb.s32 q0, {operand}"]
        body += ["vmul.i32 q0, q0, q1", f"vadd.i32 {sums[pixel]}, {sums[pixel]}, q0"]
    body += [*back, "vldrw.u32 q1, [r1], #16", "vldrb.s32 q2, [r1], #4"]
    for total in sums:
        body.append(f"vqrdmulh.s32 {total}, {total}, q1")
        if limits.low < limits.zero:  # halves round away from zero
            body += [f"vshr.s32 q0, {total}, #31", f"vqadd.s32 {total}, {total}, q0"]
        body += [f"vrshl.s32 {total}, {total}, q2", f"vadd.i32 {total}, {total}, r4"]
    *stores, back = visit("r2", [pixel * outputs for pixel in range(pixels)])
    body += ["vdup.32 q0, r5", "vdup.32 q1, r6"]
    for total, (*moves, operand) in zip(sums, stores, strict=True):
        body += [
            f"vmax.s32 {total}, {total}, q0",
            f"vmin.s32 {total}, {total}, q1",
            *moves,
            f"vstrb.32 {total}, {operand}",
        ]

    start = ["push {r4-r6, lr}", "vpush {d8-d15}", *thumb2.add("r3", "r2", outputs - 4, "r3")]
    start += [
        line
        for name, value in (("r4", limits.zero), ("r5", limits.low), ("r6", limits.high))
        for line in thumb2.load(name, value)
    ]
    step = ["subs r12, r3, r2", "beq 2f", "cmp r12, #4", "it hi", "movhi r12, #4", "add r0, r12", "add r2, r12", "b 1b"]
    runs = thumb2.channel_runs(outputs, 4)
    parts = (
        (product.bias[runs], "<i4"),
        (product.weights[:, runs].transpose(1, 0, 2), "i1"),
        (product.multiplier[runs], "<i4"),
        (-product.shift[runs], "i1"),
    )
    words = np.hstack([part.astype(kind, order="C").reshape(len(runs), -1).view("<u4") for part, kind in parts])
    stream = Table("stream", words.ravel(), "per four channels: biases, weights, multipliers and shifts")
    assembly = (*start, "1:", *body, *back, *step, "2:", "vpop {d8-d15}", "pop {r4-r6, pc}")
    return Tile("direct", pixels, (stream,), "rg_columns_helium.h", assembly)
