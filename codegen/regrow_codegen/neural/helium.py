"""int8 convolution and dense kernels for Helium, whose VMLADAVA does sixteen products at once."""

import numpy as np

from . import thumb2
from .product import Product, Tile
from .thumb2 import Rescaling

SUMS = ("r0", "r2", "r4", "r6", "r8", "r10", "r12", "lr")  # VMLADAVA writes only even registers
X, TEMPS = "r3", ("r5", "r7", "r9", "r11")
COSTS = {4: 7.0, 3: 5.5, 2: 3.8, 1: 2.2}  # instructions per vector of inputs and channel


def helium_tile(product: Product) -> Tile | None:
    if (rescaling := Rescaling.of(product)) is None:
        return None
    outputs = product.outputs
    pixels = product.tile_pixels(
        {size: cost for size, cost in COSTS.items() if size == 1 or size * outputs <= thumb2.MOST_OFFSET}
    )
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
        finish += rescaling.lines(sums[channel], TEMPS, X, channel)
    assembly = thumb2.kernel(outputs, width, vectors, 16 * pixels, 10, reduce, finish, X, TEMPS)
    return Tile("whole", pixels, (stream,), "rg_columns_helium.h", assembly, columns=16 * pixels * vectors)
