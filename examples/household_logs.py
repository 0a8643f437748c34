"""Writes simulated hourly logs of a water heater: from a trial in eight homes, and from one that works nights."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)


def home(name: str, rises: int, returns: int, days: int) -> pd.DataFrame:
    day, hour = np.divmod(np.arange(24 * days), 24)
    weekend = (day % 7 >= 5).astype(int)
    wanted = ((hour - rises - 2 * weekend) % 24 < 3) | ((hour - returns) % 24 < 4)
    wanted ^= random.random(len(hour)) < 0.03
    outside = (8 + 5 * np.sin((hour - 9) * np.pi / 12) + random.normal(0, 2, len(hour))).round(1)
    water = np.where(wanted, "heat", "wait")
    return pd.DataFrame({"home": name, "hour": hour, "weekend": weekend, "outside": outside, "water": water})


trial = [home(f"home {at}", int(random.integers(5, 9)), int(random.integers(16, 21)), 21) for at in range(8)]
pd.concat(trial).to_csv("trial.csv", index=False)
nights = home("nights", 14, 3, 28)
nights[: 24 * 10].to_csv("first_days.csv", index=False)
nights[24 * 10 :].to_csv("later.csv", index=False)
