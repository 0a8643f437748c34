"""Draws the paper's Figure 4, simulated, with the predictive policy beside the paper's."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from regrow_codegen.errors import require_choice

from ...files import write_files
from ..paper import REFERENCE_BELOW_LIMIT
from ..policies import POLICIES
from .scenario import Scenario
from .simulator import Slot, simulate

_COLUMNS = {"paper": "The paper's H&M policy", "predictive": "The predictive policy"}
_ROWS = ("Temperature, C", "Clock, % of full", "Memory, MB", "Frames a second")
_MODEL_COLOURS = ("#fde0a8", "#f6b26b", "#dd7e3b", "#a64d22", "#5e2a12")


def draw_figure(scenario: Scenario, path: Path) -> None:
    require_choice("The figure's ending", path.suffix.lower(), (".png", ".svg", ".pdf"))
    figure = Figure((12, 8), layout="constrained")
    figure.suptitle("Simulated, not measured: H&M under heat and memory bursts")
    grid = figure.subplots(len(_ROWS), len(_COLUMNS), sharex=True, sharey="row", height_ratios=(3, 2, 2, 3))
    for axes, (name, title) in zip(grid.T, _COLUMNS.items(), strict=True):
        slots = simulate(scenario, POLICIES[name](scenario.setup))
        accuracy = sum(slot.points for slot in slots) / len(slots) / scenario.setup.fps
        axes[0].set_title(f"{title}: top-1 {accuracy:.1f}%")
        axes[-1].set(xlabel="Seconds", xlim=(0, len(slots) - 1))
        _draw_column(axes, scenario, slots)
    grid[0, 0].axhline(scenario.setup.limit - REFERENCE_BELOW_LIMIT, color="grey", linestyle=":", linewidth=1)
    for (left, right), label in zip(grid, _ROWS, strict=True):
        left.set_ylabel(label)
        if right.get_legend_handles_labels()[0]:
            right.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format=path.suffix[1:].lower(), dpi=90)
    write_files({path: file.getvalue()})


def _draw_column(axes: np.ndarray, scenario: Scenario, slots: list[Slot]) -> None:
    (heat, clock, memory, frames), setup, seconds = axes, scenario.setup, np.arange(len(slots))
    heat.plot([slot.temperatures for slot in slots], label=["CPU", "GPU", "modem"], linewidth=1)
    heat.plot(scenario.ambient, color="grey", linewidth=1, label="surroundings")
    heat.axhline(setup.limit, color="red", linestyle="--", linewidth=1, label="throttling")
    clock.step(seconds, [100 * slot.clock for slot in slots], linewidth=1)
    clock.set_ylim(0, 105)
    held = [sum(setup.models[model].megabytes for model in slot.decision.loaded) for slot in slots]
    memory.fill_between(seconds, held, step="pre", alpha=0.5, label="loaded models")
    memory.step(seconds, scenario.free_mb, color="black", linewidth=1, label="left by other apps")
    rates = [[slot.frames.get(model, 0) for slot in slots] for model in range(len(setup.models))]
    frames.stackplot(
        seconds,
        [slot.offloaded for slot in slots],
        *rates,
        labels=["offloaded", *(model.name for model in setup.models)],
        colors=["#7fb2dd", *_MODEL_COLOURS],
        step="pre",
    )
