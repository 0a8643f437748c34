"""Says which extra to install when an optional library is missing."""

import importlib
from types import ModuleType

from regrow_codegen.errors import RegrowError


def need(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise RegrowError(f"This needs {error.name}. In a clone of Regrow, run: pip install '.[{extra}]'") from error
