"""Recognises the WHILE loops that Keras exports for SimpleRNN, GRU and LSTM.

The loop's body is worked out symbolically. A value that is affine in the step's input and the states is
an array with its coefficients along a last axis; any other is a tuple of an operation and its operands.
"""

from collections.abc import Callable
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

from regrow_codegen.layers.recurrent import Cell, Recurrent

from . import operators as ops
from .net import View
from .operators import Unsupported, Value
from .reading import Result
from .tflite_schema import Operator, Subgraph
from .tflite_shapes import HANDLERS as MOVES

UNKNOWN = Unsupported("a body that is not that of Keras's SimpleRNN, GRU or LSTM, with their usual settings")
FUNCTIONS = {"LOGISTIC": "sigmoid", "TANH": "tanh", "RELU": "relu"}


def recurrent_loop(reader: Any, op: Operator, *given: Value) -> Result:
    """The loop's variables are two counters, the outputs so far, the states, and the sequence."""
    condition, body = (reader.subgraphs[op.option(f"{part}SubgraphIndex")] for part in ("Cond", "Body"))
    x, limits = given[-1], [tensor.data for tensor in condition.tensors if tensor.data is not None]
    if (
        len(given) not in (5, 6)
        or not isinstance(x, View)
        or any(isinstance(value, View) or value.any() for value in given[:-1])
        or {step.name for step in condition.operators} - {"LESS", "LOGICAL_AND"}
        or {int(limit.item()) for limit in limits} != {x.shape[0]}
    ):
        raise UNKNOWN
    layer = _Body(body, x.shape[-1], given[3].shape[-1]).layer()
    y = ops.recurrent(reader.net, layer, x)
    unused = Unsupported("a WHILE loop's counter or cell state")
    return [unused, unused, View(y.ids[-given[2].shape[0] :]), View(y.ids[-1]), *[unused] * (len(given) - 4)]


# `keras.Model.export` keeps the outputs so far in one of TensorFlow's lists, and the converter alone in a tensor.
HANDLERS: dict[str, Callable[..., Result]] = {
    "FlexTensorListReserve": lambda _, __, ___, count: ops.moved(np.broadcast_to, np.zeros(()), np.ravel(count)),
    "FlexTensorListStack": lambda _, __, items, ___: items,
    "WHILE": recurrent_loop,
}


