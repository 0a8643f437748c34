"""Writes simulated captures of three gestures as a sketch prints them: a file each, a blank line after each try."""

from pathlib import Path

import numpy as np

SAMPLES = 60
random, time = np.random.default_rng(0), np.linspace(0, 1, SAMPLES)


def gesture(name: str) -> np.ndarray:
    size, phase = random.uniform(0.6, 1.4), 2 * np.pi * time * random.uniform(0.8, 1.2)
    motion = {
        "punch": [3 * np.sin(phase) ** 3, 0.3 * np.sin(phase), 0 * phase],
        "wave": [0.3 * np.sin(phase), 1.5 * np.sin(3 * phase), 0 * phase],
        "circle": [0 * phase, np.sin(phase), np.cos(phase)],
    }[name]
    return size * np.transpose(motion) + [0, 0, 1] + random.normal(0, 0.25, (SAMPLES, 3))


Path("captures").mkdir(exist_ok=True)
for name in ("punch", "wave", "circle"):
    tries = ("".join(f"{x:.3f},{y:.3f},{z:.3f}\n" for x, y, z in gesture(name)) for _ in range(20))
    Path("captures", f"{name}.csv").write_text("aX,aY,aZ\n" + "\n".join(tries))
