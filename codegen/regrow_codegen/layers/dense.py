"""The dense layer: a convolution of one tap, over each row of its input."""

from dataclasses import dataclass, replace

import numpy as np

from ..graph import Tensor
from ..neural.fixed import Clamp
from ..neural.window import Window
from .convolution import Convolution


@dataclass(frozen=True, eq=False)
class Dense(Convolution):
    @classmethod
    def of(cls, weights: np.ndarray, bias: np.ndarray, rows: int = 1, clamp: Clamp = "none") -> "Dense":
        """`weights` has a row of outputs per input."""
        return cls(Window.of_rows(rows, len(weights)), weights[None], bias, clamp=clamp)

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        rows = self.window.pixels
        return replace(super().output(inputs), shape=(rows, len(self.bias))[rows == 1 :])

    def describe(self) -> str:
        return f"{self.window.channels} to {len(self.bias)}"

    def one_step(self, steps: int) -> "Dense | None":
        return replace(self, window=Window.of_rows(1, self.window.channels)) if self.window.pixels == steps else None