class _Body:
    def __init__(self, graph: Subgraph, features: int, units: int) -> None:
        self.graph, self.tensors, self.features, self.units = graph, graph.tensors, features, units
        self.made_by = {key: op for op in graph.operators for key in op.outputs}
        basis = np.eye(1 + features + 2 * units)[None]
        self.one, self.x, self.h, self.c = np.split(basis, [1, 1 + features, 1 + features + units], axis=1)
        self.value = cache(self._value)

    def layer(self) -> Recurrent:
        outputs = self.graph.outputs
        written = self.made_by[outputs[2]]
        if written.name == "CONCATENATION":
            written = self.made_by[written.inputs[1]]
        counting = [self.made_by[key] for key in outputs[:2]]
        item = written.inputs[2 if written.name == "FlexTensorListSetItem" else 0]
        if item != outputs[3] or any(self.tensors[op.inputs[1]].data != 1 for op in counting):
            raise UNKNOWN
        new = self.value(outputs[3])
        match new:
            case ("tanh" | "relu" as function, np.ndarray() as gate):
                return self._layer("rnn_tanh" if function == "tanh" else "rnn_relu", gate)
            case ("product", _, _) if len(outputs) == 6:
                return self._lstm(new, self.value(outputs[4]))
        return self._gru(new)

    def _gru(self, new: Any) -> Recurrent:
        for kept, fresh in _orders(new, "sum"):
            for update, state in _orders(kept, "product"):
                for rest, candidate in _orders(fresh, "product"):
                    match update, rest, candidate:
                        case ("sigmoid", np.ndarray() as z), ("rest", same), ("tanh", inner) if same is update:
                            for given, gated in _orders(inner, "sum"):
                                for reset, carried in _orders(gated, "product"):
                                    if _is(state, self.h) and _of(reset, "sigmoid") and _affine(given, carried):
                                        return self._layer("gru", z, reset[1], given, carried=carried)
        raise UNKNOWN

    def _lstm(self, new: Any, cell: Any) -> Recurrent:
        for output, squashed in _orders(new, "product"):
            for kept, fresh in _orders(cell, "sum"):
                for forget, state in _orders(kept, "product"):
                    for entry, candidate in _orders(fresh, "product"):
                        gates = (entry, forget, candidate, output)
                        if (
                            all(map(_of, gates, ("sigmoid", "sigmoid", "tanh", "sigmoid")))
                            and _is(state, self.c)
                            and isinstance(squashed, tuple)
                            and squashed[0] == "tanh"
                            and squashed[1] is cell
                        ):
                            return self._layer("lstm", *(gate[1] for gate in gates))
        raise UNKNOWN

    def _layer(self, cell: Cell, *gates: np.ndarray, carried: np.ndarray | None = None) -> Recurrent:
        """`carried` is the state's part of a GRU's candidate."""
        edge, units = 1 + self.features, self.units
        rows = np.hstack([gate.reshape(units, -1).T for gate in gates])
        state, stray = np.vstack([0 * rows[:1], rows[edge : edge + units]]), [rows[edge + units :]]
        if carried is not None:
            own = carried.reshape(units, -1).T
            stray += [state[:, -units:].copy(), own[1:edge], own[edge + units :]]
            state[:, -units:] = np.vstack([own[:1], own[edge : edge + units]])
        if any(part.any() for part in stray):
            raise UNKNOWN
        return Recurrent(cell, rows[:edge].astype(np.float32), state.astype(np.float32))

    def _value(self, key: int) -> Any:
        inputs, data = self.graph.inputs, self.tensors[key].data
        if key in inputs[3:-1]:
            return self.h if key == inputs[3] else self.c
        if data is not None:
            return data[..., None] * self.one[0, 0]
        op = self.made_by.get(key)
        if op is None:
            raise UNKNOWN
        if op.name == "GATHER" and op.inputs[0] == inputs[-1] and op.inputs[1] in inputs[:2] and not op.option("Axis"):
            return self.x
        if op.name in FUNCTIONS:
            return FUNCTIONS[op.name], self.value(op.inputs[0])
        if op.name in ("SPLIT", "STRIDED_SLICE", "SLICE", "RESHAPE"):
            return self._moved(op, op.outputs.index(key))
        if op.name not in ("FULLY_CONNECTED", "ADD", "SUB", "MUL"):
            raise UNKNOWN
        result = self._computed(op, self.value(op.inputs[0]))
        return result if op.fused == "none" else (op.fused, result)

    def _computed(self, op: Operator, a: Any) -> Any:
        if op.name == "FULLY_CONNECTED":
            weights = self.tensors[op.inputs[1]].data
            if not _affine(a) or weights is None or weights.dtype != np.float32:
                raise UNKNOWN
            return weights @ a + sum(self.value(key) for key in op.inputs[2:] if key >= 0)
        b = self.value(op.inputs[1])
        if op.name == "MUL":
            return "product", a, b
        if _affine(a, b):
            return a + b if op.name == "ADD" else a - b
        if op.name == "SUB":
            return ("rest", b) if _affine(a) and (a == self.one[0, 0]).all() else ("unknown",)
        # A bias may be added last of all.
        for plain, mixed in ((a, b), (b, a)):
            for inner, other in _orders(mixed, "sum"):
                if _affine(plain, inner):
                    return "sum", plain + inner, other
        return "sum", a, b

    def _moved(self, op: Operator, which: int) -> np.ndarray:
        place = op.inputs[op.name == "SPLIT"]
        source = self.value(place)
        if not _affine(source):
            raise UNKNOWN
        rows = np.arange(source[..., 0].size).reshape(source.shape[:-1])
        result = MOVES[op.name](self, op, *(rows if key == place else self.tensors[key].data for key in op.inputs))
        return np.asarray(source.reshape(rows.size, -1)[result[which] if isinstance(result, list) else result])


def _orders(value: Any, operation: str) -> list[tuple[Any, ...]]:
    return list(permutations(value[1:])) if isinstance(value, tuple) and value[0] == operation else []


def _affine(*values: Any) -> bool:
    return all(isinstance(value, np.ndarray) for value in values)


def _is(value: Any, wanted: np.ndarray) -> bool:
    return _affine(value) and np.array_equal(value, wanted)


def _of(value: Any, function: str) -> bool:
    """Whether it is that function of something affine."""
    return isinstance(value, tuple) and value[0] == function and _affine(value[1])
