"""`regrow.Network`: an ONNX or TFLite file as a fitted scikit-learn estimator, run by its own library."""

import contextlib
import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, TransformerMixin

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Tensor

from .extras import need
from .files import read_file
from .importers.net import Net, View
from .importers.reading import Key, Reader
from .rows import quantised

ILL_FORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, AssertionError, struct.error)


def is_tflite(data: bytes) -> bool:
    return data[4:8] == b"TFL3"


class Network(TransformerMixin, BaseEstimator):
    """It can end a Pipeline, or be a step whose outputs are the next step's features. Fitting leaves it as it is.

    output: the name of the tensor to give, where the file has several outputs or another one is wanted.
    labels: one per output, or two for a lone one, which make it a classifier of those scores. A network
        that ends with a softmax is one anyway, with the labels 0, 1 and so on.
    """

    def __init__(
        self, file: str | os.PathLike[str], output: Key | None = None, labels: Sequence[Any] | None = None
    ) -> None:
        self.file, self.output, self.labels = file, output, labels

    def __getstate__(self) -> dict[str, Any]:
        """With the file's bytes, and without the folder that it was in."""
        return {**self._loaded().__dict__, "file": Path(self.file).name}

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self._loaded()

    @property
    def n_features_in_(self) -> int:
        return self.reader().input.size

    @contextlib.contextmanager
    def refusing_damage(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except (*ILL_FORMED, RecursionError, StopIteration) as error:
            cause = str(error) if type(error) is ValueError else "its parts do not fit together"
            raise RegrowError(
                f"{self.file} is damaged, or is no ONNX or TFLite model: {cause}. Export it again."
            ) from error

    def reader(self) -> Reader:
        data = self._loaded().data_
        with self.refusing_damage():
            if is_tflite(data):
                need("tflite", "tflite")
                from .importers.tflite_file import TfliteReader

                return TfliteReader(data)
            need("onnx", "onnx")
            from .importers.onnx_file import OnnxReader

            return OnnxReader(data)

    def read(self, net: Net, x: View, reader: Reader | None = None) -> View:
        """Adds the network's layers to a net, and returns its output."""
        reader = reader or self.reader()
        with self.refusing_damage():
            return reader.read(net, x, reader.choose(self.output))

    def tensors(self, X: Any, keys: Sequence[Key]) -> list[np.ndarray]:
        """Those tensors of the file, each with a row per row of X, from ONNX Runtime, LiteRT or TFLite Micro."""
        from . import references

        reader = self.reader()
        rows = quantised(reader.input, np.asarray(X)).astype(reader.input.dtype).reshape(-1, *reader.input.shape)
        return references.run(self.data_, reader, rows, keys)

    def transform(self, X: Any) -> np.ndarray:
        """The outputs in real units, a row per row."""
        reader = self.reader()
        key = reader.choose(self.output)
        values, tensor = self.tensors(X, [key])[0], reader.declared(key) or Tensor("float32", ())
        return (values.astype(np.float32) - tensor.zero) * np.float32(tensor.scale or 1)

    def predict_proba(self, X: Any) -> np.ndarray:
        scores, logits = self.transform(X).astype(float), self._ending()[1]
        if scores.shape[1] > 1:
            return softmax(scores, axis=1) if logits else scores
        second = expit(scores) if logits else scores
        return np.hstack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        if labels := self._ending()[0]:
            return np.array(labels)[self.predict_proba(X).argmax(axis=1)]
        values = self.transform(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def _ending(self) -> tuple[tuple[Any, ...], bool]:
        from .importers.networks import ending

        reader = self.reader()
        net = Net(reader.input)
        return ending(self, net, net.in_order(self.read(net, net.whole(0), reader)))

    def _loaded(self) -> Self:
        if not hasattr(self, "data_"):
            data = read_file(self.file)
            with self.refusing_damage():
                if Path(self.file).suffix.lower() == ".tflite" and not is_tflite(data):
                    raise ValueError("it does not start as a TFLite file does")
                if not is_tflite(data):
                    need("onnx", "onnx")
                    from .importers.onnx_file import self_contained

                    data = self_contained(data, Path(self.file).parent)
            self.data_ = data
        return self
