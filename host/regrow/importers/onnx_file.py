"""Reads an ONNX file."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Tensor
from regrow_codegen.limits import MAX_PARAMETERS

from . import onnx_layers, onnx_shapes
from .net import require_small
from .onnx_unrolled import rolled_up
from .reading import Key, Reader, Result

FIRST_OPSET = 11
DAMAGE = (DecodeError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError, OSError)


def self_contained(data: bytes, folder: Path) -> bytes:
    """With the weights that PyTorch writes to a second file taken in."""
    model = _parsed(data)
    require_small([sum(onnx_shapes.count(weights.dims) for weights in model.graph.initializer)], MAX_PARAMETERS)
    try:
        onnx.load_external_data_for_model(model, str(folder))
    except (*DAMAGE, ValueError) as error:
        raise ValueError(f"its weights should be in a second file beside it: {error}") from error
    return bytes(model.SerializeToString())


def with_outputs(data: bytes, keys: Sequence[Key]) -> bytes:
    model = _parsed(data)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=str(key)) for key in keys)
    return bytes(model.SerializeToString())


def _parsed(data: bytes) -> Any:
    try:
        return onnx.load_model_from_string(data)
    except DecodeError as error:
        raise ValueError("it ends early, or is in another format") from error


class OnnxReader(Reader):
    def __init__(self, data: bytes) -> None:
        super().__init__()
        model = _parsed(data)
        if any(weights.data_location == onnx.TensorProto.EXTERNAL for weights in model.graph.initializer):
            raise ValueError("its weights are in another file")
        self.values |= {weights.name: onnx.numpy_helper.to_array(weights) for weights in model.graph.initializer}
        inputs = [value for value in model.graph.input if value.name not in self.values]
        if not inputs or not model.graph.output:
            raise ValueError("it has no input or no output")
        self.opset = max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=0)
        if self.opset < FIRST_OPSET:
            raise RegrowError(f"The network has opset {self.opset}. Export it with {FIRST_OPSET} or later.")
        self.input_key, self.input = inputs[0].name, _input(inputs)
        self.outputs = [value.name for value in model.graph.output]
        try:
            self._graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        except DAMAGE as error:
            raise ValueError(str(error)) from error
        self._types = {value.name: value.type.tensor_type for value in (*self._graph.value_info, *self._graph.output)}

    @property
    def handlers(self) -> Mapping[str, Callable[..., Result]]:
        return HANDLERS

    def steps(self, wanted: Key) -> Sequence[tuple[str, Sequence[Key | None], Sequence[Key], Any]]:
        return [
            (
                node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}",
                [name or None for name in node.input],
                list(node.output),
                {"inputs": node.input, "outputs": len(node.output)}
                | {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute},
            )
            for node in rolled_up(self._graph.node, self.values)
        ]

    def declared(self, key: Key) -> Tensor | None:
        kind = self._types.get(str(key))
        if kind is None or not kind.HasField("shape") or not all(size.dim_value > 0 for size in kind.shape.dim):
            return None
        return Tensor("float32", tuple(size.dim_value for size in kind.shape.dim))

    def find(self, name: Key) -> Key | None:
        return name if any(name in node.output for node in self._graph.node) else None


def _input(inputs: list[Any]) -> Tensor:
    """Also fixes an open batch size at 1."""
    kind = inputs[0].type.tensor_type
    if len(inputs) > 1:
        raise RegrowError(
            f"The network has {len(inputs)} inputs, and Regrow takes one. Join them into one tensor, and leave out a "
            "recurrent layer's first state: the device keeps it."
        )
    if kind.elem_type != onnx.TensorProto.FLOAT:
        name = onnx.TensorProto.DataType.Name(kind.elem_type).lower()
        raise RegrowError(f"The network's input is {name}. Export it in float32; Regrow can quantise it.")
    if any(size.dim_value < 1 for size in kind.shape.dim[1:]) or not kind.shape.dim:
        raise RegrowError("The network's input has no fixed size. Export it with every size fixed but the batch's.")
    kind.shape.dim[0].dim_value = max(kind.shape.dim[0].dim_value, 1)
    return Tensor("float32", tuple(size.dim_value for size in kind.shape.dim))


HANDLERS = onnx_shapes.HANDLERS | onnx_layers.HANDLERS
