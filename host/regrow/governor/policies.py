"""The policies that a governor can run, by name."""

from collections.abc import Callable
from functools import partial

from .paper import paper_policy
from .predictive import PredictivePolicy
from .terms import Policy, Setup

DEFAULT_POLICY = "predictive"
POLICIES: dict[str, Callable[[Setup], Policy]] = {
    "predictive": PredictivePolicy,
    "paper": lambda setup: partial(paper_policy, setup),
}
