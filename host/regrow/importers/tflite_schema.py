"""The tensors and operators of a TFLite file, read out of its FlatBuffer."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import tflite

from regrow_codegen.graph import Tensor
from regrow_codegen.limits import MAX_PARAMETERS

from .net import MOST_NODES, require_small
from .operators import Unsupported


def _names(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if isinstance(number, int)}


TYPES, OPTIONS, OPERATORS, FUSED = map(
    _names, (tflite.TensorType, tflite.BuiltinOptions, tflite.BuiltinOperator, tflite.ActivationFunctionType)
)


def _vector(table: Any, name: str) -> np.ndarray:
    """The generated code gives 0 for one that is absent."""
    values = getattr(table, f"{name}AsNumpy")() if table else 0
    return values if isinstance(values, np.ndarray) else np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class FileTensor:
    name: str
    type: str
    shape: tuple[int, ...]
    scales: np.ndarray
    zeros: np.ndarray
    axis: int  # along which the scales go
    data: np.ndarray | None

    @property
    def quantisation(self) -> dict[str, Any]:
        """As the fields of a layer."""
        return {"scale": self.tensor.scale, "zero": self.tensor.zero}

    @cached_property
    def tensor(self) -> Tensor:
        if self.type == "float32":
            return Tensor("float32", self.shape)
        if self.type not in ("int8", "uint8"):
            raise Unsupported(f"{self.type} values")
        if len(self.scales) != 1 or not self.scales[0] > 0:
            raise ValueError(f"the tensor {self.name!r} needs one scale")
        return Tensor(self.type, self.shape, float(self.scales[0]), int(self.zeros[0]))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    inputs: tuple[int, ...]  # -1 for one that is left out
    outputs: tuple[int, ...]
    options: Any

    def option(self, name: str, default: Any = 0) -> Any:
        return getattr(self.options, name)() if self.options else default

    @property
    def fused(self) -> str:
        name = FUSED.get(self.option("FusedActivationFunction"), "unknown").lower()
        if name not in ("none", "relu", "relu6"):
            raise Unsupported(f"the fused activation {name}")
        return name


@dataclass(frozen=True, eq=False)
class Subgraph:
    tensors: list[FileTensor]
    operators: list[Operator]
    inputs: list[int]
    outputs: list[int]


def read_subgraphs(data: bytes) -> list[Subgraph]:
    model = tflite.Model.GetRootAsModel(data, 0)
    graphs = [model.Subgraphs(at) for at in range(min(model.SubgraphsLength(), MOST_NODES))]
    require_small([sum(graph.TensorsLength() + graph.OperatorsLength() for graph in graphs)], 8 * MOST_NODES)
    return [
        Subgraph(
            [_tensor(model, graph.Tensors(at)) for at in range(graph.TensorsLength())],
            [_operator(model, graph.Operators(at)) for at in range(graph.OperatorsLength())],
            _vector(graph, "Inputs").tolist(),
            _vector(graph, "Outputs").tolist(),
        )
        for graph in graphs
    ]


def _tensor(model: Any, tensor: Any) -> FileTensor:
    kind, shape = TYPES.get(tensor.Type(), "unknown").lower(), tuple(_vector(tensor, "Shape").tolist())
    require_small(shape, MAX_PARAMETERS)
    if tensor.Buffer() >= model.BuffersLength():
        raise ValueError("a tensor's data is missing")
    stored, quantisation = _vector(model.Buffers(tensor.Buffer()), "Data"), tensor.Quantization()
    plain = re.fullmatch(r"(float|u?int)(8|16|32|64)|bool", kind) and not tensor.Sparsity()
    return FileTensor(
        (tensor.Name() or b"").decode(errors="replace"),
        kind if plain or not len(stored) else "sparse" if tensor.Sparsity() else kind,
        shape,
        _vector(quantisation, "Scale"),
        _vector(quantisation, "ZeroPoint"),
        quantisation.QuantizedDimension() if quantisation else 0,
        stored.view(kind).reshape(shape) if plain and len(stored) else None,
    )


def _operator(model: Any, operator: Any) -> Operator:
    if operator.OpcodeIndex() >= model.OperatorCodesLength():
        raise ValueError("an operator has no code")
    code = model.OperatorCodes(operator.OpcodeIndex())
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    name = (code.CustomCode() or b"").decode(errors="replace") or OPERATORS.get(number, f"operator {number}")
    options = None
    if (table := operator.BuiltinOptions()) and operator.BuiltinOptionsType() in OPTIONS.keys() - {0}:
        options = getattr(tflite, OPTIONS[operator.BuiltinOptionsType()])()
        options.Init(table.Bytes, table.Pos)
    return Operator(name, *(tuple(_vector(operator, part).tolist()) for part in ("Inputs", "Outputs")), options)  # type: ignore[call-arg]
