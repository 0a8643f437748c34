"""`regrow.Window`: the Pipeline step that computes a sensor window's features, with the C that a device runs."""

import functools
import numbers
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from regrow_codegen.errors import RegrowError, require_choice
from regrow_codegen.graph import Graph, Interface, Tensor
from regrow_codegen.layers.features import MAX_LENGTH, STATISTICS, Features

from .model import Model
from .recordings import cut, window_starts
from .rows import find_columns
from .source import Source

BANDS = 8


class Window(TransformerMixin, BaseEstimator):
    """Takes windows of `length` samples by `channels`, oldest first, as `cut` makes them from a log.

    hop: samples from one answer to the next on the device; half the length.
    channels: their names, or how many there are.
    statistics: some of mean, std, min, max, rms, step, zero_crossings and mean_crossings.
    bands: equal parts of the spectrum, whose energies add up to the variance; 8, or fewer for a short window.
    magnitudes: triples of channels whose vector's length is a signal too; those whose names differ by x, y and z.
    """

    def __init__(
        self,
        length: int,
        hop: int | None = None,
        channels: int | Sequence[str] = 3,
        statistics: Sequence[str] = STATISTICS,
        bands: int | None = None,
        magnitudes: Sequence[Sequence[str]] | None = None,
    ) -> None:
        self.length, self.hop, self.channels = length, hop, channels
        self.statistics, self.bands, self.magnitudes = statistics, bands, magnitudes

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self.layer()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def stride(self) -> int:
        """The hop, or its default."""
        return _whole("hop", max(_whole("length", self.length, 2) // 2, 1) if self.hop is None else self.hop, 1)

    def layer(self) -> Features:
        length, _ = _whole("length", self.length, 2), self.stride
        if isinstance(self.channels, numbers.Real | str):
            names = tuple(str(at + 1) for at in range(_whole("channels", self.channels, 1)))
        else:
            names = tuple(map(str, self.channels))  # type: ignore[arg-type]
        for name in self.statistics:
            require_choice("A window's statistic", name, STATISTICS)
        bands = min(BANDS, length // 4) if self.bands is None else _whole("bands", self.bands, 0)
        if not (bands or len(self.statistics)):
            raise RegrowError("The window has no features. Give it statistics or bands.")
        if self.magnitudes is None:
            vectors = _vectors(names)
        else:
            vectors = [tuple(find_columns(list(map(str, axes)), names)) for axes in self.magnitudes]
            if any(len(axes) != 3 for axes in vectors):
                raise RegrowError("Each of a window's magnitudes is three channels, such as ('ax', 'ay', 'az').")
        return Features(length, names, tuple(vectors), tuple(s for s in STATISTICS if s in self.statistics), bands)

    def cut(self, samples: Any, labels: Any = None) -> Any:
        """A log's windows. With a label per sample: the windows that hold one label, and those labels."""
        layer = self.layer()
        if hasattr(samples, "iloc") and samples.ndim == 2 and not isinstance(self.channels, numbers.Real):
            samples = samples.iloc[:, find_columns(layer.channels, list(samples.columns))]
        log, count = np.asarray(samples), len(layer.channels)
        if log.shape[1:] not in ((count,), ())[: 1 + (count == 1)] or (labels is not None and len(labels) != len(log)):
            raise RegrowError(f"A log is samples by {count} channels, with any label per sample. This is {log.shape}.")
        breaks = np.zeros(len(log), bool)
        if labels is not None:
            labels = np.asarray(labels)
            breaks[1:] = labels[1:] != labels[:-1]
        starts = window_starts(breaks, layer.length, self.stride)
        windows = cut(log.reshape(len(log), count), starts, layer.length)
        return windows if labels is None else (windows, labels[starts])

    def transform(self, X: Any) -> np.ndarray:
        layer = self.layer()
        return _extractor(layer).compile().raw_outputs(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.layer().names, object)


@functools.lru_cache(8)
def _extractor(layer: Features) -> Model:
    source = Tensor("float32", (layer.length, len(layer.channels)))
    interface = Interface(
        source, (), False, (), (), (), "outputs", (), output=layer.output((source,)), channels=layer.channels, hop=1
    )
    return Model(Graph.chain(interface, layer), Source())


def _whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= MAX_LENGTH:
        raise RegrowError(f"The window's {name} is {value!r}. Give a whole number from {least} to {MAX_LENGTH:,}.")
    return int(value)


def _vectors(names: Sequence[str]) -> list[tuple[int, ...]]:
    """Channels that only have numbers for names are taken in threes."""
    if all(name.isdecimal() for name in names):
        return [(at, at + 1, at + 2) for at in range(0, len(names), 3)] if len(names) in (3, 6, 9) else []
    folded = [name.casefold() for name in names]
    triples = (
        [name[: found.start()] + axis + name[found.end() :] for axis in "xyz"]
        for name in folded
        for found in re.finditer("x", name)
    )
    return [tuple(map(folded.index, triple)) for triple in triples if set(triple) <= set(folded)]
