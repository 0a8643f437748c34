"""Users' rows, checked and put in the form that the C takes."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface, Tensor
from regrow_codegen.neural.fixed import rounded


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
    """A C-ordered matrix of the model's input type. A data frame's columns match by name.

    A quantised input is given in real units, unless X has just that input's type.
    """
    count, dtype = interface.input.size, np.dtype(interface.input.dtype)
    if hasattr(X, "iloc") and X.ndim == 2 and interface.named and any(isinstance(name, str) for name in X.columns):
        X = X.iloc[:, find_columns(interface.features, list(X.columns))]
    # An array of numbers holds a text feature as the C takes it: by its position among the categories.
    coded = not any(interface.categories) or (isinstance(X, np.ndarray) and X.dtype.kind in "iuf")
    try:
        rows = X.toarray() if hasattr(X, "toarray") else np.asarray(X, None if coded else object)
    except ValueError as error:
        raise RegrowError(f"The rows differ in length. Give {count} values in each.") from error
    if rows.shape in ((0,), (count,)) or (not interface.features and _holds_tensors(rows.shape, interface.input.shape)):
        rows = rows.reshape(-1, count)
    if rows.ndim != 2 or rows.shape[1] != count:
        takes = f"{count} features" if interface.features else f"the shape {interface.input.shape}"
        raise RegrowError(f"The model takes rows of {takes}, and was given the shape {rows.shape}.")
    if rows.dtype.kind not in "biuf":
        rows = np.stack([_numbers(interface, index, rows[:, index]) for index in range(count)], axis=1)

    if interface.input.scale and rows.dtype != dtype:
        _refuse(interface, rows, ~np.isfinite(rows), "for which the network has no answer")
        rows = quantised(interface.input, rows)
    elif dtype.kind != "f" and rows.dtype != dtype:
        with np.errstate(invalid="ignore"):
            _refuse(interface, rows, rows.astype(dtype) != rows, f"which input_type {dtype} cannot hold")
    elif not all(takes_nan := interface.takes_nan or (False,)) and not _all_finite(rows):
        bad = ~np.isfinite(rows) & ~np.array(takes_nan)
        way_out = "put a SimpleImputer in its Pipeline" if interface.features else "fill it in"
        _refuse(interface, rows, bad, f"for which the source model has no answer; {way_out}")
    if keep_doubles and dtype.kind == "f" and rows.dtype == np.float64:
        dtype = rows.dtype
    with np.errstate(over="ignore"):
        return np.require(rows, dtype, ("C", "A"))


def sample_interface(interface: Interface) -> Interface:
    """For a model with a window: one sample, as a row whose features are the channels."""
    names, none = interface.channels, (False,) * len(interface.channels)
    sample, named = replace(interface.input, shape=(len(names),)), not all(name.isdecimal() for name in names)
    return Interface(sample, names, named, ((),) * len(names), none, none, "outputs", ())


def quantised(tensor: Tensor, values: np.ndarray) -> np.ndarray:
    """Real values as a quantised tensor's steps, rounded as TFLite does. Any others stay as they are."""
    if not tensor.scale or values.dtype == tensor.dtype:
        return values
    limits, steps = np.iinfo(tensor.dtype), rounded(values.astype(np.float32) / np.float32(tensor.scale))
    return (steps + tensor.zero).clip(limits.min, limits.max).astype(tensor.dtype)


def input_names(interface: Interface) -> tuple[str, ...]:
    """A network's tensor has none."""
    return interface.features or tuple(
        feature_name(interface, at) for at in range(interface.input.size * bool(interface.hop))
    )


def feature_name(interface: Interface, index: int) -> str:
    if interface.channels:
        sample, channel = divmod(index, len(interface.channels))
        return f"{interface.channels[channel]}[{sample}]"
    return interface.features[index] if interface.features else f"input {index}"


def _holds_tensors(given: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Whether it is one tensor of that shape, or a row of them. Axes of size 1 do not matter."""
    sizes = [size for size in wanted if size != 1]
    return sizes in ([size for size in part if size != 1] for part in (given, given[1:]))


def _all_finite(rows: np.ndarray) -> bool:
    """In one quick pass where it can tell: a sum of squares is finite only if all of them are."""
    flat = rows.ravel("K")
    with np.errstate(all="ignore"):
        return rows.dtype.kind != "f" or bool(np.isfinite(flat @ flat) or np.isfinite(flat).all())


def _refuse(interface: Interface, rows: np.ndarray, bad: np.ndarray, reason: str) -> None:
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise RegrowError(
            f"Row {row + 1} has {rows[row, column]} for {feature_name(interface, int(column))!r}, {reason}."
        )


def _numbers(interface: Interface, index: int, values: np.ndarray) -> np.ndarray:
    import pandas as pd

    if index in interface.unread:
        return np.zeros(len(values))
    name, categories = feature_name(interface, index), interface.categories[index] if interface.features else ()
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
