"""The TFLite operators that only move values or work on shapes, and so become no layer of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .net import View
from .operators import Unsupported, Value, constant, moved, padded
from .reading import Result
from .tflite_schema import Operator


def _number(value: Value) -> int:
    return int(constant(value, "an axis").item())


def _reshape(reader: Any, op: Operator, x: Value, shape: Value | None = None) -> Result:
    stated = isinstance(shape, np.ndarray) and shape.ndim == 1
    sizes = shape.tolist() if isinstance(shape, np.ndarray) and stated else reader.tensors[op.outputs[0]].shape
    return moved(lambda values: values.reshape(sizes), x)


def _concatenate(_: Any, op: Operator, *xs: Value) -> Result:
    if op.fused != "none":
        raise Unsupported("a fused activation")
    if any(isinstance(x, View) for x in xs) and any(isinstance(x, np.ndarray) and x.dtype.kind != "f" for x in xs):
        raise Unsupported("a constant among its inputs")
    return moved(lambda *values: np.concatenate(values, op.option("Axis")), *xs)


def _strided_slice(_: Any, op: Operator, x: Value, *bounds: Value) -> Result:
    if op.option("Offset"):
        raise Unsupported("offsets")
    cuts: list[Any] = []
    for at, (begin, end, stride) in enumerate(
        zip(*(constant(part, "bounds").tolist() for part in bounds), strict=True)
    ):
        flags = {
            name: op.option(f"{name}Mask") >> at & 1 for name in ("Begin", "End", "Ellipsis", "NewAxis", "ShrinkAxis")
        }
        if flags["Ellipsis"] or flags["NewAxis"]:
            cuts.append(... if flags["Ellipsis"] else None)
        elif flags["ShrinkAxis"]:
            cuts.append(begin)
        else:
            cuts.append(slice(None if flags["Begin"] else begin, None if flags["End"] else end, stride))
    return moved(lambda values: values[tuple(cuts)], x)


def _slice(_: Any, __: Operator, x: Value, begin: Value, size: Value) -> Result:
    bounds = zip(constant(begin, "bounds").tolist(), constant(size, "bounds").tolist(), strict=True)
    cuts = tuple(slice(start, None if count < 0 else start + count) for start, count in bounds)
    return moved(lambda values: values[cuts], x)


def _split(_: Any, op: Operator, axis: Value, x: Value) -> Result:
    parts = len(op.outputs)
    return [moved(lambda values, at=at: np.split(values, parts, _number(axis))[at], x) for at in range(parts)]


def _unpack(_: Any, op: Operator, x: Value) -> Result:
    return [moved(lambda values, at=at: values.take(at, op.option("Axis")), x) for at in range(len(op.outputs))]


def _gather(_: Any, op: Operator, x: Value, indices: Value) -> Result:
    if op.option("BatchDims") or constant(indices, "indices").size > max(x.shape):
        raise Unsupported("batch dimensions or repeated indices")
    return moved(lambda values: values.take(indices, op.option("Axis")), x)


def _pad(_: Any, __: Operator, x: Value, widths: Value) -> Result:
    return padded(x, constant(widths, "padding"))


def spread(ids: np.ndarray, block: list[int]) -> np.ndarray:
    """One image as a batch of those that each take every block-th pixel."""
    split = ids.reshape(*(size for at, step in enumerate(block) for size in (ids.shape[1 + at] // step, step)), -1)
    count = len(block)
    parts = split.transpose(*range(1, 2 * count, 2), *range(0, 2 * count, 2), -1)
    return parts.reshape(-1, *parts.shape[count:])


def _space_to_batch(reader: Any, _: Operator, x: Value, block: Value, widths: Value) -> Result:
    """With the convolution and the BATCH_TO_SPACE_ND after it, this is how Keras exports a dilation."""
    image = padded(x, np.pad(constant(widths, "padding"), ((1, 1), (0, 0))))
    if not isinstance(image, View) or x.shape[0] != 1:
        raise Unsupported("a batch of more than one")
    reader.spread = image, constant(block, "a block").tolist()
    return View(spread(image.ids, reader.spread[1]))


def _batch_to_space(_: Any, __: Operator, x: Value, block: Value, crops: Value) -> Result:
    steps = constant(block, "a block").tolist()
    shape = (1, *(size * step for size, step in zip(x.shape[1:-1], steps, strict=True)), x.shape[-1])
    places = np.argsort(spread(np.arange(np.prod(shape)).reshape(shape), steps).ravel()).reshape(shape)
    cuts = [
        slice(before, size - after) for size, (before, after) in zip(shape[1:], constant(crops, "crops"), strict=False)
    ]
    return moved(lambda values: values.reshape(places.size)[places[:, *cuts]], x)


HANDLERS: dict[str, Callable[..., Result]] = {
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "CONCATENATION": _concatenate,
    "EXPAND_DIMS": lambda _, __, x, axis: moved(lambda values: np.expand_dims(values, _number(axis)), x),
    "FILL": lambda _, __, shape, value: moved(np.broadcast_to, constant(value, "a value"), constant(shape, "a shape")),
    "GATHER": _gather,
    "PACK": lambda _, op, *xs: moved(lambda *values: np.stack(values, op.option("Axis")), *xs),
    "PAD": _pad,
    "REDUCE_PROD": lambda _, op, x, axes: np.asarray(
        constant(x, "an input").prod(tuple(np.ravel(axes)), keepdims=op.option("KeepDims"))
    ),
    "RESHAPE": _reshape,
    "REVERSE_V2": lambda _, __, x, axes: moved(lambda values: np.flip(values, tuple(constant(axes, "axes"))), x),
    "SHAPE": lambda _, __, x: np.array(x.shape, np.int32),
    "SLICE": _slice,
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "SPLIT": _split,
    "SQUEEZE": lambda reader, op, x: _reshape(reader, op, x),
    "STRIDED_SLICE": _strided_slice,
    "TRANSPOSE": lambda _, __, x, order: moved(lambda values: values.transpose(constant(order, "an order")), x),
    "UNPACK": _unpack,
}
