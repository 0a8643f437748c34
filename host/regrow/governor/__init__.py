"""The H&M governor: holds an inference loop's frame rate under heat and memory limits, with edge offloading."""

from typing import TYPE_CHECKING

from ..extras import needing
from .paper import paper_policy
from .predictive import PredictivePolicy
from .terms import Decision, Profile, Readings, Setup

if TYPE_CHECKING:
    from .runner import Governor, Model, Result

__all__ = [
    "Decision",
    "Governor",
    "Model",
    "PredictivePolicy",
    "Profile",
    "Readings",
    "Result",
    "Setup",
    "paper_policy",
]


def __getattr__(name: str) -> object:
    # The policies and the simulator need no extra, so the runner is imported on first use.
    if name not in __all__:
        raise AttributeError(f"module 'regrow.governor' has no attribute {name!r}")
    with needing("govern"):
        from . import runner
    return getattr(runner, name)
