"""The layer that moves values between tensors: it pads, concatenates, slices and transposes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..cdata import Table
from ..graph import Layer, Lowered, Site, Tensor

LOOPS = 3  # in one move of rg_arrange.h


@dataclass(frozen=True, eq=False)
class Arrange(Layer):
    neural: ClassVar[bool] = True

    origin: np.ndarray  # in the output's shape: which of the inputs each value comes from, or -1 for a zero
    position: np.ndarray  # and where in it

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        first, sizes = inputs[0], np.array([*(tensor.size for tensor in inputs), 1])
        if len({(tensor.dtype, tensor.scale, tensor.zero) for tensor in inputs}) > 1:
            raise ValueError("tensors that are joined differ in type or scale")
        if self.position.min() < 0 or (self.position >= sizes[self.origin]).any():
            raise ValueError("a value is taken from outside its tensor")
        return Tensor(first.dtype, self.origin.shape, first.scale, first.zero)

    def lower(self, site: Site) -> Lowered:
        output, origin = self.output(site.inputs), self.origin.ravel()
        itemsize, moves, ends = np.dtype(output.dtype).itemsize, [], [0]
        for index in range(len(site.inputs)):
            targets = np.flatnonzero(origin == index)
            moves += _moves(np.stack([self.position.ravel()[targets], targets]) * itemsize, itemsize)
            ends.append(len(moves))
        pads = bool((origin < 0).any())
        return Lowered(
            "layers/arrange.c.j2",
            output,
            "concatenate" if len(site.inputs) > 1 else "pad" if pads else "slice or transpose",
            (Table("moves", np.array(moves, np.int32).ravel(), "as rg_arrange.h describes"),),
            {"pads": pads, "ends": ends},
        )


def _moves(places: np.ndarray, piece: int) -> list[list[int]]:
    """`places` has each value's byte in the input, then in the output. Finds the nested loops that visit them."""
    loops: list[list[int]] = []
    while places.shape[1] > 1 and len(loops) < LOOPS:
        strides = places[:, 1] - places[:, 0]
        breaks = np.flatnonzero((np.diff(places) != strides[:, None]).any(axis=0)) + 1
        count = int(np.gcd.reduce([*breaks, places.shape[1]]))
        if count == 1:
            break
        if not loops and (strides == piece).all():
            piece *= count
        else:
            loops.insert(0, [count, *strides])
        places = places[:, ::count]
    nest = [1, 0, 0] * (LOOPS - len(loops)) + [number for loop in loops for number in loop]
    return [[start, end, piece, *nest] for start, end in places.T.tolist()]
