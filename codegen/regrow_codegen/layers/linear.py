"""The layer of weighted sums: linear and logistic regression, and PCA."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..cdata import Table, float_bits
from ..errors import RegrowError
from ..graph import Layer, Lowered, Site, Tensor

NO_WEIGHT = -1000  # the scale of an input that no output uses, so that it costs the others no precision


@dataclass(frozen=True, eq=False)
class Linear(Layer):
    """link(weights @ (x - centre) + bias). Under "softmax", one score stands against zero."""

    centre: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    link: Literal["identity", "softmax"] = "identity"

    def __post_init__(self) -> None:
        if self.weights.shape != (*self.bias.shape, *self.centre.shape) or self.weights.ndim != 2:
            raise ValueError("the weights do not match the centre and the bias")
        if not all(np.isfinite(part).all() for part in (self.centre, self.weights, self.bias)):
            raise RegrowError("The model's weights are not finite. Fit it again.")

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return Tensor("float32", (max(len(self.bias), 2 * (self.link == "softmax")),))

    def lower(self, site: Site) -> Lowered:
        rows, count = self.weights.shape
        source = site.inputs[0]
        if source.size != count:
            raise ValueError("the weights do not match the input")
        if source.dtype == "float32":
            centre = self.centre.astype(np.float32)
        else:
            centre = self.centre.round().clip(-(2**20), 2**20).astype(np.int32)
        weights = np.column_stack([self.weights, self.bias + self.weights @ (centre - self.centre)])
        if self.link == "softmax":
            weights /= math.log(2)

        # Each input gets a power of two that brings its weights near 1, then each row is filled to 32 bits.
        largest = np.abs(weights).max(axis=0)
        scale = np.where(largest > 0, np.frexp(largest)[1], NO_WEIGHT).clip(NO_WEIGHT)
        weights = np.ldexp(weights, -scale)
        size = np.maximum(np.abs(weights).sum(axis=1), 2 * np.abs(weights).max(axis=1)) * 1.001
        power = np.frexp(np.full(rows, size.max()) if self.link == "softmax" else size)[1] - 32
        fixed = np.ldexp(weights, -power[:, None]).round().astype(np.int32)

        output = self.output(site.inputs)
        return Lowered(
            "layers/linear.c.j2",
            output,
            f"{count} by {rows} weights" + ", softmax" * (self.link == "softmax"),
            (
                Table("centre", float_bits(centre) if source.dtype == "float32" else centre, "per input"),
                Table("scale", (scale + 32768).astype(np.uint16), "per input and the bias: a power of two + 32768"),
                Table("weights", fixed, "per output; the bias comes last"),
                Table("power", power.astype(np.int32), "per output: the weights' power of two"),
            ),
            {"layer": self, "rows": rows, "count": count, "outputs": output.size},
            scratch=4 * (count + 1),
        )
