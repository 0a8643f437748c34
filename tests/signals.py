"""Sensor logs for the tests, and a window's features as NumPy computes them."""

import itertools

import numpy as np
import pandas as pd

ACTIVITIES = {"rest": (0.0, 0.1), "walk": (1.0, 0.1), "run": (2.0, 0.23)}  # a size, and cycles per sample


def activity_log(people: int = 4, samples: int = 400, seed: int = 0) -> pd.DataFrame:
    """Three axes, one activity after another for each person."""
    random, parts = np.random.default_rng(seed), []
    for person in range(people):
        for activity, (size, rate) in ACTIVITIES.items():
            phase = 2 * np.pi * rate * random.uniform(0.9, 1.1) * np.arange(samples)
            axes = size * np.sin(phase[:, None] + [0, 1, 2]) + [0, 0, 9.8] + random.normal(0, 0.2, (samples, 3))
            frame = pd.DataFrame(axes.round(3), columns=["ax", "ay", "az"])
            parts.append(frame.assign(person=f"p{person}", activity=activity))
    return pd.concat(parts, ignore_index=True)


def numpy_features(windows: np.ndarray, bands: int, vectors: tuple = ((0, 1, 2),)) -> tuple[np.ndarray, np.ndarray]:
    """`windows` is windows by samples by channels. Gives each feature, and the size that its error is judged by."""
    windows = np.asarray(windows, np.float64)
    length, channels = windows.shape[1:]
    padded, found, sizes = max(4, 1 << (length - 1).bit_length()), [], []
    signals = [*np.moveaxis(windows, 2, 0), *(np.linalg.norm(windows[:, :, axes], axis=2) for axes in vectors)]
    for at, x in enumerate(signals):
        mean, spread = x.mean(axis=1), x.std(axis=1)
        power = 2 * np.abs(np.fft.rfft(x - mean[:, None], padded)[:, 1:]) ** 2 / (length * padded)
        power[:, -1] /= 2
        edges = np.arange(bands + 1) * (padded // 2) // max(bands, 1)
        plain = [
            mean,
            spread,
            x.min(axis=1),
            x.max(axis=1),
            np.sqrt((x**2).mean(axis=1)),
            np.abs(np.diff(x)).mean(axis=1),
        ]
        plain += [np.diff(x < level).sum(axis=1) for level in ([0] if at < channels else []) + [mean[:, None]]]
        energies = [power[:, low:high].sum(axis=1) for low, high in itertools.pairwise(edges)]
        found += plain + energies
        # A mean or a band that all but cancels is judged by a small share of the signal.
        sizes += [np.maximum(np.abs(value), 1e-3 * spread) for value in plain]
        sizes += [np.maximum(energy, 1e-4 * spread**2) for energy in energies]
    return np.column_stack(found), np.column_stack(sizes)
