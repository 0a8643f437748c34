"""The layer of max and average pooling. A global one has a window as large as its input."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from ..graph import Layer, Lowered, Site, Tensor
from ..neural.fixed import Clamp, Range, split
from ..neural.window import Axis, Window


@dataclass(frozen=True)
class Pool(Layer):
    """In int8, "max" and "average" keep the input's steps, while "mean" rescales them, as TFLite's MEAN does."""

    neural: ClassVar[bool] = True

    window: Window
    method: Literal["max", "average", "mean"]
    clamp: Clamp = "none"  # in int8 only
    scale: float = 0.0
    zero: int = 0

    def __post_init__(self) -> None:
        if not (_always_inside(self.window.down) and _always_inside(self.window.across)):
            raise ValueError("a pooling window lies wholly in the padding")

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        window = self.window
        if inputs[0].size != window.inputs or inputs[0].dtype not in ("float32", "int8"):
            raise ValueError("the window does not match the input")
        shape = (window.down.steps, window.across.steps, window.channels)
        return Tensor(inputs[0].dtype, shape[2 * (window.pixels == 1) :], self.scale, self.zero)

    def lower(self, site: Site) -> Lowered:
        source, output, window = site.inputs[0], self.output(site.inputs), self.window.widest()
        limits = Range.of(output, self.clamp) if output.scale else Range(0, 0, 0)
        multiplier = shift = 0
        if output.scale and self.method == "mean":
            multiplier, shift = map(int, split(source.scale / output.scale))
            more = min(window.taps.bit_length() - 1, 31 - shift)
            multiplier, shift = (multiplier << more) // window.taps, shift + more
        else:
            limits = Range(0, limits.low, limits.high)
        return Lowered(
            "layers/pool.c.j2",
            output,
            f"{'max' if self.method == 'max' else 'average'} of {self.window.describe()}",
            context={"layer": self, "window": window, "range": limits, "multiplier": multiplier, "shift": shift},
            leads=(window.lead(window.channels, np.dtype(source.dtype).itemsize),),
        )


def _always_inside(axis: Axis) -> bool:
    """Whether each step has a tap inside the tensor."""
    start = np.arange(axis.steps) * axis.stride - axis.before
    skipped = (-(start // axis.dilation)).clip(0)
    return bool(((skipped < axis.kernel) & (start + skipped * axis.dilation < axis.size)).all())
