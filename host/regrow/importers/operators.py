"""The neural operators that every file format shares, as layers added to a net. Images have their channels last."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from regrow_codegen.graph import Layer
from regrow_codegen.layers.convolution import Convolution
from regrow_codegen.layers.dense import Dense
from regrow_codegen.layers.elementwise import Elementwise, Operation
from regrow_codegen.layers.pool import Pool
from regrow_codegen.layers.recurrent import Recurrent
from regrow_codegen.layers.scale import Scale
from regrow_codegen.layers.softmax import Softmax
from regrow_codegen.limits import MAX_PARAMETERS
from regrow_codegen.neural.window import Axis, Window

from .net import ZERO, Net, View, require_small

Value = View | np.ndarray  # computed on the device, or a constant


class Unsupported(Exception):
    """What it is about an operator that cannot be converted, to follow its name and "with"."""


def constant(value: Value | None, what: str) -> np.ndarray:
    if not isinstance(value, np.ndarray):
        raise Unsupported(f"{what} computed at run time")
    return value


def moved(move: Callable[..., np.ndarray], *values: Value) -> Value:
    """Applies a NumPy call that only moves values."""
    if not any(isinstance(value, View) for value in values):
        result = np.asarray(move(*values))
        require_small(result.shape, MAX_PARAMETERS)
        return result
    if any(isinstance(value, np.ndarray) and value.any() for value in values):
        raise Unsupported("a constant other than zero among its inputs")
    return View(np.asarray(move(*(v.ids if isinstance(v, View) else np.full(v.shape, ZERO) for v in values))))


def padded(value: Value, widths: np.ndarray) -> Value:
    """With zeros: `widths` has a row of before and after per axis."""
    if widths.min() < 0:
        raise Unsupported("negative padding")
    require_small((value.shape + widths.sum(axis=1)).tolist())
    return moved(lambda x: np.pad(x, widths, constant_values=ZERO * isinstance(value, View)), value)


def pointwise(net: Net, layer: Layer, x: View) -> View:
    tensor, positions = net.in_any_order(x)
    return View.of(net.add(layer, tensor), positions)


def scaled(net: Net, x: View, centre: Any = 0, factor: Any = 1, shift: Any = 0) -> View:
    """The three broadcast as in NumPy."""
    x = View(np.broadcast_to(x.ids, np.broadcast_shapes(x.shape, *map(np.shape, (centre, factor, shift)))))
    tensor, positions = net.in_any_order(x)
    return View.of(
        net.add(Scale.of(*(_period(part, positions) for part in (centre, factor, shift))), tensor), positions
    )


def elementwise(net: Net, layer: Elementwise, a: Value, b: Value) -> View:
    """In int8, the layer already says how a constant operand is quantised."""
    if not isinstance(a, View) or (isinstance(b, View) and a.ids.size < b.ids.size):
        flipped: dict[Operation, Operation] = {"difference": "take_from"}
        a, b, layer = b, a, replace(layer, operation=flipped.get(layer.operation, layer.operation))
    assert isinstance(a, View)
    if isinstance(b, np.ndarray) and not layer.scale:
        parts = {"sum": (0, 1, b), "difference": (b, 1, 0), "take_from": (b, -1, 0), "product": (0, b, 0)}
        return scaled(net, a, *parts[layer.operation])
    tensor, positions = net.in_any_order(View(np.broadcast_to(a.ids, np.broadcast_shapes(a.shape, b.shape))))
    if isinstance(b, View):
        return View.of(net.add(layer, tensor, net.in_order(View(_period(b.ids, positions)))), positions)
    return View.of(net.add(replace(layer, constant=_period(b, positions)), tensor), positions)


def dense(net: Net, x: View, weights: np.ndarray, bias: np.ndarray, **rest: Any) -> View:
    """Over the last axis. `weights` has a row of outputs per input; `rest` are further fields of the layer."""
    if weights.ndim != 2 or x.shape[-1:] != weights.shape[:1]:
        raise ValueError("the weights do not match the input")
    rows = x.ids.size // len(weights)
    if rows == 1:  # the weights take on the order in which the input happens to lie
        tensor, positions = net.in_any_order(x)
        weights = weights[np.argsort(positions.ravel())]
    else:
        tensor = net.in_order(x)
    return net.whole(net.add(replace(Dense.of(weights, bias, rows), **rest), tensor), (*x.shape[:-1], len(bias)))


def convolution(net: Net, x: View, axes: Sequence[Axis], weights: np.ndarray, bias: np.ndarray, **rest: Any) -> View:
    """`weights` go by kernel row, kernel column, input channel within its group, and output channel."""
    ids, axes = _image(x), list(axes)
    for at in (0, 1):  # a border of zeros is just more padding
        filled = np.flatnonzero((ids != ZERO).any(axis=(1 - at, 2)))
        first, end, axis = int(filled[0]), int(filled[-1]) + 1, axes[at]
        axes[at] = replace(axis, size=end - first, before=axis.before + first, after=axis.after + axis.size - end)
        ids = ids.take(range(first, end), at)
    channels, (each, outputs) = ids.shape[2], weights.shape[2:]
    groups = channels // each
    if channels % each or outputs % groups:
        raise ValueError("the weights do not match the input")
    weights, depthwise = weights.reshape(-1, each, outputs), each == 1 and groups > 1
    if groups > 1 and not depthwise:  # as one group, with zeros between the others
        require_small((len(weights), channels, outputs), MAX_PARAMETERS)
        together = np.arange(channels)[:, None] // each == np.arange(outputs) // (outputs // groups)
        weights = np.tile(weights, (1, groups, 1)) * together
    layer = Convolution(Window(axes[0], axes[1], channels), weights, bias, depthwise, **rest)
    return View(net.whole(net.add(layer, net.in_order(View(ids)))).ids[None])


def pool(net: Net, x: View, axes: Sequence[Axis], method: Literal["max", "average"], **rest: Any) -> View:
    ids = _image(x)
    window = Window(axes[0], axes[1], ids.shape[2])
    tensor = net.add(Pool(window, method, **rest), net.in_order(View(ids)))
    return net.whole(tensor, (1, axes[0].steps, axes[1].steps, window.channels))


def reduce(net: Net, x: View, axes: Sequence[int], keep: bool, method: Literal["max", "mean"], **rest: Any) -> View:
    axes = sorted({range(x.ids.ndim)[axis] for axis in axes})
    order = x.stored_order()
    inside = [at for at, axis in enumerate(order) if axis in axes and x.shape[axis] > 1] or [0]
    outer = [axis for axis in order[: inside[0]] if axis not in axes]
    inner = [axis for axis in order if axis not in axes and axis not in outer]
    gone = [axis for axis in order if axis in axes]
    rows, taps, channels = (int(np.prod([x.shape[axis] for axis in part])) for part in (outer, gone, inner))
    layer = Pool(Window(Axis(rows), Axis(taps, taps), channels), method, **rest)
    tensor = net.add(layer, net.in_order(View(x.ids.transpose(outer + gone + inner))))
    ids = net.whole(tensor, tuple(x.shape[axis] for axis in outer + inner)).ids.transpose(np.argsort(outer + inner))
    return View(np.expand_dims(ids, axes) if keep else ids)


def softmax(net: Net, x: View, axis: int, beta: float = 1.0) -> View:
    ids = np.moveaxis(x.ids, axis, -1)
    tensor = net.add(Softmax(ids.shape[-1], beta), net.in_order(View(ids)))
    return View(np.moveaxis(net.whole(tensor, ids.shape).ids, -1, axis))


def recurrent(net: Net, layer: Recurrent, x: View) -> View:
    """From steps by one sequence by features, to the same with units."""
    if x.ids.ndim != 3 or x.shape[1] != 1:
        raise Unsupported("a batch of more than one sequence")
    return net.whole(net.add(layer, net.in_order(x)), (x.shape[0], 1, layer.units))


def _image(x: View) -> np.ndarray:
    if x.ids.ndim != 4 or x.shape[0] != 1:
        raise Unsupported("a batch of more than one" if x.ids.ndim == 4 else "more than two spatial dimensions")
    return x.ids[0]


def _period(values: Any, positions: np.ndarray) -> np.ndarray:
    """The values, broadcast and put at those positions, as the shortest stretch that then repeats."""
    laid = np.empty(positions.size, np.asarray(values).dtype)
    laid[positions.ravel()] = np.broadcast_to(values, positions.shape).ravel()
    lengths = np.flatnonzero(len(laid) % np.arange(1, len(laid)) == 0) + 1
    return next((laid[:length] for length in lengths if (laid.reshape(-1, length) == laid[:length]).all()), laid)
