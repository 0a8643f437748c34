"""ELBP super-resolution: Lanczos, plus detail from filters that are learned for each local pattern."""

from regrow_codegen.errors import RegrowError

try:
    from .bank import Bank, load_bank
    from .evaluation import evaluate
    from .training import train
    from .upscaler import Upscaler
except ModuleNotFoundError as error:
    raise RegrowError(f"Upscaling needs {error.name}. In Regrow's clone, run: pip install '.[upscale]'") from error

__all__ = ["Bank", "Upscaler", "evaluate", "load_bank", "train"]
