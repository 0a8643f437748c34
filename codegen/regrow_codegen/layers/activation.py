"""The layer of an activation that no other layer has taken in. In 8 bits it is a table."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from ..cdata import Table
from ..graph import Layer, Lowered, Site, Tensor
from ..neural import fixed

Function = Literal["none", "relu", "relu6", "leaky", "sigmoid", "tanh"]


@dataclass(frozen=True)
class Activation(Layer):
    """In 8 bits, "none" only changes the scale and the sign."""

    neural: ClassVar[bool] = True

    function: Function
    leak: float = 0.0
    scale: float = 0.0
    zero: int = 0
    unsigned: bool = False

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        if inputs[0].dtype not in (("int8", "uint8") if self.scale else ("float32",)):
            raise ValueError("an activation does not match its input")
        dtype = "uint8" if self.unsigned else "int8" if self.scale else "float32"
        return Tensor(dtype, inputs[0].shape, self.scale, self.zero)  # type: ignore[arg-type]

    def one_step(self, steps: int) -> "Activation":
        return self

    def lower(self, site: Site) -> Lowered:
        output, tables = self.output(site.inputs), []
        if self.scale:
            limits = np.iinfo(output.dtype)
            values = self._steps(site.inputs[0], output).clip(limits.min, limits.max)
            tables.append(Table("table", values.astype(output.dtype), "the output for each input byte"))
        name = "a change of scale" if self.function == "none" else self.function
        return Lowered("layers/activation.c.j2", output, name, tuple(tables), {"layer": self}, leads=(0,))

    def _steps(self, source: Tensor, output: Tensor) -> np.ndarray:
        """As TFLite Micro works them out, down to which divisions it does in float32."""
        steps = np.arange(256, dtype=np.uint8).view(source.dtype).astype(np.int64)
        source = replace(source, scale=source.scale or 1.0)  # plain integers
        x, scale, out = steps - source.zero, np.float32(source.scale), np.float32(output.scale)
        if self.function in ("sigmoid", "tanh"):
            multiplier, shift = fixed.split(source.scale * 2**27)
            radius = fixed.input_radius(4, int(shift))
            inside = fixed.rescale(np.where(np.abs(x) < radius, x, 0), multiplier, shift)
            values = getattr(fixed, self.function)(inside)
            values = (
                fixed.round_shift(values, 23) - 128 if self.function == "sigmoid" else fixed.round_shift(values, 24)
            )
            return np.select([x <= -radius, x >= radius], [-128, 127], values)
        if self.function == "relu6":
            limits = fixed.Range.of(source, "relu6")
            return steps.clip(limits.low, limits.high)
        above = fixed.rescale(x, *fixed.split(source.scale / output.scale if self.function == "none" else scale / out))
        below = (
            above if self.function == "none" else fixed.rescale(x, *fixed.split(scale * np.float32(self.leak) / out))
        )
        return np.where(x >= 0, above, below) + output.zero
