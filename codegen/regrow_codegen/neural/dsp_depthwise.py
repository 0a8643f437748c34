"""int8 depthwise kernels for the DSP extension: one channel of up to six pixels in a row at a time.

Each input is loaded once for all the pixels that it feeds. Two rows of the kernel share an SMLAD.
"""

import numpy as np

from . import thumb2
from .product import MOST_TAPS, Product, Tile
from .thumb2 import Rescaling, registers

WEIGHTS, INPUTS, SUMS = ("r3", "r4", "r5"), ("r6", "r7"), ("r8", "r9", "r10", "r11", "r12", "lr")
SHORT_BODY = 160  # instructions; up to it, two channels share a turn of the loop


def dsp_depthwise_tile(product: Product) -> Tile | None:
    window, outputs = product.window, product.outputs
    if window.taps * product.fan > MOST_TAPS or (rescaling := Rescaling.of(product)) is None:
        return None
    pixels = thumb2.tile_pixels(product, {size: size + 1.0 for size in range(1, len(SUMS) + 1)})
    patch, sums, temps = product.patch(pixels), SUMS[:pixels], WEIGHTS + INPUTS
    taps = product.weights.reshape(patch.rows, patch.runs, outputs) & 0xFFFF
    lines, words, started, moved = list[str](), [], set[int](), 0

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
            words += new
            lines.append(f"ldm r1!, {registers(WEIGHTS[: len(new)])}" if len(new) > 1 else "ldr r3, [r1], #4")
            for offset, uses in patch.feeds(row, columns, pixels):
                fetch("r6", offset)
                if paired:
                    fetch("r7", offset + patch.row_pitch)
                    lines.append("pkhbt r6, r6, r7, lsl #16")
                for tap, pixel in uses:
                    lines.append(_multiply(sums[pixel], tap - first, paired, pixel in started))
                    started.add(pixel)
    lines += [*rescaling.constants(temps), *rescaling.lines(sums, temps, "r2", 0, advance=True)]
    # The last output of an input channel moves on to the next. The end stays in a register if one is free.
    again, onward = (thumb2.add("r0", "r0", step - moved, "r3") * (step != moved) for step in (0, 1))
    body = [*(*lines, *again) * (product.fan - 1), *lines, *onward]
    body *= 2 if window.channels % 2 == 0 and len(body) <= SHORT_BODY else 1
    last = SUMS[pixels] if pixels < len(SUMS) else "r3"
    start = [thumb2.SAVE, *thumb2.add(last, "r2", outputs, last), f"push {{{last}}}", "1:"]
    end = [*["ldr r3, [sp]"] * (last == "r3"), f"cmp r2, {last}", "bne 1b", "add sp, #4", thumb2.RETURN]
    stream = thumb2.stream_table(np.column_stack(words), rescaling, np.arange(outputs)[:, None])
    return Tile("direct", pixels, (stream,), "rg_dsp.h", (*start, *body, *end))


def _multiply(total: str, tap: int, paired: bool, adds: bool) -> str:
    if paired:
        name, weights = "smlad" if adds else "smuad", WEIGHTS[tap]
    else:
        name, weights = ("smlab" if adds else "smulb") + "bt"[tap % 2], WEIGHTS[tap // 2]
    return f"{name} {total}, r6, {weights}" + f", {total}" * adds
