"""Category encoders, read by asking them what they make of each value."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .columns import Builder, Column, Filling
from .head import refusal

NAN = float("nan")


def follow_encoder(step: Any, columns: list[Column], builder: Builder) -> list[Column]:
    one_hot = type(step).__name__ == "OneHotEncoder"
    ends = np.cumsum(step._n_features_outs if one_hot else [1] * len(columns)).tolist()
    encoded = []
    for place, (column, start, end) in enumerate(zip(columns, [0, *ends], ends, strict=False)):
        recoding = column.recoding
        if recoding.input or recoding.otherwise is not None or not all(isinstance(s, Filling) for s, _ in column.steps):
            raise refusal(step, "columns that were scaled or encoded first", "Give it raw or imputed columns.")
        seen, stranger = _values_seen(step.categories_[place], column, builder)
        outputs = dict(zip(seen, _encode(step, place, list(seen.values()), start, end), strict=True))
        try:
            otherwise = _encode(step, place, [stranger], start, end)[0]
        except ValueError:  # the encoder refuses unknown values, which a device cannot do
            otherwise = np.full(end - start, 0.0 if one_hot else NAN)
            builder.takes_unknown[recoding.source] = False
            builder.takes_nan[recoding.source] &= NAN in seen
        keys, table = np.array(list(outputs)), np.array(list(outputs.values()))
        for values, default in zip(table.T, otherwise.tolist(), strict=True):
            special = values != default
            listing = replace(
                recoding,
                listed=tuple(keys[special].tolist()),
                replacement=tuple(values[special].tolist()),
                otherwise=default,
            )
            encoded.append(Column(listing, np.dtype(step.dtype), sparse=one_hot and step.sparse_output))
    return encoded


def _values_seen(categories: np.ndarray, column: Column, builder: Builder) -> tuple[dict[float, Any], Any]:
    """What the encoder sees for each known number that the device is given, and a value that it does not know."""
    known = [value for value in categories.tolist() if not pd.isna(value)]
    stranger: Any
    if any(isinstance(value, str) for value in known):
        names = builder.categories[column.recoding.source]
        names += [name for name in known if name not in set(names)] if names else known
        position = {name: float(index) for index, name in enumerate(names)}
        seen, stranger = {position[value]: value for value in known}, max(known, key=len) + "?"
    else:
        seen, stranger = {float(value): value for value in known}, 2 * max(map(abs, known), default=0) + 1
    seen |= zip(column.recoding.listed, column.recoding.replacement, strict=True)
    fills = [step.values[place] for step, place in column.steps if isinstance(step, Filling)]
    if fills and fills[0] in known:
        seen[NAN] = fills[0]
    elif not fills and len(known) < len(categories):
        seen[NAN] = categories[-1]
    return seen, stranger


def _encode(step: Any, place: int, values: list[Any], start: int, end: int) -> np.ndarray:
    rows = np.array([[categories[0] for categories in step.categories_]] * len(values), object)
    rows[:, place] = values
    with warnings.catch_warnings(action="ignore"):  # about feature names and unknown categories
        result = step.transform(rows)
    return np.asarray(
        result[:, start:end].toarray() if sparse.issparse(result) else np.asarray(result)[:, start:end], float
    )
