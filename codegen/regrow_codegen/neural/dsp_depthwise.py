"""int8 depthwise kernels for the DSP extension: one channel of up to six pixels in a row at a time.

Each input is loaded once for all the pixels that it feeds. Two rows of the kernel share an SMLAD.
"""

import itertools

import numpy as np

from . import thumb2
from .product import Product, Tile
from .thumb2 import Rescaling, registers

WEIGHTS, INPUTS, SUMS = ("r3", "r4", "r5"), ("r6", "r7"), ("r8", "r9", "r10", "r11", "r12", "lr")
MOST_TAPS = 256  # times the outputs of an input channel, since all of them are unrolled


def dsp_depthwise_tile(product: Product) -> Tile | None:
    window, outputs = product.window, product.outputs
    if window.taps * product.fan > MOST_TAPS or (rescaling := Rescaling.of(product)) is None:
        return None
    sizes = [size for size in range(1, 7) if size == 1 or size * outputs <= thumb2.MOST_OFFSET]
    pixels = product.tile_pixels({size: size + 1.0 for size in sizes})
    patch, sums, temps = product.patch(pixels), SUMS[:pixels], WEIGHTS + INPUTS
    taps = product.weights.reshape(patch.rows, patch.runs, outputs) & 0xFFFF
    lines, words, started, moved = list[str](), [], set[str](), 0

    def fetch(target: str, offset: int) -> None:
        nonlocal moved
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
            uses = sorted(
                (row * patch.row_pitch + j * patch.run_pitch + pixel * patch.pixel_pitch, j - first, sums[pixel])
                for j, pixel in itertools.product(columns, range(pixels))
            )
            for offset, group in itertools.groupby(uses, lambda use: use[0]):
                fetch("r6", offset)
                if paired:
                    fetch("r7", offset + patch.row_pitch)
                    lines.append("pkhbt r6, r6, r7, lsl #16")
                for _, tap, total in group:
                    lines.append(_multiply(total, tap, paired, total in started))
                    started.add(total)
    if moved:
        lines += thumb2.add("r0", "r0", -moved, "r3")
    lines += [*rescaling.constants(temps), *rescaling.lines(sums, temps, "r2", 0), "adds r2, #1"]

    start = [thumb2.SAVE, *thumb2.add("r3", "r2", outputs, "r3"), "push {r3}", "1:"]
    end = ["adds r0, #1", "ldr r3, [sp]", "cmp r2, r3", "bne 1b", "add sp, #4", thumb2.RETURN]
    stream = thumb2.stream_table(np.column_stack(words), rescaling, np.arange(outputs)[:, None])
    return Tile("direct", pixels, (stream,), "rg_columns_dsp.h", (*start, *lines * product.fan, *end))


def _multiply(total: str, tap: int, paired: bool, adds: bool) -> str:
    if paired:
        name, weights = "smlad" if adds else "smuad", WEIGHTS[tap]
    else:
        name, weights = ("smlab" if adds else "smulb") + "bt"[tap % 2], WEIGHTS[tap // 2]
    return f"{name} {total}, r6, {weights}" + f", {total}" * adds
