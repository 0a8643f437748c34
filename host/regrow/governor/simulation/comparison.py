"""Every policy on the same seeded scenarios, beside the bound."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...inference.progress import Note, counted, silent
from ..policies import DEFAULT_POLICY, POLICIES
from .baselines import BASELINES
from .hindsight import accuracy_bound, feasible_slots
from .scenario import random_scenario
from .simulator import simulate, tally

_COUNTS = ("throttled_seconds", "swap_seconds", "late_swap_seconds", "model_loads", "clock_reversals")
HEADINGS = (
    "Policy",
    "Throttled, s",
    "Swap, s",
    "of it late",
    "At target",
    "Accuracy",
    "of frames run",
    "Loads",
    "Reversals",
)


def compare(seeds: Sequence[int], seconds: int = 600, note: Note = silent) -> dict[str, Any]:
    """Plain data. The default policy's figures stand at the top level too."""
    policies, bound = BASELINES | dict(reversed(POLICIES.items())), 0.0
    totals: dict[str, Counter[str]] = {name: Counter() for name in policies}
    for seed in counted(seeds, len(seeds), "scenarios", note):
        scenario = random_scenario(seed, seconds)
        bound, feasible = bound + accuracy_bound(scenario) / len(seeds), feasible_slots(scenario)
        for name, make in policies.items():
            totals[name].update(tally(scenario, simulate(scenario, make(scenario.setup)), feasible))
    scores = {
        name: {key: total[key] for key in _COUNTS}
        | {
            "share_at_target": round(total["at_target"] / max(total["feasible"], 1), 6),
            "accuracy": round(total["points"] / total["offered"], 4),
            "accuracy_of_frames_run": round(total["points"] / total["frames"], 4),
        }
        for name, total in totals.items()
    }
    run = {"simulated": True, "seed": seeds[0], "scenarios": len(seeds), "seconds": seconds, "policy": DEFAULT_POLICY}
    ceiling = {"feasible_seconds": totals[DEFAULT_POLICY]["feasible"], "accuracy_bound": round(bound, 2)}
    return run | scores[DEFAULT_POLICY] | ceiling | {"policies": scores}


def table_rows(result: dict[str, Any]) -> list[list[str]]:
    """Under HEADINGS."""
    rows = []
    for name, score in result["policies"].items():
        counts = [f"{score[key]:,}" for key in _COUNTS]
        shares = [
            f"{score['share_at_target']:.2%}",
            f"{score['accuracy']:.2f}",
            f"{score['accuracy_of_frames_run']:.2f}",
        ]
        rows.append([name, *counts[:3], *shares, *counts[3:]])
    return [*rows, ["hindsight", "0", "0", "0", "", f"{result['accuracy_bound']:.2f}", "", "", ""]]
