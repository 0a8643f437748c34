"""The ONNX operators that only move values or work on constants, and so become no layer of their own."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import onnx

from regrow_codegen.limits import MAX_PARAMETERS

from .net import View, require_small
from .operators import Unsupported, Value, constant, moved, padded
from .reading import Reader, Result

Attributes = dict[str, Any]


def count(sizes: Iterable[int]) -> int:
    return math.prod(sizes)


def integers(attributes: Attributes, name: str, value: Value | None) -> tuple[int, ...] | None:
    """What earlier opsets give as an attribute, and later ones as an input."""
    found = attributes.get(name) if value is None else constant(value, name)
    return None if found is None else tuple(np.ravel(found).tolist())


def folded(function: Callable[..., Any]) -> Callable[..., Result]:
    def handler(_: Reader, __: Attributes, *values: Value) -> Result:
        if any(isinstance(value, View) for value in values):
            raise Unsupported
        require_small(np.broadcast_shapes(*(value.shape for value in values)), MAX_PARAMETERS)
        return np.asarray(function(*values))

    return handler


def _constant(_: Reader, attributes: Attributes) -> Result:
    value = next(value for name, value in attributes.items() if name.startswith("value"))
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.array(value)


def _constant_of_shape(_: Reader, attributes: Attributes, shape: Value) -> Result:
    value = onnx.numpy_helper.to_array(attributes["value"])[0] if "value" in attributes else np.float32(0)
    return moved(lambda sizes: np.broadcast_to(value, sizes), constant(shape, "a shape"))


def _cast(_: Reader, attributes: Attributes, x: Value) -> Result:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(attributes["to"])
    if isinstance(x, View) and dtype != np.float32:
        raise Unsupported(f"the type {dtype}")
    return x if isinstance(x, View) else x.astype(dtype)


def _reshape(_: Reader, attributes: Attributes, x: Value, shape: Value) -> Result:
    sizes = constant(shape, "a shape").tolist()
    sizes = [size if size or attributes.get("allowzero") else x.shape[at] for at, size in enumerate(sizes)]
    return moved(lambda values: values.reshape(sizes), x)


def _slice(_: Reader, __: Attributes, x: Value, *bounds: Value | None) -> Result:
    starts, ends, axes, steps = (integers({}, "bounds", value) for value in (*bounds, None, None)[:4])
    assert starts is not None
    assert ends is not None
    cuts = [slice(None)] * len(x.shape)
    for axis, *cut in zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True):
        cuts[axis] = slice(*cut)
    return moved(lambda values: values[tuple(cuts)], x)


def _split(_: Reader, attributes: Attributes, x: Value, split: Value | None = None) -> Result:
    axis, parts = attributes.get("axis", 0), attributes["outputs"]
    sizes = integers(attributes, "split", split) or [-(-x.shape[axis] // parts)] * parts
    ranges = np.split(np.arange(x.shape[axis]), np.cumsum(sizes)[:-1])
    return [moved(lambda values, taken=taken: values.take(taken, axis), x) for taken in ranges]


def _gather(_: Reader, attributes: Attributes, x: Value, indices: Value) -> Result:
    axis, taken = attributes.get("axis", 0), constant(indices, "indices")
    require_small((count(x.shape) // x.shape[axis], taken.size))
    return moved(lambda values: values.take(taken, axis), x)


def _expand(_: Reader, __: Attributes, x: Value, shape: Value) -> Result:
    sizes = np.broadcast_shapes(x.shape, tuple(constant(shape, "a shape").tolist()))
    return moved(lambda values: np.broadcast_to(values, sizes), x)


def _pad(
    _: Reader, attributes: Attributes, x: Value, pads: Value, fill: Value | None = None, axes: Value | None = None
) -> Result:
    widths, mode = np.zeros((len(x.shape), 2), int), attributes.get("mode", b"constant").decode()
    widths[list(integers({}, "axes", axes) or range(len(widths)))] = constant(pads, "pads").reshape(2, -1).T
    if fill is not None and constant(fill, "a value").any():
        raise Unsupported("a value other than zero")
    zeros = padded(x, widths)
    return zeros if mode == "constant" else moved(lambda values: np.pad(values, widths, mode), x)


HANDLERS: dict[str, Callable[..., Result]] = {
    "Cast": _cast,
    "Concat": lambda _, a, *xs: moved(lambda *values: np.concatenate(values, a["axis"]), *xs),
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Dropout": lambda _, __, x, *___: [x, Unsupported("the mask of Dropout")],
    "Equal": folded(np.equal),
    "Expand": _expand,
    "Flatten": lambda _, a, x: moved(lambda values: values.reshape(count(x.shape[: a.get("axis", 1)]), -1), x),
    "Gather": _gather,
    "Identity": lambda _, __, x: x,
    "Pad": _pad,
    "Reshape": _reshape,
    "Shape": lambda _, a, x: np.array(x.shape[a.get("start") : a.get("end")], np.int64),
    "Slice": _slice,
    "Split": _split,
    "Sqrt": folded(np.sqrt),
    "Squeeze": lambda _, a, x, axes=None: moved(lambda values: values.squeeze(integers(a, "axes", axes)), x),
    "Transpose": lambda _, a, x: moved(lambda values: values.transpose(a.get("perm")), x),
    "Unsqueeze": lambda _, a, x, axes=None: moved(lambda v: np.expand_dims(v, integers(a, "axes", axes) or ()), x),
    "Where": folded(np.where),
}
