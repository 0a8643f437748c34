"""The governor on 50 simulated scenarios, and its thermal model on real logs. With --speed, the time of a decision."""

import os
import sys
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from regrow.governor.policies import DEFAULT_POLICY, POLICIES
from regrow.governor.simulation.comparison import HEADINGS, compare, table_rows
from regrow.governor.simulation.scenario import lagged, random_scenario
from regrow.governor.simulation.simulator import simulate
from regrow.governor.terms import Decision, Readings
from regrow.governor.thermal_model import ThermalModel, sources

from .report import at_least, at_most, finish, print_table

LOGS = Path(os.environ.get("REGROW_DATA", "data"), "thermal")
TIME_CONSTANTS = (1, 2, 3, 5, 8, 15, 30, 60, 100, 180, 300)
AHEAD = 6  # s


def check_policies() -> None:
    result = compare(range(50))
    print_table("Simulated: 50 scenarios of 10 minutes", HEADINGS, table_rows(result))
    for name in POLICIES:
        at_most(f"{name}: seconds throttled", result["policies"][name]["throttled_seconds"], 0)
        at_most(f"{name}: seconds of swap after a burst's first", result["policies"][name]["late_swap_seconds"], 0)
    at_least("% of feasible slots at the target", 100 * result["share_at_target"], 99)
    for key in ("accuracy", "accuracy_of_frames_run"):
        ours, papers = (result["accuracy_bound"] - result["policies"][name][key] for name in (DEFAULT_POLICY, "paper"))
        at_most(f"{key}: points under the bound", ours, 1)
        at_most(f"{key}: that over the paper's {papers:.2f}", ours / papers, 0.5)


def check_thermal_form() -> None:
    rows, ratios = [], []
    for path in sorted(LOGS.glob("*.csv")):
        log = pd.read_csv(path, usecols=["usage", "temp"]).dropna()
        load, degrees = log["usage"].to_numpy() / 100, log["temp"].to_numpy()
        (one, _), (two, constants) = (held_out_error(load, degrees, count) for count in (1, 2))
        forecast, unchanged = forecast_errors(load, degrees)
        errors = (f"{error:.2f}" for error in (one, two, forecast, unchanged))
        rows.append((path.stem, f"{degrees.max():.0f}", constants, *errors))
        ratios.append((two / one, forecast / unchanged))
    header = ("Log", "Peak, C", "Time constants, s", "One", "Two", f"Online, {AHEAD} s ahead", "No change")
    print_table("RMS error in C on Raspberry Pi 3B logs; the fits are held out on the last third", header, rows)
    at_most("error with two time constants over one", float(np.mean(ratios, axis=0)[0]), 1)
    at_most("online error over that of expecting no change", float(np.mean(ratios, axis=0)[1]), 1)


def held_out_error(load: np.ndarray, degrees: np.ndarray, count: int) -> tuple[float, tuple[int, ...]]:
    """Of the simulator's form, with the time constants that fit the first two thirds best."""
    split, fits = 2 * len(load) // 3, []
    for constants in combinations(TIME_CONSTANTS, count):
        responses = [lagged(load, -np.expm1(-1 / tau)) for tau in constants]
        start = np.exp(-np.arange(len(load)) / constants[-1])  # what is left of the heat before the log
        regressors = np.c_[np.ones(len(load)), start, *responses]
        errors = regressors @ np.linalg.lstsq(regressors[:split], degrees[:split])[0] - degrees
        fits.append((rms(errors[:split]), rms(errors[split:]), constants))
    return min(fits)[1:]


def forecast_errors(load: np.ndarray, degrees: np.ndarray) -> tuple[float, float]:
    """Of the policy's own model, told the mean load to come, as a policy knows what it will run."""
    model, heat, errors = ThermalModel(degrees[0]), sources(load, 1.0, 0.0), []
    for now in range(1, len(load) - AHEAD):
        model.learn(heat[now], 1.0, degrees[now])
        errors.append(model.forecast(AHEAD, heat[now + 1 : now + 1 + AHEAD].mean(axis=0))[0] - degrees[now + AHEAD])
    return rms(np.array(errors)), rms(degrees[AHEAD:] - degrees[:-AHEAD])


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def decision_times(name: str, seed: int) -> list[float]:
    scenario, times = random_scenario(seed), []
    policy = POLICIES[name](scenario.setup)

    def timed(readings: Readings) -> Decision:
        start = time.perf_counter()
        decision = policy(readings)
        times.append(1000 * (time.perf_counter() - start))
        return decision

    simulate(scenario, timed)
    return times


def check_speed() -> None:
    for name in POLICIES:
        middle, high = np.percentile([decision_times(name, seed) for seed in range(20)], [50, 99])
        at_most(f"{name}: ms a decision at the 99th percentile (median {middle:.3f})", high, 1)


if __name__ == "__main__":
    if "--speed" in sys.argv:
        check_speed()
    else:
        check_policies()
        if LOGS.is_dir():
            check_thermal_form()
    finish()
