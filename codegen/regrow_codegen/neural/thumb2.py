"""What the Thumb-2 kernels share: the loop over output channels, and the rescaling of their sums.

A kernel is called with its inputs in r0, its stream in r1 and its output in r2. The stream holds each run
of channels' weights and then their rescaling, in the order in which the code reads them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..cdata import Table
from .product import Product

SAVE, RETURN = "push {r4-r11, lr}", "pop {r4-r11, pc}"
MOST_SHIFT = 22  # so that the zero point, shifted up, still fits beside a sum
MOST_OFFSET = 4095

# Lines for some units of the inputs, given the sums' registers, the units, and whether the sums start here.
Reduce = Callable[[int, bool], list[str]]


@dataclass(frozen=True, eq=False)
class Rescaling:
    """output = (high word of 2 * (sum + bias) * multiplier, rounded, + offset) >> shift, per channel."""

    product: Product
    offset: np.ndarray
    factor: np.ndarray | None = None  # in place of the 2, where `evened` has set one; the product is then not rounded

    @classmethod
    def of(cls, product: Product) -> "Rescaling | None":
        """None if some channel's scale is too odd for this form."""
        low, high = product.bounds
        bias, multiplier, shift = product.bias.copy(), product.multiplier.copy(), product.shift.copy()
        offset = (2 * product.range.zero + 1) << (shift - 1).clip(0, MOST_SHIFT)
        least, most = product.finish(low), product.finish(high)
        odd = (shift < 1) | (shift > MOST_SHIFT) | (np.maximum(-low - bias, high + bias) >= 2**30)
        if (odd & ((most - least > 1) | (high - low >= 2**23))).any():
            return None
        # Nearly dead filters have such scales. Their output takes one step at most, which plainer numbers can give.
        for _ in range(24 * odd.any()):
            middle = (low + high) >> 1
            above = product.finish(middle) > least
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        bias[odd], multiplier[odd], shift[odd] = (2**24 - 1 - high - (most == least))[odd], 2**30, MOST_SHIFT
        offset[odd] = (least[odd] - 1) << MOST_SHIFT
        return cls(replace(product, bias=bias, multiplier=multiplier, shift=shift), offset)

    def evened(self) -> "Rescaling":
        """With one shift for all channels, if 16-bit weights and the sums have room to make up the differences.

        Both roundings together are one floor of a linear function, so scaling all its terms changes no result.
        That holds only under a ReLU.
        """
        product, (low, high) = self.product, self.product.bounds
        shift = np.full_like(product.shift, product.shift.max() + 1)
        factor = 2 << (shift - product.shift)
        if (
            not np.ptp(product.shift)
            or product.range.low < product.range.zero
            or shift[0] > MOST_SHIFT
            or (np.abs(product.weights).max(axis=0) * factor >= 2**15).any()
            or (np.maximum(-low - product.bias, high + product.bias) * factor >= 2**31).any()
        ):
            return self
        return Rescaling(replace(product, shift=shift), (2 * self.offset + 1) * (factor // 4), factor)

    @property
    def per_channel(self) -> bool:
        return self.product.per_channel or bool(np.ptp(self.offset))

    @property
    def registers(self) -> int:
        """For a channel's multiplier and offset, and for its shift unless all have the same."""
        return 2 + bool(np.ptp(self.product.shift))

    def words(self) -> np.ndarray:
        """A row per channel, for the stream."""
        product = self.product
        columns = (2 * product.bias, product.multiplier, self.offset, product.shift)
        return np.column_stack(columns if self.per_channel else columns[:1])

    def constants(self, temps: Sequence[str]) -> list[str]:
        """Comes once before the channels' own lines."""
        if self.per_channel:
            return []
        return [*load(temps[1], self.product.multiplier[0]), *load(temps[2], self.offset[0])]

    def lines(self, sums: Sequence[str], temps: Sequence[str], y: str, channel: int, doubled: str) -> list[str]:
        """Stores one channel of each pixel. `doubled` is the shift that gives twice a sum."""
        spare, multiplier, offset, shift = temps[:4]
        lines = [load_next(temps[: 4 if self.per_channel else 1], "r1")]
        lines += [f"add {total}, {spare}, {total}, {doubled}" for total in sums]
        for pixel, total in reversed(list(enumerate(sums))):
            place = f"[{y}, #{pixel * self.product.outputs + channel}]"
            by = shift if self.per_channel else int(self.product.shift[0])
            lines += self.store(total, spare, multiplier, offset, by, place)
        return lines

    def store(self, total: str, spare: str, multiplier: str, offset: str, shift: str | int, place: str) -> list[str]:
        """Of twice a sum with its bias. `spare` may be the sum's own register where a ReLU follows."""
        limits, lines = (
            self.product.range,
            [f"smmla{'r' * (self.factor is None)} {spare}, {total}, {multiplier}, {offset}"],
        )
        if limits.low < limits.zero:  # halves round away from zero
            lines.append(f"add {spare}, {spare}, {total}, asr #31")
        if isinstance(shift, str):
            lines += [f"asr {spare}, {spare}, {shift}", f"ssat {spare}, #8, {spare}"]
        else:
            lines.append(f"ssat {spare}, #8, {spare}, asr #{shift}")
        for limit, condition in ((limits.low, "lt"), (limits.high, "gt")):
            if limit != (-128 if condition == "lt" else 127):
                lines += [f"cmp {spare}, #{limit}", f"it {condition}", f"mov{condition} {spare}, #{limit}"]
        return [*lines, f"strb {spare}, {place}"]


def tile_pixels(product: Product, costs: dict[int, float]) -> int:
    """As the product's, among the sizes whose outputs one address can reach."""
    return product.tile_pixels(
        {size: cost for size, cost in costs.items() if size == 1 or size * product.outputs <= MOST_OFFSET}
    )


def registers(names: Sequence[str]) -> str:
    return "{" + ", ".join(names) + "}"


def load_next(targets: Sequence[str], pointer: str) -> str:
    return f"ldm {pointer}!, {registers(targets)}" if len(targets) > 1 else f"ldr {targets[0]}, [{pointer}], #4"


def load(register: str, value: int) -> list[str]:
    value = int(value) & 0xFFFF_FFFF
    return [f"movw {register}, #{value & 0xFFFF}", *[f"movt {register}, #{value >> 16}"] * (value > 0xFFFF)]


def add(target: str, source: str, value: int, temp: str) -> list[str]:
    if abs(value) <= MOST_OFFSET:
        return [f"{'addw' if value >= 0 else 'subw'} {target}, {source}, #{abs(value)}"]
    return [*load(temp, value), f"add {target}, {source}, {temp}"]


def channel_runs(outputs: int, width: int) -> np.ndarray:
    """The channels of each run. The last run steps back to be whole; if it cannot, it repeats a channel."""
    starts = np.minimum(np.arange(0, outputs, width), max(outputs - width, 0))
    return np.minimum(starts[:, None] + np.arange(width), outputs - 1)


def stream_table(weights: np.ndarray, rescaling: Rescaling, runs: np.ndarray) -> Table:
    """`weights` has a row of words per run, and `runs` the channels that it rescales, in that order."""
    return stream(np.hstack([weights.astype(np.int64), rescaling.words()[runs].reshape(len(runs), -1)]))


def stream(words: np.ndarray) -> Table:
    return Table("stream", words.ravel().astype(np.uint32), "weights and rescaling, as the kernel reads them")


@dataclass(frozen=True)
class Loop:
    """Goes through a tile's inputs once, in `units` of some bytes. `x` reads them, then holds the output's address."""

    units: int
    unit_bytes: int
    unroll: int
    x: str
    temp: str

    def run(self, reduce: Reduce, finish: list[str]) -> list[str]:
        """The lines for one run of channels."""
        units, unroll, lines = self.units, self.unroll, [f"ldr {self.x}, [sp]"]
        if units <= 2 * unroll:
            lines += reduce(units, True)
        else:
            size = min(range(unroll // 2, unroll + 1), key=lambda size: (units - 1) % size + 3 * unroll / size)
            lines += [*reduce((units - 1) % size + 1, True), "2:", *reduce(size, False)]
            lines += [f"ldr {self.temp}, [sp, #4]", f"cmp {self.x}, {self.temp}", "bne 2b"]
        return [*lines, f"ldr {self.x}, [sp, #8]", *finish]

    def kernel(self, outputs: int, width: int, run: list[str], tail: Sequence[str] = ()) -> tuple[str, ...]:
        """The whole function: a run for each `width` of the outputs, then the tail for what is left."""
        x, last = self.x, self.temp
        # The stack holds the inputs' start and end, then this run's output and the last run's.
        lines = [SAVE, *add("r4", "r0", self.units * self.unit_bytes, "r4")]
        lines += [*add("r6", "r2", max(outputs - width, 0), "r6"), "mov r5, r2", "push {r0, r4-r6}", "1:", *run]
        if outputs > width or (outputs and tail):
            lines += [f"ldr {last}, [sp, #12]", f"cmp {x}, {last}", f"add {x}, {x}, #{width}"]
            if outputs % width:
                lines += [
                    "beq 3f",
                    f"cmp {x}, {last}",
                    "it hi",
                    f"movhi {x}, {last}",
                    f"str {x}, [sp, #8]",
                    "b 1b",
                    "3:",
                ]
            else:
                lines += [f"str {x}, [sp, #8]", "bne 1b"]
        return (*lines, *tail, "add sp, #16", RETURN)
