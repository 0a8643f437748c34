"""The predictive policy: the clock, offload rate and mix of models that do best within the forecast heat."""

from collections import deque

import numpy as np

from .residency import Residency, accuracy_span, frontier
from .terms import Decision, Readings, Setup
from .thermal_model import ThermalModel, sources

_HORIZON = 6.0  # s; about two quick time constants
_MARGIN, _MARGIN_ERRORS = 1.5, 1.5  # C under the limit, and as many errors of the thermal model again
_TIME_RESERVE, _LOAD_RESERVE = 0.065, 0.05  # of a slot
_LINK_SHARES = np.array([0.0, 0.25, 0.5, 0.75, 1.0])
_LINK_RESERVE = 0.05
_STAY, _REVERSE = 0.004, 0.02  # of the span of accuracies: what a change of clock must gain, and a change back
_SETTLE_SECONDS = 20.0
_SPEED_UP = 0.6  # a higher clock is trusted to this power only, since memory gets no faster
_LEAST_RATE = 0.03  # of the target, however hot it is


class PredictivePolicy:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._span, self._residency = setup, accuracy_span(setup), Residency(setup)
        self._clocks = np.array(setup.clocks if setup.sets_clocks else (1.0,))
        self._thermal: dict[str, ThermalModel] = {}
        self._slowdowns: deque[tuple[float, float]] = deque(maxlen=7)  # each with its clock
        self._overheads: deque[float] = deque(maxlen=7)
        self._level, self._direction, self._since_change = len(self._clocks) - 1, 0, 0.0
        self._allowance: float | None = None  # the profile time that a local frame has lately had

    def __call__(self, readings: Readings) -> Decision:
        setup = self._setup
        link = 0.0 if setup.server_accuracy is None else min(setup.fps, readings.link_fps * (1 - _LINK_RESERVE))
        # The choices are a grid: a row for each clock, and a column for each offload rate.
        offload = link * _LINK_SHARES
        local = np.maximum(setup.fps - offload, 1e-9)
        slowdown = self._slowdown(readings)[:, None]
        cool, overheat = self._busy_within_limit(readings, offload)
        self._overheads.append(readings.overhead)
        time = max(1 - _TIME_RESERVE - _high(list(self._overheads)), 0.05)

        seconds = np.minimum(cool, time) / slowdown / local
        reach = min(float(seconds.max()), 2 * max(model.seconds for model in setup.models))
        self._allowance = reach if self._allowance is None else self._allowance + 0.3 * (reach - self._allowance)
        worst = min(reach, self._allowance, time / slowdown[-1, 0] / setup.fps)  # as when the server fails
        wanted = self._residency.choose(readings, self._allowance, worst)
        if readings.last and wanted - readings.loaded:
            time *= 1 - _LOAD_RESERVE
        ladder = frontier(setup, readings.usable(setup, wanted))
        times, accuracies = np.array([(setup.models[m].seconds, setup.models[m].accuracy) for m in ladder]).T

        # There is always time to run every offloaded frame on the fastest model, should the server fail.
        seconds = np.minimum(seconds, (time / slowdown - offload * times[0]) / local)
        seconds = np.maximum(seconds, np.minimum(np.minimum(cool, time) / slowdown / local, times[0]))
        rates = local * np.minimum(seconds / times[0], 1)
        merit = (rates * np.interp(seconds, times, accuracies) + offload * (setup.server_accuracy or 0)) / setup.fps
        merit -= (local - rates) / setup.fps * (10 * self._span - accuracies[0]) + 100 * self._span * overheat
        unsafe = np.maximum(setup.fps * times[0] * slowdown / time - 1, 0)
        merit -= self._span * (unsafe + 0.002 * self._clocks[:, None] + 0.001 * _LINK_SHARES)  # ties go to thrift
        level = self._settle(merit.max(axis=1), readings.seconds)
        column = int(merit[level].argmax())

        rate = max(float(rates[level, column]), _LEAST_RATE * setup.fps - offload[column])
        if cool[level, column] >= time:  # short of time and not of heat, so there is no cause to hold back
            rate = float(local[column])
        position = float(np.interp(seconds[level, column], times, np.arange(len(ladder))))
        light, share = int(position), position % 1
        mix = {ladder[light]: rate * (1 - share)} | ({ladder[light + 1]: rate * share} if share else {})
        return Decision(wanted, float(self._clocks[level]), float(offload[column]), mix, fallback=ladder[0])

    def _slowdown(self, readings: Readings) -> np.ndarray:
        """At each clock, a cautious guess at how many times their profiles the models will take."""
        measured = readings.slowdown(self._setup)
        if measured:
            self._slowdowns.append((measured, readings.clock))
        measures, clocks = np.array(self._slowdowns or [(1.0, 1.0)]).T
        ratios = clocks[:, None] / self._clocks
        guesses = np.sort(measures[:, None] * np.maximum(ratios, ratios**_SPEED_UP), axis=0)
        return guesses[-min(2, len(guesses))]

    def _busy_within_limit(self, readings: Readings, offload: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each choice, the share of the time that the models may run; and if offloading alone is too hot."""
        held = sources(readings.busy + readings.overhead, readings.clock, readings.offloaded / self._setup.fps)
        per_busy, shares = sources(1.0, self._clocks, 0.0), offload / self._setup.fps
        busy = np.full((len(self._clocks), len(offload)), np.inf)
        for sensor, degrees in readings.temperatures.items():
            if sensor in self._thermal:
                self._thermal[sensor].learn(held, readings.seconds, degrees)
            else:
                self._thermal[sensor] = ThermalModel(degrees)
            model = self._thermal[sensor]
            ahead, rise = model.forecast(max(_HORIZON, 2 * readings.seconds), held)
            spare = self._setup.limit - _MARGIN - _MARGIN_ERRORS * model.error - ahead + rise @ held
            busy = np.minimum(busy, (spare - rise[2] * shares) / (per_busy @ rise)[:, None] - readings.overhead)
        return np.maximum(busy, 0), (busy < 0) & (offload > 0)

    def _settle(self, merits: np.ndarray, seconds: float) -> int:
        """The clock changes only for a clear gain, and changes back soon only for a large one."""
        self._since_change += seconds
        moves = np.sign(np.arange(len(merits)) - self._level)
        back = (moves == -self._direction) & (moves != 0) & (self._since_change < _SETTLE_SECONDS)
        level = int((merits - self._span * (_STAY * abs(moves) + _REVERSE * back)).argmax())
        if level != self._level:
            self._level, self._direction, self._since_change = level, int(moves[level]), 0.0
        return level


def _high(values: list[float]) -> float:
    """The second highest, so that one bad slot is passed over."""
    return sorted(values)[-min(2, len(values))]
