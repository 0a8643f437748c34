"""A graph under construction, and views of its tensors that cost nothing until a layer must read them."""

from dataclasses import dataclass, field, replace

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Layer, Tensor
from regrow_codegen.layers.arrange import Arrange
from regrow_codegen.layers.recurrent import Recurrent
from regrow_codegen.limits import MAX_LAYERS, MAX_TENSOR_VALUES

ZERO = -1  # in place of a value: padding
BITS = 32
MOST_NODES = 4 * MAX_LAYERS  # before they are fused


@dataclass(frozen=True, eq=False)
class View:
    """In the source's own shape, each value's tensor << BITS | its position there, or ZERO.

    So whatever only moves values is the same NumPy call on `ids`.
    """

    ids: np.ndarray

    def __post_init__(self) -> None:
        require_small(self.ids.shape)

    @classmethod
    def of(cls, tensor: int, positions: np.ndarray) -> "View":
        return cls(positions + (tensor << BITS))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ids.shape

    def stored_order(self) -> list[int]:
        """The axes from the slowest in memory to the fastest."""

        def stride(axis: int) -> int:
            steps = np.abs(np.diff(self.ids, axis=axis))
            return int(steps[steps > 0].min(initial=1 << 62))

        return sorted(range(self.ids.ndim), key=lambda axis: -stride(axis))


@dataclass(frozen=True, eq=False)
class Trace:
    """A layer's output is these values, in order, of a tensor in the source."""

    stage: int  # the step of the Pipeline
    key: str | int | None  # the tensor in that step's network, or None for the step's output
    positions: np.ndarray


@dataclass(eq=False)
class Node:
    layer: Layer | None  # none for the input, and for the result of an operator that is refused
    tensor: Tensor
    reads: list["Node"] = field(default_factory=list)
    trace: Trace | None = None


class Net:
    def __init__(self, source: Tensor) -> None:
        self.nodes = [Node(None, source)]
        self.stage = 0
        self._arranged: dict[bytes, int] = {}
        self._last_steps: dict[int, int] = {}

    def whole(self, tensor: int, shape: tuple[int, ...] | None = None) -> View:
        held = self.nodes[tensor].tensor
        return View.of(tensor, np.arange(held.size).reshape(held.shape if shape is None else shape))

    def add(self, layer: Layer, *reads: int) -> int:
        nodes = [self.nodes[tensor] for tensor in reads]
        return self._append(Node(layer, layer.output(tuple(node.tensor for node in nodes)), nodes))

    def stand_in(self, tensor: Tensor) -> View:
        """For the result of a refused operator, so that the later ones can still be checked."""
        return self.whole(self._append(Node(None, tensor)))

    def tensor_of(self, view: View) -> Tensor:
        """The type and the scale of its values."""
        return self.nodes[max(int(view.ids.max()), 0) >> BITS].tensor

    def in_order(self, view: View) -> int:
        """A tensor that holds just these values, in this order."""
        ids = self._shortened(view.ids)
        tensor = int(ids.flat[0]) >> BITS
        if tensor >= 0 and np.array_equal(ids.ravel(), self.whole(tensor).ids.ravel()):
            return tensor
        if (key := ids.tobytes()) not in self._arranged:
            tensors = np.unique(ids[ids != ZERO] >> BITS)
            origin = np.where(ids == ZERO, -1, np.searchsorted(tensors, ids >> BITS)).astype(np.int16)
            position = np.where(ids == ZERO, 0, ids & ((1 << BITS) - 1)).astype(np.int32)
            self._arranged[key] = self.add(Arrange(origin, position), *tensors.tolist())
        return self._arranged[key]

    def in_any_order(self, view: View) -> tuple[int, np.ndarray]:
        """A tensor that holds just these values, and the position of each in it."""
        ids = self._shortened(view.ids)
        if (found := self._permutation(ids)) is not None:
            return found
        order = view.stored_order()
        moved = ids.transpose(order)
        return self.in_order(View(moved)), np.arange(ids.size).reshape(moved.shape).transpose(np.argsort(order))

    def name(self, view: View, key: str | int | None) -> None:
        """Notes which tensor of the source this is, if it is all of one layer's output."""
        found = self._permutation(self._shortened(view.ids))
        if found is not None and self.nodes[found[0]].trace is None:
            self.nodes[found[0]].trace = Trace(self.stage, key, np.argsort(found[1].ravel()))

    def _permutation(self, ids: np.ndarray) -> tuple[int, np.ndarray] | None:
        tensor = int(ids.min()) >> BITS
        if tensor < 0 or ids.size != self.nodes[tensor].tensor.size or int(ids.max()) >> BITS != tensor:
            return None
        positions = ids - (tensor << BITS)
        return (tensor, positions) if np.bincount(positions.ravel()).max() == 1 else None

    def _shortened(self, ids: np.ndarray) -> np.ndarray:
        """Where only the last step of a recurrent layer is wanted, it comes from one that keeps no other."""
        for tensor in np.unique(ids >> BITS).tolist():
            node = self.nodes[tensor]
            if tensor < 0 or not isinstance(node.layer, Recurrent) or node.layer.last_only:
                continue
            mine, start = ids >> BITS == tensor, (tensor << BITS) + node.tensor.size - node.layer.units
            if ids[mine].min() < start:
                continue
            if tensor not in self._last_steps:
                self._last_steps[tensor] = self.add(
                    replace(node.layer, last_only=True), self.nodes.index(node.reads[0])
                )
            ids = np.where(mine, ids - start + (self._last_steps[tensor] << BITS), ids)
        return ids

    def _append(self, node: Node) -> int:
        if len(self.nodes) > MOST_NODES:
            raise RegrowError(f"The model has too many operators for the limit of {MAX_LAYERS:,} layers. Use fewer.")
        self.nodes.append(node)
        return len(self.nodes) - 1


def require_small(shape: tuple[int, ...] | list[int], most: int = MAX_TENSOR_VALUES) -> None:
    if np.prod(np.array(shape, float)) > most:
        sizes = " by ".join(map(str, shape))
        raise RegrowError(f"The model has a tensor of {sizes} values; the limit is {most:,}. Use a smaller model.")
