"""The softmax layer, over each row of its input."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..cdata import Table
from ..graph import Layer, Lowered, Site, Tensor
from ..neural import fixed

MOST_INT8_CLASSES = 4095  # the sum of their powers has 12 integer bits


@dataclass(frozen=True)
class Softmax(Layer):
    neural: ClassVar[bool] = True

    classes: int
    beta: float = 1.0  # in int8 only: a factor on the input

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        source = inputs[0]
        if self.classes < 1 or source.size % self.classes or source.dtype not in ("float32", "int8"):
            raise ValueError("a softmax does not match its input")
        if source.dtype == "int8" and self.classes > MOST_INT8_CLASSES:
            raise ValueError(f"a softmax in int8 has more than {MOST_INT8_CLASSES:,} classes")
        return Tensor("int8", source.shape, 1 / 256, -128) if source.dtype == "int8" else source

    def one_step(self, steps: int) -> "Softmax":
        return self

    def lower(self, site: Site) -> Lowered:
        output, tables = self.output(site.inputs), []
        if output.scale:
            multiplier, shift = fixed.split(min(self.beta * site.inputs[0].scale * 2**26, 2**30 - 1))
            distances = np.arange(min(fixed.input_radius(5, int(shift)), 255) + 1)
            powers = fixed.exp_negative(fixed.rescale(-distances, multiplier, shift), 5)
            # One under 2^11 adds nothing to the sum, and gives an output of zero.
            tables.append(Table("powers", np.append(powers[powers >= 2**11], 0).astype(np.int32), "times 2^31"))
        return Lowered(
            "layers/softmax.c.j2",
            output,
            f"of {self.classes}",
            tuple(tables),
            {"layer": self, "last_power": sum(len(table.values) - 1 for table in tables)},
            leads=(0,),
        )
