"""Several models on one photo, side by side with their times."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from ..pictures import Picture, write_picture
from .result import LegendEntry
from .segmenter import SimpleSegmenter
from .sheet import panel, shrunk, side_by_side

_PANEL_SIDE = 640


@dataclass(frozen=True)
class Trial:
    model: str
    inference_ms: float
    total_ms: float  # from the decoded photo to its mask and overlay
    legend: list[LegendEntry]
    overlay: np.ndarray  # small


def try_model(segmenter: SimpleSegmenter, photo: np.ndarray, repeats: int, opacity: float) -> Trial:
    """The times are medians."""
    inference, total = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        result = segmenter.segment(photo)
        _ = result.mask, result.overlay(opacity)
        total.append(time.perf_counter() - start)
        inference.append(result.inference_seconds)
    small = replace(result, photo=shrunk(photo, _PANEL_SIDE)).overlay(opacity)
    return Trial(segmenter.path.name, 1000 * median(inference), 1000 * median(total), result.legend(), small)


def draw_trials(trials: Sequence[Trial], path: Path) -> None:
    panels = []
    for trial in trials:
        times = f"{trial.inference_ms:.1f} ms inference, {trial.total_ms:.1f} ms in all"
        panels.append(panel(trial.overlay, trial.legend, [trial.model, times]))
    write_picture(path, Picture(side_by_side(panels)))
