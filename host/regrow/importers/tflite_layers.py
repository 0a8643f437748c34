"""The TFLite operators that become layers, in float32 or int8."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from regrow_codegen.layers.activation import Activation, Function
from regrow_codegen.layers.elementwise import Elementwise, Operation
from regrow_codegen.layers.scale import Scale
from regrow_codegen.neural.window import Axis

from . import operators as ops
from .net import View
from .operators import Unsupported, Value, constant
from .reading import Result
from .tflite_schema import FileTensor, Operator
from .tflite_shapes import spread

SAME = 0  # of tflite.Padding


def _output(reader: Any, op: Operator) -> dict[str, Any]:
    """How the operator's output is quantised, as fields of its layer."""
    tensor: FileTensor = reader.tensors[op.outputs[0]]
    if tensor.type == "uint8":
        raise Unsupported("uint8 values (export it in int8)")
    return tensor.quantisation


def _clamped(reader: Any, op: Operator, y: View) -> View:
    """For float layers that have no activation of their own."""
    clamp: Any = op.fused
    return y if clamp == "none" or reader.net.tensor_of(y).scale else ops.pointwise(reader.net, Activation(clamp), y)


def _weighted(reader: Any, op: Operator, weights: Value, bias: Value | None, axis: int) -> dict[str, Any]:
    """The fields of a layer whose weights have their output channels along that axis."""
    source, stored = (reader.tensors[key] for key in op.inputs[:2])
    values, fields = constant(weights, "weights"), _output(reader, op) | {"clamp": op.fused}
    if values.dtype != source.type:
        raise Unsupported(
            f"{values.dtype} weights and {source.type} activations (export it all in int8, or all in float32)"
        )
    quantised, outputs = source.type == "int8", values.shape[axis]
    kind = np.int32 if quantised else np.float32
    fields["bias"] = np.zeros(outputs, kind) if bias is None else constant(bias, "a bias").astype(kind, casting="equiv")
    if quantised:
        if stored.zeros.any() or (len(stored.scales) > 1 and stored.axis != axis):
            raise Unsupported("weights that have a zero point, or scales along another axis")
        # TFLite Micro multiplies a dense layer's two lone scales in float32.
        lone = op.name == "FULLY_CONNECTED" and len(stored.scales) == 1
        product = source.scales[0] * stored.scales.astype(np.float32 if lone else float)
        fields["gains"] = np.broadcast_to(product.astype(float) / fields["scale"], outputs).copy()
    return fields


def _axes(op: Operator, shape: tuple[int, ...], kernel: tuple[int, ...], dilates: bool = True) -> list[Axis]:
    make = Axis.same if op.option("Padding") == SAME else Axis
    return [
        make(size, taps, op.option(f"Stride{way}"), op.option(f"Dilation{way}Factor") if dilates else 1)
        for size, taps, way in zip(shape[1:3], kernel, "HW", strict=True)
    ]


def _convolution(reader: Any, op: Operator, x: View, weights: Value, bias: Value | None = None) -> Result:
    depthwise = op.name.startswith("DEPTHWISE")
    fields = _weighted(reader, op, weights, bias, 3 if depthwise else 0)
    taps = constant(weights, "weights").transpose((1, 2, 0, 3) if depthwise else (1, 2, 3, 0))
    axes = _axes(op, x.shape, taps.shape[:2])
    if x.shape[0] == 1 or not reader.spread:
        return ops.convolution(reader.net, x, axes, taps, **fields)
    image, block = reader.spread
    if not np.array_equal(x.ids.ravel(), spread(image.ids, block).ravel()) or any(
        axis != Axis(axis.size, axis.kernel) for axis in axes
    ):
        raise Unsupported("a batch of more than one")
    block = [*block, 1][:2] if x.shape[1] > 1 else [1, *block][-2:]
    axes = [Axis(axis.size * step, axis.kernel, 1, step) for axis, step in zip(axes, block, strict=True)]
    whole = View(image.ids.reshape(1, axes[0].size, axes[1].size, -1))
    return View(spread(ops.convolution(reader.net, whole, axes, taps, **fields).ids, block))


def _dense(reader: Any, op: Operator, x: Value, weights: Value, bias: Value | None = None) -> Result:
    fields, matrix = _weighted(reader, op, weights, bias, 0), constant(weights, "weights").T
    if op.option("WeightsFormat"):
        raise Unsupported("shuffled weights")
    if not isinstance(x, View):
        if x.dtype != np.float32 or op.fused != "none":
            raise Unsupported("a constant input")
        return x @ matrix + fields["bias"]  # as for an unrolled cell's first state
    reader.last_dense = op.inputs[0]
    return ops.dense(
        reader.net, x if op.option("KeepNumDims") else View(x.ids.reshape(-1, len(matrix))), matrix, **fields
    )


