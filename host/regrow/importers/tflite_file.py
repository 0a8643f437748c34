"""Reads a TFLite file."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Tensor

from . import tflite_layers, tflite_loops, tflite_shapes
from .net import View
from .operators import Unsupported
from .reading import Key, Reader, Result
from .tflite_schema import read_subgraphs

HANDLERS = tflite_shapes.HANDLERS | tflite_layers.HANDLERS | tflite_loops.HANDLERS


class TfliteReader(Reader):
    def __init__(self, data: bytes) -> None:
        super().__init__()
        self.subgraphs = read_subgraphs(data)
        graph = self.subgraphs[0]
        self.tensors, self.outputs = graph.tensors, graph.outputs
        if len(graph.inputs) != 1:
            raise RegrowError(f"The network has {len(graph.inputs)} inputs, and Regrow takes one. Join them into one.")
        self.input_key, source = graph.inputs[0], self.declared(graph.inputs[0])
        if source is None:
            kind = self.tensors[graph.inputs[0]].type
            raise RegrowError(f"The network's input is {kind}. Export it in float32 or int8.")
        self.input = source
        self.spread: tuple[View, list[int]] | None = None  # the image and the dilation of a SPACE_TO_BATCH_ND
        for key, tensor in enumerate(self.tensors):
            self.values[key] = (
                Unsupported(f"{tensor.type} values that no operator gives") if tensor.data is None else tensor.data
            )

    @property
    def handlers(self) -> Mapping[str, Callable[..., Result]]:
        return HANDLERS

    def steps(self, wanted: Key) -> Sequence[tuple[str, Sequence[Key | None], Sequence[Key], Any]]:
        operators = self.subgraphs[0].operators
        return [(op.name, [None if key < 0 else key for key in op.inputs], op.outputs, op) for op in operators]

    def declared(self, key: Key) -> Tensor | None:
        try:
            return self.tensors[int(key)].tensor
        except Unsupported:
            return None

    def check(self, key: Key, value: View) -> None:
        said, made = self.tensors[int(key)], self.net.tensor_of(value)
        if said.type not in (made.dtype, "variant") or (
            made.scale and said.quantisation != {"scale": made.scale, "zero": made.zero}
        ):
            raise ValueError(f"the tensor {said.name!r} does not have the type and scale that its operator gives")

    def find(self, name: Key) -> Key | None:
        return next((key for key, tensor in enumerate(self.tensors) if name in (key, tensor.name)), None)

    def name_of(self, key: Key) -> str:
        return self.tensors[int(key)].name
