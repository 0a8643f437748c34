"""int8 depthwise kernels for the DSP extension: one channel of up to six pixels in a row at a time.

Each input is loaded once for all the pixels that it feeds. Two rows of the kernel share an SMLAD.
Weights are doubled, and a sum starts at its bias.
"""

import numpy as np

from . import thumb2
from .product import MOST_TAPS, Product, Tile
from .thumb2 import Rescaling, load_next

WEIGHTS, INPUTS, SUMS = ("r3", "r4", "r5"), ("r6", "r7"), ("r8", "r9", "r10", "r11", "r12", "lr")
SHORT_BODY = 160  # instructions; up to it, two channels share a turn of the loop


def dsp_depthwise_tile(product: Product) -> Tile | None:
    window, outputs = product.window, product.outputs
    if window.taps * product.fan > MOST_TAPS or (rescaling := Rescaling.of(product)) is None:
        return None
    pixels = thumb2.tile_pixels(product, {size: size + 1.0 for size in range(1, len(SUMS) + 1)})
    patch, sums, temps = product.patch(pixels), SUMS[:pixels], WEIGHTS + INPUTS
    taps, ending = 2 * product.weights.reshape(patch.rows, patch.runs, outputs) & 0xFFFF, rescaling.words()
    lines, words, started, moved = list[str](), list[np.ndarray](), set[int](), 0

    def fetch(target: str, offset: int) -> None:
        nonlocal moved
        if not lines[1:] and product.fan == 1:  # the first load steps to the next channel
            lines.append(f"ldrsb {target}, [r0], #1")
            moved = 1
            return
        if not 0 <= offset - moved <= thumb2.MOST_OFFSET:
            lines.extend(thumb2.add("r0", "r0", offset - moved, target))
            moved = offset
        lines.append(f"ldrsb {target}, [r0, #{offset - moved}]")

    for row in range(0, patch.rows, 2):
        paired = row + 1 < patch.rows
        most = len(WEIGHTS) * (1 if paired else 2)
        for first in range(0, patch.runs, most):
            columns = range(first, min(first + most, patch.runs))
            if paired:
                new = [taps[row, j] | taps[row + 1, j] << 16 for j in columns]
            else:
                new = [taps[row, j] | taps[row, min(j + 1, patch.runs - 1)] << 16 for j in columns[::2]]
            # The bias waits in the last pixel's register, and that pixel starts last.
            lines.append(load_next(WEIGHTS[: len(new)] + sums[-1:] * (not words), "r1"))
            words += new if words else [*new, ending[:, 0]]
            for offset, uses in patch.feeds(row, columns, pixels):
                fetch("r6", offset)
                if paired:
                    fetch("r7", offset + patch.row_pitch)
                    lines.append("pkhbt r6, r6, r7, lsl #16")
                for tap, pixel in uses:
                    lines.append(_multiply(sums[pixel], tap - first, paired, sums[pixel if pixel in started else -1]))
                    started.add(pixel)
    lines += [*rescaling.constants(temps), *rescaling.lines(sums, temps, "r2", 0)]
    # The last output of an input channel moves on to the next. The end stays in a register if one is free.
    again, onward = (thumb2.add("r0", "r0", step - moved, "r3") * (step != moved) for step in (0, 1))
    body = [*(*lines, *again) * (product.fan - 1), *lines, *onward]
    body *= 2 if window.channels % 2 == 0 and len(body) <= SHORT_BODY else 1
    last = SUMS[pixels] if pixels < len(SUMS) else "r3"
    start = [thumb2.SAVE, *thumb2.add(last, "r2", outputs, last), f"push {{{last}}}", "1:"]
    end = [*["ldr r3, [sp]"] * (last == "r3"), f"cmp r2, {last}", "bne 1b", "add sp, #4", thumb2.RETURN]
    stream = thumb2.stream(np.column_stack([*words, ending[:, 1:]]))
    return Tile("direct", pixels, (stream,), "rg_dsp.h", (*start, *body, *end))


def _multiply(total: str, tap: int, paired: bool, so_far: str) -> str:
    name, weights = ("smlad", WEIGHTS[tap]) if paired else ("smlab" + "bt"[tap % 2], WEIGHTS[tap // 2])
    return f"{name} {total}, r6, {weights}, {so_far}"
