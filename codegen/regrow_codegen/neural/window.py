"""The window that convolutions and pooling slide over a tensor of rows, columns and channels."""

from dataclasses import astuple, dataclass

import numpy as np


@dataclass(frozen=True)
class Axis:
    size: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0  # padding
    after: int = 0

    def __post_init__(self) -> None:
        if min(self.size, self.kernel, self.stride, self.dilation) < 1 or min(self.before, self.after) < 0:
            raise ValueError("a window has a size, stride or dilation under 1, or negative padding")
        if self.steps < 1 or max(astuple(self)) >= 1 << 24:
            raise ValueError("a window does not suit the size of its input")

    @classmethod
    def same(cls, size: int, kernel: int, stride: int, dilation: int, lower: bool = False) -> "Axis":
        """Padded so that only the stride shrinks it. An odd one goes after, or with `lower` before."""
        total = max((size - 1) // max(stride, 1) * stride + (kernel - 1) * dilation + 1 - size, 0)
        return cls(size, kernel, stride, dilation, (total + lower) // 2, (total + (not lower)) // 2)

    def span(self, steps: int) -> int:
        """The inputs, padding included, under that many steps."""
        return (steps - 1) * self.stride + (self.kernel - 1) * self.dilation + 1

    @property
    def steps(self) -> int:
        return (self.before + self.size + self.after - self.span(1)) // self.stride + 1

    @property
    def padded(self) -> bool:
        return self.before > 0 or self.span(self.steps) > self.size

    @property
    def c(self) -> str:
        return f"{{{self.size}, {self.kernel}, {self.stride}, {self.dilation}, {self.before}, {self.steps}}}"


@dataclass(frozen=True)
class Window:
    down: Axis
    across: Axis
    channels: int

    @classmethod
    def of_rows(cls, rows: int, channels: int) -> "Window":
        """That of a dense layer: each row alone."""
        return cls(Axis(1), Axis(rows), channels)

    @property
    def inputs(self) -> int:
        return self.down.size * self.across.size * self.channels

    @property
    def pixels(self) -> int:
        return self.down.steps * self.across.steps

    @property
    def taps(self) -> int:
        return self.down.kernel * self.across.kernel

    @property
    def padded(self) -> bool:
        return self.down.padded or self.across.padded

    def widest(self) -> "Window":
        """The same work on the same bytes, in rows as long as can be."""
        down, across = (
            Axis(1) if axis.size == axis.kernel == axis.steps == 1 and not axis.padded else axis
            for axis in (self.down, self.across)
        )
        if down == Axis(down.size) and across == Axis(across.size):
            return Window.of_rows(self.pixels, self.channels)
        return Window(across, down, self.channels) if across == Axis(1) else self

    def lead(self, outputs: int, itemsize: int, tile: int = 1) -> int:
        """Bytes by which the output must start before the input, never to overwrite what is yet to be read."""
        down, across = self.down, self.across
        rows = (np.arange(down.steps) * down.stride - down.before).clip(0)
        columns = ((np.arange(across.steps) - (tile - 1)).clip(0) * across.stride - across.before).clip(0)
        first_read = (rows[:, None] * across.size + columns).ravel() * self.channels
        still_needed = np.minimum.accumulate(first_read[::-1])[::-1]
        return max(int((np.arange(1, self.pixels + 1) * outputs - still_needed).max()), 0) * itemsize

    def describe(self) -> str:
        text = f"{self.down.kernel}x{self.across.kernel}"
        for name in ("stride", "dilation"):
            pair = getattr(self.down, name), getattr(self.across, name)
            text += f", {name} {pair[0]}x{pair[1]}" * (pair != (1, 1))
        return text
