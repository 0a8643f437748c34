"""Finds the unbroken recordings in a log, and cuts them into windows."""

import numpy as np

BATCH_VALUES = 1 << 24  # in the windows that are cut at once, where a log may have far more


def window_starts(breaks: np.ndarray, length: int, hop: int) -> np.ndarray:
    """The first sample of each window that a device would answer for, if restarted at each sample in `breaks`."""
    firsts = np.union1d([0], np.flatnonzero(breaks))
    counts = ((np.diff(firsts, append=len(breaks)) - length) // hop + 1).clip(0)
    return np.repeat(firsts - hop * (np.cumsum(counts) - counts), counts) + hop * np.arange(counts.sum())


def cut(samples: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """A row per window, with its samples one after another."""
    flat, width = np.ascontiguousarray(samples).ravel(), length * samples.shape[1]
    if not len(starts):
        return np.empty((0, width), samples.dtype)
    return np.lib.stride_tricks.sliding_window_view(flat, width)[starts * samples.shape[1]]


def changes(values: np.ndarray) -> np.ndarray:
    """Per sample, whether it differs from the one before."""
    return np.append(False, values[1:] != values[:-1])


def around(spoiled: np.ndarray) -> np.ndarray:
    """The breaks that keep these samples out of every window."""
    return spoiled | np.append(False, spoiled[:-1])
