"""What could be done knowing the phone and the whole scenario: an upper bound on accuracy, and the feasible slots.

The best schedule that never throttles is a linear program. It may share a slot among clocks, run any model that fits
in memory alone, load for nothing and ride at the limit. Any prices for its heat and time give an upper bound on it,
by weak duality, so the prices are optimised and the bound holds however far that gets.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from threadpoolctl import threadpool_limits

from .phone import THROTTLE_AT, offload_joules
from .scenario import Scenario, lagged

_SMOOTHING = ((0.3, 60), (0.06, 140))  # points of accuracy, and the steps to take at each
_HEAT_SCALE, _TIME_SCALE = 0.3, 1.0  # of the prices, for the optimiser


@dataclass(frozen=True)
class Options:
    """Each way to run a frame locally: a model at a clock."""

    accuracy: np.ndarray
    seconds: np.ndarray
    joules: np.ndarray  # in each part
    fits: np.ndarray  # in memory, for each slot


def options_of(scenario: Scenario) -> Options:
    phone, models, clocks = scenario.phone, scenario.setup.models, np.array(scenario.setup.clocks)
    seconds = np.outer(phone.seconds, phone.slowdown(clocks))
    accuracy, megabytes = np.repeat([(each.accuracy, each.megabytes) for each in models], len(clocks), axis=0).T
    joules = (seconds[..., None] * phone.busy_watts(clocks)).reshape(-1, 3)
    return Options(accuracy, seconds.ravel(), joules, megabytes <= scenario.free_mb[:, None])


def _response(scenario: Scenario, values: np.ndarray) -> np.ndarray:
    quick, slow = (share * lagged(values, step) for share, step in scenario.phone.lags)
    return quick + slow


def feasible_slots(scenario: Scenario) -> np.ndarray:
    """Those in which the thriftiest way to hold the target, kept up from the start, fits and is not throttled."""
    options, fps, errors = options_of(scenario), scenario.setup.fps, scenario.time_error[:, None]
    able = options.fits & (fps * options.seconds * errors <= 1)
    thriftiest = np.where(able, options.joules.sum(axis=1), np.inf).argmin(axis=1)
    rises = _response(scenario, fps * options.joules[thriftiest] * errors) @ scenario.phone.resistance.T
    return able.any(axis=1) & ((scenario.idle_temperatures + rises).max(axis=1) < THROTTLE_AT)


def accuracy_bound(scenario: Scenario) -> float:
    """Over all the frames offered, where a dropped one scores nothing."""
    options, setup, slots = options_of(scenario), scenario.setup, len(scenario.ambient)
    headroom, errors = THROTTLE_AT - scenario.idle_temperatures, scenario.time_error[:, None]
    link, sent_watts = np.minimum(scenario.link_fps / setup.fps, 1), setup.fps * offload_joules(scenario.link_badness)
    uses = setup.fps * np.c_[options.joules, options.seconds]  # watts and time, for a slot wholly on one option
    offered = np.where(options.fits, options.accuracy, -1e3)

    def dual(prices: np.ndarray, smoothing: float) -> tuple[float, np.ndarray]:
        heat, time = _HEAT_SCALE * prices[: 3 * slots].reshape(slots, 3), _TIME_SCALE * prices[3 * slots :]
        watt = _response(scenario, heat[::-1])[::-1] @ scenario.phone.resistance  # what a watt now costs later
        values = offered - (np.c_[watt, time] * errors) @ uses.T
        best = np.maximum(values.max(axis=1), 0)
        weights = np.exp(np.maximum((values - best[:, None]) / smoothing, -30))
        total = weights.sum(axis=1) + np.exp(np.maximum(-best / smoothing, -30))
        local = best + smoothing * np.log(total)  # a soft maximum is never below the true one
        edge = ((setup.server_accuracy or 0) - (watt * sent_watts).sum(axis=1) - local) / smoothing
        value = (local + link * smoothing * np.logaddexp(0, edge) + time).sum() + (heat * headroom).sum()

        sent = link * (1 + np.tanh(edge / 2)) / 2
        used = (weights @ uses) * ((1 - sent) / total)[:, None] * errors
        rises = _response(scenario, used[:, :3] + sent[:, None] * sent_watts) @ scenario.phone.resistance.T
        return value, np.r_[_HEAT_SCALE * (headroom - rises).ravel(), _TIME_SCALE * (1 - used[:, 3])]

    prices = np.zeros(4 * slots)
    with threadpool_limits(1):  # so that it repeats exactly
        for smoothing, steps in _SMOOTHING:
            limits = Bounds(0, np.inf)
            prices = minimize(dual, prices, (smoothing,), "L-BFGS-B", True, bounds=limits, options={"maxiter": steps}).x
        return float(dual(prices, 1e-9)[0] / slots)