def _pool(method: Literal["max", "average"]) -> Callable[..., Result]:
    def handler(reader: Any, op: Operator, x: View) -> Result:
        axes = _axes(op, x.shape, (op.option("FilterHeight"), op.option("FilterWidth")), dilates=False)
        fields = _output(reader, op)
        return _clamped(
            reader, op, ops.pool(reader.net, x, axes, method, clamp=op.fused if fields["scale"] else "none", **fields)
        )

    return handler


def _reduce(method: Literal["max", "mean"]) -> Callable[..., Result]:
    def handler(reader: Any, op: Operator, x: View, axes: Value) -> Result:
        chosen = constant(axes, "axes").ravel().tolist()
        return ops.reduce(reader.net, x, chosen, op.option("KeepDims"), method, **_output(reader, op))

    return handler


def _arithmetic(operation: Operation, function: Callable[..., Any]) -> Callable[..., Result]:
    def handler(reader: Any, op: Operator, a: Value, b: Value) -> Result:
        constants = [
            reader.tensors[key] for key, value in zip(op.inputs, (a, b), strict=True) if not isinstance(value, View)
        ]
        if len(constants) == 2 and not len(constants[0].scales) and op.fused == "none":
            return np.asarray(function(a, b))
        layer = Elementwise(operation, **_output(reader, op))
        if layer.scale:
            quantised = {
                f"constant_{name}": value for tensor in constants for name, value in tensor.quantisation.items()
            }
            layer = replace(layer, clamp=op.fused, **quantised)  # type: ignore[arg-type]
        return _clamped(reader, op, ops.elementwise(reader.net, layer, a, b))

    return handler


def _divide(reader: Any, op: Operator, x: View, divisor: Value) -> Result:
    if _output(reader, op)["scale"] or not isinstance(x, View):
        raise Unsupported("int8 values, or a constant dividend")
    return _clamped(reader, op, ops.scaled(reader.net, x, factor=1 / constant(divisor, "a divisor").astype(float)))


def _activation(function: Function) -> Callable[..., Result]:
    def handler(reader: Any, op: Operator, x: View) -> Result:
        leak = op.option("Alpha") if function == "leaky" else 0.0
        return ops.pointwise(reader.net, Activation(function, leak, **_output(reader, op)), x)

    return handler


def _softmax(reader: Any, op: Operator, x: View) -> Result:
    beta = op.option("Beta", 1.0)
    if _output(reader, op)["scale"]:
        return ops.softmax(reader.net, x, -1, beta)
    return ops.softmax(reader.net, x if beta == 1 else ops.scaled(reader.net, x, factor=beta), -1)


def _quantise(reader: Any, op: Operator, x: View) -> Result:
    target = reader.tensors[op.outputs[0]]
    if reader.net.tensor_of(x).scale:
        return ops.pointwise(reader.net, Activation("none", unsigned=target.type == "uint8", **target.quantisation), x)
    return ops.pointwise(reader.net, replace(Scale.of(), divides=True, **_output(reader, op)), x)


def _dequantise(reader: Any, _: Operator, x: Value) -> Result:
    if isinstance(x, View):
        return ops.pointwise(reader.net, Scale.dequantising(reader.net.tensor_of(x)), x)
    if x.dtype != np.float16:
        raise Unsupported("int8 weights and float32 activations (export it all in int8, or all in float32)")
    return x.astype(np.float32)


HANDLERS: dict[str, Callable[..., Result]] = {
    "ADD": _arithmetic("sum", np.add),
    "AVERAGE_POOL_2D": _pool("average"),
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _convolution,
    "DEQUANTIZE": _dequantise,
    "DIV": _divide,
    "FULLY_CONNECTED": _dense,
    "LEAKY_RELU": _activation("leaky"),
    "LOGISTIC": _activation("sigmoid"),
    "MAX_POOL_2D": _pool("max"),
    "MEAN": _reduce("mean"),
    "MUL": _arithmetic("product", np.multiply),
    "QUANTIZE": _quantise,
    "REDUCE_MAX": _reduce("max"),
    "RELU": _activation("relu"),
    "RELU6": _activation("relu6"),
    "SOFTMAX": _softmax,
    "SUB": _arithmetic("difference", np.subtract),
    "TANH": _activation("tanh"),
}
