"""ELBP super-resolution: Lanczos, plus detail from filters that are learned for each local pattern."""

from ..extras import needing

with needing("upscale"):
    from .bank import Bank, load_bank
    from .evaluation import evaluate
    from .training import train
    from .upscaler import Upscaler

__all__ = ["Bank", "Upscaler", "evaluate", "load_bank", "train"]
