"""The recurrent layer in float32: a simple RNN, a GRU or an LSTM."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from ..cdata import Member, Table
from ..errors import RegrowError
from ..graph import Layer, Lowered, Site, Tensor

Cell = Literal["rnn_tanh", "rnn_relu", "gru", "lstm"]

GATES = {"rnn_tanh": 1, "rnn_relu": 1, "gru": 3, "lstm": 4}


@dataclass(frozen=True, eq=False)
class Recurrent(Layer):
    """Its state starts at zero. Each table of weights is a row of biases, then a row per input.

    The columns go by gate, in the order that rg_recurrent.h gives.
    """

    neural: ClassVar[bool] = True

    cell: Cell
    input_weights: np.ndarray
    state_weights: np.ndarray
    last_only: bool = False  # whether only the last step's output is wanted
    keeps: bool = False  # whether it keeps its state from one call to the next

    def __post_init__(self) -> None:
        if not self.input_weights.shape[1:] == self.state_weights.shape[1:] == (self.units * GATES[self.cell] or -1,):
            raise ValueError("a recurrent layer's weights do not match")
        if not np.isfinite(self.parameters).all():
            raise RegrowError("The model's weights are not finite. Train it again.")

    @property
    def features(self) -> int:
        return len(self.input_weights) - 1

    @property
    def units(self) -> int:
        return len(self.state_weights) - 1

    @property
    def parameters(self) -> np.ndarray:
        return np.append(self.input_weights, self.state_weights).astype(np.float32)

    @property
    def c(self) -> str:
        """An rg_cell_t."""
        return f"{{RG_{self.cell.upper()}, {self.features}, {self.units}}}"

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        steps, rest = divmod(inputs[0].size, self.features or inputs[0].size + 1)
        if rest or (self.keeps and steps > 1) or inputs[0].dtype != "float32":
            raise ValueError("a recurrent layer does not match its input")
        return Tensor("float32", (steps, self.units)[self.last_only :])

    def one_step(self, steps: int) -> "Recurrent":
        return replace(self, keeps=True)

    def lower(self, site: Site) -> Lowered:
        output, steps = self.output(site.inputs), site.inputs[0].size // self.features
        kept, width = self.units * (2 if self.cell == "lstm" else 1), self.input_weights.shape[1]
        return Lowered(
            "layers/recurrent.c.j2",
            output,
            f"{self.cell.upper().replace('_', ', ')}, {steps} step{'s' * (steps > 1)}".replace("TANH", "tanh"),
            (Table("weights", self.parameters, "the input's dense layer, then the state's"),),
            {"layer": self, "steps": steps, "kept": kept, "width": width},
            state=Member(site.name, "float32", (kept,), "kept between pushes") if self.keeps else None,
            scratch=4 * (2 * width + kept),
            steps=steps,
            macs=steps * width * (self.features + self.units),
            leads=(0 if self.last_only else max(output.nbytes - site.inputs[0].nbytes, 0),),
        )
