"""Turns a dataset of raw samples into one of windows and their features."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regrow_codegen.errors import RegrowError

from .dataset import Dataset, Note
from .recordings import around, changes, cut, window_starts
from .rows import listed
from .window import Window

FEWEST_TICKS = 10  # of a column that never falls, for it to be taken for a clock
MOST_WINDOWS = 100_000
MOST_VALUES = 1 << 25  # in all the windows


def in_windows(data: Dataset, length: int, hop: int | None, bands: int | None, note: Note) -> Dataset:
    """No window spans two recordings, two groups or two classes. Its label is that of its last sample."""
    if texts := [name for name, known in zip(data.features, data.categories, strict=True) if known]:
        raise RegrowError(
            f"A window takes numbers, and {listed(texts)} holds text. Leave it out with --ignore, or if it names "
            "people or sessions, give it as --group."
        )
    breaks = data.breaks | (changes(data.labels) & data.classifies)
    if data.groups is not None:
        breaks |= changes(data.groups)
    channels = _sensors(data.features, breaks, note)
    window = Window(length, hop, channels, bands=bands).fit()
    samples = data.features[channels].to_numpy()
    if (gaps := np.isnan(samples).any(axis=1)).any():
        note(f"{gaps.sum():,} samples lack a value, so no window holds them.")
    breaks |= around(gaps)
    starts = window_starts(breaks, length, window.stride)
    _require_windows(data, breaks, starts, length, note)
    most = min(MOST_WINDOWS, MOST_VALUES // (length * len(channels)))
    if len(starts) > most:
        note(f"Of the {len(starts):,} windows, {most:,} are used, spread evenly.")
        rarest = np.unique(data.labels[starts], return_index=True)[1] if data.classifies else [0]
        starts = starts[np.union1d(np.linspace(0, len(starts) - 1, most).astype(int), rarest)]
    windows = cut(samples, starts, length)
    features = window.transform(windows)
    if not np.isfinite(features).all():
        raise RegrowError("The samples are so large that their energy overflows a float. Scale them down.")
    last = starts + length - 1
    return replace(
        data,
        features=pd.DataFrame(features),
        categories=((),) * features.shape[1],
        labels=data.labels[last],
        breaks=breaks[starts],
        groups=None if data.groups is None else data.groups[starts],
        times=starts.astype(float),
        window=window,
        windows=windows,
    )


def _sensors(table: pd.DataFrame, breaks: np.ndarray, note: Note) -> list[str]:
    """The columns, less any that counts the samples or the time: a device's own would mean something else."""
    channels = []
    for name, values in table.items():
        steps = np.diff(values.to_numpy())[~breaks[1:]]
        # A float holds a large time stamp so coarsely that most of its steps vanish.
        ticks = np.abs(values).max() > 2**24 or np.count_nonzero(steps) >= FEWEST_TICKS
        if ticks and len(steps) and (steps >= 0).all():
            note(f"{name!r} only ever rises, so it is left out as a clock or a counter.")
            continue
        if not steps.any() and values.nunique() > 1:
            note(f"{name!r} never changes within a recording. If it is no sensor, give it as --group or --ignore it.")
        channels.append(str(name))
    if not channels:
        raise RegrowError("No column is left that could be a sensor. Check --ignore, or leave out --window.")
    return channels


def _require_windows(data: Dataset, breaks: np.ndarray, starts: np.ndarray, length: int, note: Note) -> None:
    firsts = np.union1d([0], np.flatnonzero(breaks))
    sizes = np.diff(firsts, append=len(breaks))
    lost = np.setdiff1d(data.labels[firsts], data.labels[starts]) if data.classifies else np.array([])
    if len(lost) or not len(starts):
        longest = sizes[np.isin(data.labels[firsts], lost)].max() if len(lost) else sizes.max()
        whose = f" of {listed(lost.tolist())}" if len(lost) else ""
        raise RegrowError(
            f"No recording{whose} fills a window of {length:,} samples; the longest has {longest:,}. Lower --window. "
            "A recording ends at a blank line, a missing value, or a change of file, label or group."
        )
    if (short := sizes < length).any():
        note(f"{sizes[short].sum():,} samples are in recordings shorter than the window, and are left out.")
