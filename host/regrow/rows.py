"""Users' rows, checked and put in the form that the C takes."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface


def plain(name: object) -> str:
    """A name without the case, spacing and Unicode form in which it happens to be written."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", str(name))).strip().casefold()


def find(wanted: Sequence[Any], names: Sequence[Any]) -> list[int | None]:
    """The position of each among the names: as written, or else as the one name that is plainly the same."""
    exact = {name: index for index, name in reversed(list(enumerate(names)))}
    loose: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        loose.setdefault(plain(name), []).append(index)
    alike = ([exact[item]] if item in exact else loose.get(plain(item), []) for item in wanted)
    return [found[0] if len(found) == 1 else None for found in alike]


def listed(names: Sequence[object], most: int = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def find_columns(wanted: Sequence[str], columns: Sequence[Any]) -> list[int]:
    found = find(wanted, columns)
    if absent := [name for name, index in zip(wanted, found, strict=True) if index is None]:
        raise RegrowError(f"No column is named {listed(absent)}. The columns are {listed(columns, 40)}.")
    return [index for index in found if index is not None]


def as_rows(interface: Interface, X: Any, keep_doubles: bool = False) -> np.ndarray:
    """A C-ordered matrix of the model's input type. A data frame's columns match by name."""
    count, dtype = len(interface.features), np.dtype(interface.input.dtype)
    if hasattr(X, "iloc") and X.ndim == 2 and interface.named and any(isinstance(name, str) for name in X.columns):
        X = X.iloc[:, find_columns(interface.features, list(X.columns))]
    # An array of numbers holds a text feature as the C takes it: by its position among the categories.
    coded = not any(interface.categories) or (isinstance(X, np.ndarray) and X.dtype.kind in "iuf")
    try:
        rows = X.toarray() if hasattr(X, "toarray") else np.asarray(X, None if coded else object)
    except ValueError as error:
        raise RegrowError(f"The rows differ in length. Give {count} values in each.") from error
    if rows.ndim == 1 and len(rows) in (0, count):
        rows = rows.reshape(-1, count)
    if rows.ndim != 2 or rows.shape[1] != count:
        raise RegrowError(f"The model takes rows of {count} features, and was given the shape {rows.shape}.")
    if rows.dtype.kind not in "biuf":
        rows = np.stack([_numbers(interface, index, rows[:, index]) for index in range(count)], axis=1)

    if dtype.kind != "f" and rows.dtype != dtype:
        with np.errstate(invalid="ignore"):
            _refuse(interface, rows, rows.astype(dtype) != rows, f"which input_type {dtype} cannot hold")
    elif not all(interface.takes_nan) and not np.isfinite([rows.min(initial=0), rows.max(initial=0)]).all():
        bad = ~np.isfinite(rows) & ~np.array(interface.takes_nan)
        _refuse(interface, rows, bad, "for which the source model has no answer; put a SimpleImputer in its Pipeline")
    if keep_doubles and dtype.kind == "f" and rows.dtype == np.float64:
        dtype = rows.dtype
    with np.errstate(over="ignore"):
        return np.require(rows, dtype, ("C", "A"))


def _refuse(interface: Interface, rows: np.ndarray, bad: np.ndarray, reason: str) -> None:
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise RegrowError(f"Row {row + 1} has {rows[row, column]} for {interface.features[column]!r}, {reason}.")


def _numbers(interface: Interface, index: int, values: np.ndarray) -> np.ndarray:
    import pandas as pd

    name, categories = interface.features[index], interface.categories[index]
    which, distinct = pd.factorize(values.astype(object))
    if not categories:
        try:
            return np.append(distinct.astype(np.float64), np.nan)[which]
        except (TypeError, ValueError) as error:
            raise RegrowError(f"The feature {name!r} takes numbers: {error}.") from error
    codes = find(distinct.tolist(), categories)
    if None in codes and not interface.takes_unknown[index]:
        raise RegrowError(
            f"The feature {name!r} is {distinct[codes.index(None)]!r}. The model knows {listed(categories)}."
        )
    return np.array([*(-1 if code is None else code for code in codes), np.nan])[which]
