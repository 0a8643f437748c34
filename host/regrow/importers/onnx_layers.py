"""The ONNX operators that become layers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from regrow_codegen.layers.activation import Activation, Function
from regrow_codegen.layers.elementwise import Elementwise, Operation
from regrow_codegen.layers.recurrent import Cell, Recurrent
from regrow_codegen.neural.window import Axis

from . import operators as ops
from .net import View
from .onnx_shapes import Attributes, folded, integers
from .operators import Unsupported, Value, constant, moved
from .reading import Reader, Result


def _view(x: Value) -> View:
    if not isinstance(x, View):
        raise Unsupported("a constant input")
    return x


def _floats(value: Value | None, what: str, size: int = 0) -> np.ndarray:
    return np.zeros(size, np.float32) if value is None else constant(value, what).astype(np.float32)


def _arithmetic(operation: Operation, function: Callable[..., Any]) -> Callable[..., Result]:
    def handler(reader: Reader, attributes: Attributes, a: Value, b: Value) -> Result:
        if isinstance(a, View) or isinstance(b, View):
            return ops.elementwise(reader.net, Elementwise(operation), a, b)
        return folded(function)(reader, attributes, a, b)

    return handler


def _divide(reader: Reader, attributes: Attributes, a: Value, b: Value) -> Result:
    divisor = constant(b, "a divisor")
    if isinstance(a, View):
        return ops.scaled(reader.net, a, factor=1 / divisor.astype(float))
    return folded(lambda a, b: (a / b).astype(a.dtype))(reader, attributes, a, b)


def _activation(function: Function) -> Callable[..., Result]:
    def handler(reader: Reader, attributes: Attributes, x: Value) -> Result:
        return ops.pointwise(
            reader.net, Activation(function, attributes.get("alpha", 0.01) * (function == "leaky")), _view(x)
        )

    return handler


def _clip(reader: Reader, _: Attributes, x: Value, low: Value | None = None, high: Value | None = None) -> Result:
    limits = tuple(None if limit is None else float(constant(limit, "a limit").item()) for limit in (low, high))
    if limits not in ((0, 6), (0, None)):
        raise Unsupported(f"the limits {limits[0]} and {limits[1]}")
    return ops.pointwise(reader.net, Activation("relu6" if limits[1] else "relu"), _view(x))


def _matrix_product(
    reader: Reader, attributes: Attributes, x: Value, weights: Value, bias: Value | None = None
) -> Result:
    matrix = _floats(weights, "weights")
    if matrix.ndim != 2:
        raise Unsupported("weights that are not a matrix")
    matrix = (matrix.T if attributes.get("transB") else matrix) * np.float32(attributes.get("alpha", 1))
    x = moved(np.transpose, x) if attributes.get("transA") else x
    if isinstance(x, np.ndarray):  # as for a cell's first state
        return x @ matrix + _floats(bias, "a bias", 1) * attributes.get("beta", 1)
    reader.last_dense = attributes["inputs"][0]
    y = ops.dense(reader.net, _view(x), matrix, np.zeros(matrix.shape[1], np.float32))
    return y if bias is None else ops.scaled(reader.net, y, shift=_floats(bias, "a bias") * attributes.get("beta", 1))


def _batch_norm(reader: Reader, attributes: Attributes, x: Value, *parts: Value) -> Result:
    if attributes.get("training_mode"):
        raise Unsupported("training mode (call eval() before the export)")
    gain, shift, mean, variance = (
        _floats(part, "statistics").astype(float).reshape(-1, *[1] * (len(x.shape) - 2)) for part in parts
    )
    return ops.scaled(reader.net, _view(x), mean, gain / np.sqrt(variance + attributes.get("epsilon", 1e-5)), shift)


def _sliding(
    attributes: Attributes, x: Value, kernel: tuple[int, ...], apply: Callable[[View, list[Axis]], View]
) -> View:
    """Gives `apply` the input as an image with its channels last, and the window's two axes."""
    count, automatic = len(kernel), attributes.get("auto_pad", b"NOTSET")
    if count > 2:
        raise Unsupported("more than two spatial dimensions")
    pads = np.reshape(attributes.get("pads", [0] * 2 * count), (2, count)).T.tolist()
    strides, dilations = (attributes.get(name, [1] * count) for name in ("strides", "dilations"))
    axes = [Axis(1)] * (2 - count)
    for size, taps, stride, dilation, (before, after) in zip(
        x.shape[2:], kernel, strides, dilations, pads, strict=True
    ):
        if automatic.startswith(b"SAME"):
            axes.append(Axis.same(size, taps, stride, dilation, automatic == b"SAME_LOWER"))
            continue
        if attributes.get("ceil_mode"):  # one more step, if it starts inside the input
            reach = (taps - 1) * dilation + 1
            last = min(-(-(before + size + after - reach) // stride), (before + size - 1) // stride)
            after = max(last * stride + reach - before - size, after)
        axes.append(Axis(size, taps, stride, dilation, before, after))
    image = np.moveaxis(_view(x).ids, 1, -1)
    y = apply(View(image[:, None] if count == 1 else image), axes).ids
    return View(np.moveaxis(y[:, 0] if count == 1 else y, -1, 1))


def _convolution(reader: Reader, attributes: Attributes, x: Value, weights: Value, bias: Value | None = None) -> Result:
    filters = _floats(weights, "weights")
    if x.shape[1] != filters.shape[1] * attributes.get("group", 1):
        raise ValueError("the weights do not match the input")

    def apply(image: View, axes: list[Axis]) -> View:
        taps = filters.reshape(*filters.shape[:2], axes[0].kernel, axes[1].kernel).transpose(2, 3, 1, 0)
        return ops.convolution(reader.net, image, axes, taps, _floats(bias, "a bias", len(filters)))

    return _sliding(attributes, x, filters.shape[2:], apply)


def _pool(method: Literal["max", "average"]) -> Callable[..., Result]:
    def handler(reader: Reader, attributes: Attributes, x: Value) -> Result:
        def apply(image: View, axes: list[Axis]) -> View:
            if attributes.get("count_include_pad"):  # the padding that was asked for counts, but not ceil_mode's
                asked = np.reshape(attributes.get("pads", [1 << 30] * 4), (2, -1))[1].tolist()
                ceiling = attributes.get("ceil_mode") and "pads" not in attributes
                widths = [
                    (axis.before, min(axis.after, 0 if ceiling else most))
                    for axis, most in zip(axes, [0, *asked][-2:], strict=True)
                ]
                image = _view(ops.padded(image, np.array([(0, 0), *widths, (0, 0)])))
                axes = [
                    replace(axis, size=axis.size + before + after, before=0, after=axis.after - after)
                    for axis, (before, after) in zip(axes, widths, strict=True)
                ]
            return ops.pool(reader.net, image, axes, method)

        return [_sliding(attributes, x, attributes["kernel_shape"], apply), Unsupported("the indices of MaxPool")]

    return handler


def _reduce(method: Literal["max", "mean"], spatial: bool = False) -> Callable[..., Result]:
    def handler(reader: Reader, attributes: Attributes, x: Value, axes: Value | None = None) -> Result:
        chosen = integers(attributes, "axes", axes)
        if not chosen and attributes.get("noop_with_empty_axes"):
            return x
        chosen = chosen or tuple(range(2 * spatial, len(x.shape)))
        return ops.reduce(reader.net, _view(x), chosen, bool(attributes.get("keepdims", 1)), method)

    return handler


def _softmax(reader: Any, attributes: Attributes, x: Value) -> Result:
    if reader.opset >= 13:
        return ops.softmax(reader.net, _view(x), attributes.get("axis", -1))
    rows = _view(x).ids.reshape(*x.shape[: attributes.get("axis", 1)], -1)
    return View(ops.softmax(reader.net, View(rows), -1).ids.reshape(x.shape))


def _recurrent(cells: dict[str, Cell], gates: tuple[int, ...]) -> Callable[..., Result]:
    """`cells` go by their activations, the usual first; `gates` are ONNX's places of rg_recurrent.h's gates."""

    def handler(
        reader: Reader, attributes: Attributes, x: Value, inputs: Value, states: Value, *more: Value | None
    ) -> Result:
        biases, lengths, *initial = (*more, None, None)
        pairs = list(zip(_floats(inputs, "weights"), _floats(states, "weights"), strict=True))
        functions = [name.decode() for name in attributes.get("activations", [])]
        named = " ".join(functions[: len(functions) // len(pairs)]) or next(iter(cells))
        faults = {
            f"the activations {named}": named not in cells or functions not in ([], named.split() * len(pairs)),
            "clip": "clip" in attributes,
            "input_forget": attributes.get("input_forget"),
            "layout 1": attributes.get("layout"),
            "linear_before_reset 0": len(gates) == 3 and not attributes.get("linear_before_reset"),
            "sequence lengths": lengths is not None,
            "peepholes, or a first state other than zero": any(
                isinstance(part, View) or (part is not None and part.any()) for part in initial
            ),
        }
        if any(faults.values()):
            raise Unsupported(", ".join(name for name, found in faults.items() if found))
        width, outputs, lasts = len(pairs[0][0]), [], []
        order = np.arange(width).reshape(len(gates), -1)[list(gates)].ravel()
        for at, rows in enumerate(_floats(biases, "a bias", 2 * width * len(pairs)).reshape(len(pairs), 2, width)):
            given, kept = (np.vstack([b, w.T])[:, order] for b, w in zip(rows, pairs[at], strict=True))
            layer = Recurrent(cells[named], given, kept)
            way = -1 if at or attributes.get("direction") == b"reverse" else 1
            ids = ops.recurrent(reader.net, layer, View(_view(x).ids[::way])).ids
            outputs.append(ids[::way])
            lasts.append(ids[-1])
        return [View(np.stack(outputs, axis=1)), View(np.stack(lasts)), Unsupported("the cell state of LSTM")]

    return handler


HANDLERS: dict[str, Callable[..., Result]] = {
    "Add": _arithmetic("sum", np.add),
    "AveragePool": _pool("average"),
    "BatchNormalization": _batch_norm,
    "Clip": _clip,
    "Conv": _convolution,
    "Div": _divide,
    "GRU": _recurrent({"Sigmoid Tanh": "gru"}, (0, 1, 2)),
    "Gemm": _matrix_product,
    "GlobalAveragePool": _reduce("mean", spatial=True),
    "GlobalMaxPool": _reduce("max", spatial=True),
    "LSTM": _recurrent({"Sigmoid Tanh Tanh": "lstm"}, (0, 2, 3, 1)),
    "LeakyRelu": _activation("leaky"),
    "MatMul": _matrix_product,
    "MaxPool": _pool("max"),
    "Mul": _arithmetic("product", np.multiply),
    "RNN": _recurrent({"Tanh": "rnn_tanh", "Relu": "rnn_relu"}, (0,)),
    "ReduceMax": _reduce("max"),
    "ReduceMean": _reduce("mean"),
    "Relu": _activation("relu"),
    "Sigmoid": _activation("sigmoid"),
    "Softmax": _softmax,
    "Sub": _arithmetic("difference", np.subtract),
    "Tanh": _activation("tanh"),
}
