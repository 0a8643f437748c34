"""The source model, kept beside the graph as skops bytes so that the C can be checked against it."""

import functools
import importlib
import os
import sys
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

from regrow_codegen.errors import RegrowError

from .files import read_file

# What supported models hold beyond the types that skops trusts by itself. None of it runs a file's code.
TRUSTED = (
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBM",
    "numpy.dtype",
    "regrow.hybrid.Hidden",
    "regrow.hybrid.Leaves",
    "regrow.network.Network",
    "regrow.window.Window",
    "sklearn._loss.",
    "sklearn.compose._column_transformer.",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.feature_selection.",
    "sklearn.metrics._scorer.",
    "sklearn.metrics._classification.",
    "sklearn.metrics._regression.",
    "sklearn.metrics._ranking.",
    "sklearn.model_selection._split.",
    "sklearn.neural_network._stochastic_optimizers.",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGB",
)


class Source:
    """An estimator or its bytes; the other is made when it is first needed."""

    def __init__(self, estimator: Any = None, data: bytes | None = None) -> None:
        self._estimator, self._data = estimator, data

    @property
    def estimator(self) -> Any:
        if self._estimator is None:
            if not self._data:
                raise RegrowError(
                    "The model holds no source to compare with: skops could not store it, or it is a network's "
                    "file with weights that a device learned. Compare in Python instead."
                )
            self._estimator = _from_skops(self._data, "The model's source")
        return self._estimator

    @property
    def data(self) -> bytes:
        """Empty for an estimator that skops cannot store: the graph is whole without it."""
        if self._data is None and self._estimator is None:
            return b""
        if self._data is None:
            skops = _skops()
            try:
                self._data = skops.dumps(self._estimator)
            except Exception:  # a user's own object inside it may raise anything
                self._data = b""
        return self._data


def read_estimator(path: str | os.PathLike[str], run_its_code: bool = False) -> Any:
    """The estimator in an ONNX, TFLite or skops file, or, if its code may run, in a joblib or pickle file."""
    if Path(path).suffix.lower() in (".onnx", ".tflite"):
        from .network import Network

        return Network(path).fit()
    data = read_file(path)
    if data.startswith(b"PK"):
        return _from_skops(data, str(path))
    if not run_its_code:
        raise RegrowError(
            f"{path} is not a skops, .onnx or .tflite file. Opening a joblib or pickle file runs any code in it; "
            "if you trust this one, use `regrow convert --run-file-code`. Or save the model with skops.io.dump."
        )
    import joblib

    try:
        return joblib.load(path)
    except Exception as error:  # the file's own code may raise anything
        raise RegrowError(f"{path} does not open as a joblib or pickle file: {error!r}. Save it again.") from error


@functools.cache
def _skops() -> ModuleType:
    """Its import walks all of scikit-learn, where two adapters would spend seconds loading PyTorch and Dask."""
    adapters = {f"sklearn.externals.array_api_compat.{library}" for library in ("torch", "dask")} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(adapters))  # type: ignore[arg-type]  # the walk passes over a module that is None
    try:
        return importlib.import_module("skops.io")
    finally:
        for name in adapters:
            sys.modules.pop(name, None)


def _is_trusted(name: str) -> bool:
    """A trusted module also has whatever it imports among its names, so the thing must be its own."""
    module, _, attribute = name.rpartition(".")
    if not name.startswith(TRUSTED):
        return False
    found = getattr(importlib.import_module(module), attribute)
    return f"{getattr(found, '__module__', '')}.{attribute}".startswith(TRUSTED)


def _from_skops(data: bytes, name: str) -> Any:
    skops = _skops()
    try:
        types = skops.get_untrusted_types(data=data)
        strangers = [found for found in types if not _is_trusted(found)]
        if not strangers:
            with warnings.catch_warnings(action="ignore"):
                return skops.loads(data, trusted=types)
    except Exception as error:  # skops raises whatever the libraries inside do
        raise RegrowError(
            f"{name} does not load here: {error!r}. Install the libraries that made it, at the same versions."
        ) from error
    raise RegrowError(
        f"{name} holds types that could run code: {', '.join(strangers)}. "
        "If you trust it, open it with skops.io.load in Python."
    )
