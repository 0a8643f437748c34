"""Regrow: models trained in Python as static C that a microcontroller runs and retrains."""

import importlib
from typing import TYPE_CHECKING

from regrow_codegen.errors import RegrowError

if TYPE_CHECKING:
    from .conversion import convert
    from .device import connect
    from .emulation import simulate
    from .hybrid import Hidden, Leaves
    from .learning import Learning
    from .model import Model, load
    from .network import Network
    from .segmentation import SimpleSegmenter as SimpleSegmenter
    from .upscaling import Upscaler as Upscaler
    from .window import Window

# The two that need extras are left out, so that `import *` works without them.
__all__ = [
    "Hidden",
    "Learning",
    "Leaves",
    "Model",
    "Network",
    "RegrowError",
    "Window",
    "connect",
    "convert",
    "load",
    "simulate",
]

_HOMES = {
    "Hidden": "hybrid",
    "Learning": "learning",
    "Leaves": "hybrid",
    "Network": "network",
    "Model": "model",
    "SimpleSegmenter": "segmentation",
    "Upscaler": "upscaling",
    "Window": "window",
    "connect": "device",
    "convert": "conversion",
    "load": "model",
    "simulate": "emulation",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts without NumPy or scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'regrow' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
