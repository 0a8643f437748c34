"""The layer that adds, subtracts or multiplies two tensors, or a tensor and a constant."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from ..cdata import Table
from ..graph import Layer, Lowered, Site, Tensor
from ..neural.fixed import Clamp, Range, split

Operation = Literal["sum", "difference", "take_from", "product"]


@dataclass(frozen=True, eq=False)
class Elementwise(Layer):
    """The second operand repeats if it is the shorter. "take_from" is the second less the first."""

    neural: ClassVar[bool] = True

    operation: Operation
    clamp: Clamp = "none"
    scale: float = 0.0
    zero: int = 0
    constant: np.ndarray | None = None  # in int8 only: in float32 that is a Scale layer
    constant_scale: float = 0.0
    constant_zero: int = 0

    def _operands(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if self.constant is None:
            return inputs
        return inputs[0], Tensor("int8", self.constant.shape, self.constant_scale, self.constant_zero)

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        first, second = self._operands(inputs)
        if first.size % second.size or {first.dtype, second.dtype} != {"int8" if self.scale else "float32"}:
            raise ValueError("two operands do not match")
        return Tensor(first.dtype, first.shape, self.scale, self.zero)

    def lower(self, site: Site) -> Lowered:
        (first, second), output = self._operands(site.inputs), self.output(site.inputs)
        context: dict[str, object] = {"layer": self, "period": second.size}
        if self.scale:
            terms = zip((first.zero, second.zero, 0), *split(self._gains(first, second)), strict=True)
            context |= {"terms": list(terms), "range": Range.of(output, self.clamp)}
        return Lowered(
            "layers/elementwise.c.j2",
            output,
            self.operation.replace("take_from", "difference") + f", {self.clamp}" * (self.clamp != "none"),
            () if self.constant is None else (Table("constant", self.constant.astype(np.int8), "the second operand"),),
            context,
            leads=tuple(0 if tensor.size == output.size else None for tensor in site.inputs),
        )

    def _gains(self, first: Tensor, second: Tensor) -> np.ndarray:
        """Of each operand and of the result. TFLite Micro works a difference's out in float32."""
        if self.operation == "product":
            return np.array([0, 0, first.scale * second.scale / self.scale])
        a, b, out = np.array([first.scale, second.scale, self.scale], float if self.operation == "sum" else np.float32)
        common = 2 * max(a, b)
        return np.array([a / common, b / common, common / (2**20 * out)], float)
