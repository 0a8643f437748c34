"""Graphs as plain JSON values and arrays, checked against the dataclasses' own annotations."""

import dataclasses
import functools
import hashlib
import importlib
import json
import pkgutil
import types
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import layers
from .graph import Layer


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as JSON values. Its arrays go on the list, and their positions stand for them."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return [encode(item, arrays) for item in value]
    if dataclasses.is_dataclass(value):
        # Defaults are left out, so that a field added later changes no stored model's fingerprint.
        given = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        fields = {
            field.name: encode(item, arrays)
            for field, item in given
            if type(item) is not type(field.default) or item != field.default
        }
        return {"kind": value.kind, **fields} if isinstance(value, Layer) else fields
    return value


def decode(kind: Any, value: Any, arrays: Sequence[np.ndarray] = ()) -> Any:
    """The inverse of `encode`. Raises ValueError, TypeError or LookupError for anything ill-formed."""
    origin, options = typing.get_origin(kind), typing.get_args(kind)
    if kind is np.ndarray:
        array = arrays[value["array"]]
        if array.dtype.kind in "biuf":
            return array
    elif origin is tuple:
        return tuple(decode(options[0], item, arrays) for item in value)
    elif origin is typing.Literal:
        if value in options:
            return value
    elif origin in (types.UnionType, typing.Union):
        return value if type(value) in options else decode(options[0], value, arrays)
    elif isinstance(kind, type) and (issubclass(kind, Layer) or dataclasses.is_dataclass(kind)):
        fields = dict(value)
        found = _layer_kinds()[fields.pop("kind")] if issubclass(kind, Layer) else kind
        hints = typing.get_type_hints(found)
        made = found(**{name: decode(hints[name], item, arrays) for name, item in fields.items()})
        if isinstance(made, kind):
            return made
    elif type(value) is kind or (kind is float and type(value) is int):
        return value
    raise ValueError(f"{str(value)[:40]!r} is out of place")


def fingerprint(value: Any) -> int:
    """32 bits that change whenever the value does."""
    arrays: list[np.ndarray] = []
    digest = hashlib.sha256(json.dumps(encode(value, arrays)).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return int.from_bytes(digest.digest()[:4], "little")


@functools.cache
def _layer_kinds() -> dict[str, type[Layer]]:
    for module in pkgutil.iter_modules(layers.__path__):
        importlib.import_module(f"{layers.__name__}.{module.name}")
    return Layer.kinds
