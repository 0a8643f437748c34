"""Turns a missing optional package into a message that says what to install."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from regrow_codegen.errors import RegrowError


def missing(module: str | None, extra: str) -> RegrowError:
    return RegrowError(f"This needs {module}. In a clone of Regrow, run: pip install '.[{extra}]'")


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing(error.name, extra) from error


def need(module: str, extra: str) -> ModuleType:
    with needing(extra):
        return importlib.import_module(module)
