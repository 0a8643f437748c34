"""A pipeline's columns, followed symbolically, so that its steps can be folded into what comes after."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Tensor
from regrow_codegen.layers.forest import Forest
from regrow_codegen.layers.linear import Linear
from regrow_codegen.layers.recode import Recode, Recoding

from .bisection import largest_where
from .net import Net, View
from .operators import scaled

_order = itertools.count()


@dataclass(frozen=True, eq=False)
class Scaling:
    """A step that never reorders a column's values. `apply` is the step itself, with its own rounding."""

    name: str
    apply: Callable[[np.ndarray], np.ndarray]
    dtype: np.dtype
    centre: np.ndarray  # in exact arithmetic, (x - centre) * factor
    factor: np.ndarray
    clips: bool = False
    order: int = field(default_factory=lambda: next(_order))


@dataclass(frozen=True, eq=False)
class Filling:
    """A step that replaces NaN."""

    values: Sequence[Any]  # numbers, or text on its way to an encoder
    order: int = field(default_factory=lambda: next(_order))


@dataclass(frozen=True)
class Column:
    """A recoded value of a tensor, followed by steps. Each step comes with the column's place in it."""

    recoding: Recoding  # its `input` is a tensor of the graph
    dtype: np.dtype  # in which the source library holds it
    steps: tuple[tuple[Scaling | Filling, int], ...] = ()
    sparse: bool = False

    def then(self, step: Scaling | Filling, place: int, dtype: np.dtype) -> "Column":
        return replace(self, dtype=dtype, steps=(*self.steps, (step, place)))

    @property
    def passes_nan(self) -> bool:
        """Whether NaN in the model's input is still NaN here."""
        filled = any(isinstance(step, Filling) for step, _ in self.steps)
        return self.recoding.input == 0 and self.recoding.otherwise is None and not filled


class Builder:
    """The graph so far, and what has been learned about the model's inputs."""

    def __init__(self, source: Tensor) -> None:
        features = source.size
        self.net = Net(source)
        self.categories: list[list[str]] = [[] for _ in range(features)]
        self.takes_nan = [True] * features
        self.takes_unknown = [True] * features
        self.read: set[int] = set()  # the features that some layer is given
        self.inputs = self.columns_of(0, source.dtype)

    def columns_of(self, tensor: int, dtype: DTypeLike) -> list[Column]:
        held = np.dtype(dtype)
        return [Column(Recoding(tensor, index), held) for index in range(self.net.nodes[tensor].tensor.size)]

    def floats(self, columns: Sequence[Column]) -> View:
        """The columns' values in float32, with their steps carried out."""
        self.refuse_nan(columns)
        recodings, centres, factors = zip(*map(_affine, columns), strict=True)
        tensor, places = self._gather(recodings)
        view = self.net.whole(self.net.in_order(View.of(tensor, np.array(places))), (len(places),))
        if any(centres) or set(factors) != {1} or self.net.tensor_of(view).dtype != "float32":
            return scaled(self.net, view, np.array(centres), np.array(factors))
        return view

    def refuse_nan(self, columns: Sequence[Column]) -> None:
        for column in columns:
            if column.passes_nan:
                self.takes_nan[column.recoding.source] = False

    def add_linear(self, layer: Linear, columns: Sequence[Column]) -> list[Column]:
        """Adds the layer with the columns' steps folded into its weights, and returns its outputs."""
        self.refuse_nan(columns)
        recodings, centres, factors = zip(*map(_affine, columns), strict=True)
        tensor, places = self._gather(recodings)
        size = self.net.nodes[tensor].tensor.size
        centre, weights = np.zeros(size), np.zeros((len(layer.bias), size))
        own_centres, own_weights = np.array(centres) + layer.centre / factors, layer.weights * factors
        centre[places] = own_centres
        np.add.at(weights.T, places, own_weights.T)
        bias = layer.bias + own_weights @ (centre[places] - own_centres)
        return self.columns_of(self.net.add(replace(layer, centre=centre, weights=weights, bias=bias), tensor), float)

    def add_forest(self, layer: Forest, columns: Sequence[Column]) -> list[Column]:
        """Adds the layer with the columns' steps folded into its thresholds and NaN directions, exactly."""
        trees = layer.trees
        threshold, nan_left = trees.threshold.copy(), trees.nan_left.copy()
        places_in: dict[Scaling | Filling, np.ndarray] = {}
        for index, column in enumerate(columns):
            for step, place in column.steps:
                places_in.setdefault(step, np.full(len(columns) + 1, -1))[index] = place
        for step in sorted(places_in, key=lambda step: -step.order):
            nodes = np.flatnonzero(places_in[step][trees.feature] >= 0)
            places = places_in[step][trees.feature[nodes]]
            if isinstance(step, Filling):
                nan_left[nodes] = np.array([step.values[place] for place in places], np.float64) <= threshold[nodes]
            elif len(nodes):
                threshold[nodes] = _unscale(step, places, threshold[nodes])
        tensor, sources = self._gather([column.recoding for column in columns])
        feature = np.array([*sources, -1], np.int32)[trees.feature]
        folded = replace(trees, feature=feature, threshold=threshold, nan_left=nan_left)
        return self.columns_of(self.net.add(replace(layer, trees=folded), tensor), np.float32)

    def _gather(self, recodings: Sequence[Recoding]) -> tuple[int, list[int]]:
        """A tensor that holds these values, and their places in it. Plain copies need no layer."""
        self.read.update(recoding.source for recoding in recodings if recoding.input == 0)
        tensors = sorted({recoding.input for recoding in recodings})
        if len(tensors) == 1 and all(recoding.is_copy for recoding in recodings):
            return tensors[0], [recoding.source for recoding in recodings]
        layer = Recode(tuple(replace(recoding, input=tensors.index(recoding.input)) for recoding in recodings))
        return self.net.add(layer, *tensors), list(range(len(recodings)))


def _unscale(step: Scaling, places: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, the largest input that the step takes to it or below."""
    pairs, which = np.unique(np.column_stack([places, thresholds]), axis=0, return_inverse=True)
    columns = pairs[:, 0].astype(int)
    rows = np.arange(len(columns)) - np.searchsorted(columns, columns)

    def stays_below(values: np.ndarray) -> np.ndarray:
        matrix = np.zeros((rows.max() + 1, len(step.centre)), step.dtype)
        matrix[rows, columns] = values
        return np.asarray(step.apply(matrix)[rows, columns] <= pairs[:, 1])

    return largest_where(stays_below, step.dtype, columns.shape)[which.ravel()]


def _affine(column: Column) -> tuple[Recoding, float, float]:
    """The column as (recoded - centre) * factor."""
    recoding, centre, factor = column.recoding, 0.0, 1.0
    for step, place in column.steps:
        if isinstance(step, Filling):
            recoding = _with_fill(recoding, float(step.values[place]) / factor + centre)
        elif step.clips:
            raise RegrowError(f"{step.name} with clip=True cannot be folded into weights. Fit it with clip=False.")
        else:
            centre, factor = centre + step.centre[place] / factor, factor * step.factor[place]
    return recoding, centre, factor


def _with_fill(recoding: Recoding, fill: float) -> Recoding:
    def filled(value: float) -> float:
        return fill if np.isnan(value) else value

    listed, replacement = recoding.listed, tuple(map(filled, recoding.replacement))
    if recoding.otherwise is None and not np.isnan(listed).any():
        listed, replacement = (*listed, float("nan")), (*replacement, fill)
    otherwise = None if recoding.otherwise is None else filled(recoding.otherwise)
    return replace(recoding, listed=listed, replacement=replacement, otherwise=otherwise)


def narrowed(columns: list[Column]) -> list[Column]:
    """The rounding to float32 that scikit-learn's trees do first, as one more step to fold."""
    zeros = np.zeros(len(columns))
    rounding = Scaling("float32", lambda matrix: matrix.astype(np.float32), np.dtype(float), zeros, zeros + 1)
    return [
        column.then(rounding, place, np.dtype(np.float32)) if column.steps and column.dtype != np.float32 else column
        for place, column in enumerate(columns)
    ]
