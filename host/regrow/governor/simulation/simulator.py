"""Runs a policy through a scenario, a slot at a time, and scores it."""

from dataclasses import dataclass

import numpy as np

from ..terms import Decision, Policy, Readings
from .phone import RECOVER_AT, THROTTLE_AT, WATTS, offload_joules
from .scenario import Scenario

_LOAD_TIME, _LOAD_WATTS = 0.03, 0.15 * WATTS[0]  # what a load in the background takes from the slot
_SOON = 10  # s


@dataclass(frozen=True)
class Slot:
    decision: Decision
    temperatures: np.ndarray  # the true ones, at its end
    clock: float  # after throttling
    throttled: bool
    swapped: bool
    loads: int
    fps: float
    frames: dict[int, float]  # run on each local model
    offloaded: float
    points: float  # the sum of its frames' accuracies


class Heat:
    """The rise of each sensor over its idle temperature."""

    def __init__(self, scenario: Scenario) -> None:
        self._resistance, self._rises = scenario.phone.resistance, np.zeros((2, 3))
        self._shares, self._steps = np.array(scenario.phone.lags).T[..., None]

    def after_second(self, watts: np.ndarray) -> np.ndarray:
        self._rises += (self._shares * (self._resistance @ watts) - self._rises) * self._steps
        return self._rises[0] + self._rises[1]


def simulate(scenario: Scenario, policy: Policy) -> list[Slot]:
    """A camera offers the target rate. Frames for which a slot has no time are dropped."""
    phone, setup, heat, idle = scenario.phone, scenario.setup, Heat(scenario), scenario.idle_temperatures
    joules, slots, throttled = offload_joules(scenario.link_badness), [], False
    ready_at: dict[int, float] = {}

    def sensed(temperatures: np.ndarray) -> dict[str, float]:
        return dict(zip(("cpu", "gpu", "modem"), temperatures.tolist(), strict=True))

    readings = Readings(sensed(idle[0]), scenario.free_mb[0], link_fps=scenario.link_fps[0])
    for now, free in enumerate(scenario.free_mb.tolist()):
        decision = policy(readings)
        new = decision.loaded - ready_at.keys()
        ready_at = {model: at for model, at in ready_at.items() if model in decision.loaded}
        for megabytes, model in sorted((setup.models[model].megabytes, model) for model in new):
            ready_at[model] = now and max([now, *ready_at.values()]) + megabytes / phone.load_mb_per_second
        loading = any(at > now for at in ready_at.values())
        held = sum(setup.models[model].megabytes for model in ready_at)

        offloaded = min(decision.offload, scenario.link_fps[now])
        frames = dict(decision.mix)
        frames[decision.fallback] = frames.get(decision.fallback, 0) + decision.offload - offloaded
        waiting = min(max(_LOAD_TIME * loading, *(ready_at[model] - now for model in frames)), 1)
        clock = min(decision.clock, phone.throttled_clock) if throttled else decision.clock
        work = sum(phone.seconds[model] * rate for model, rate in frames.items()) * phone.slowdown(clock)
        work *= scenario.time_error[now]
        needed = work * (1 + phone.swap_cost * max(held - free, 0) / held)
        done = min(1.0, (1 - waiting) / needed) if needed else 1.0
        frames = {model: rate * done for model, rate in frames.items()}

        watts = work * done * phone.busy_watts(clock) + offloaded * joules[now] + loading * _LOAD_WATTS
        temperatures = idle[now] + heat.after_second(watts)
        hottest, was_throttled = temperatures.max(), throttled
        throttled = bool(hottest >= (RECOVER_AT if throttled else THROTTLE_AT))
        points = sum(setup.models[model].accuracy * rate for model, rate in frames.items())
        slots.append(
            Slot(
                decision,
                temperatures,
                clock=clock,
                throttled=throttled or was_throttled,
                swapped=held > free,
                loads=len(new) if now else 0,
                fps=offloaded + sum(frames.values()),
                frames=frames,
                offloaded=offloaded,
                points=points + offloaded * (setup.server_accuracy or 0),
            )
        )
        ready = frozenset(model for model, at in ready_at.items() if at <= now + 1)
        readings = Readings(
            sensed(temperatures + scenario.sensor_error[now]),
            available_mb=max(free - held, 0),
            loaded=ready,
            loading=decision.loaded - ready,
            link_fps=scenario.link_fps[now] * scenario.link_error[now],
            last=decision,
            clock=decision.clock,
            frames=frames,
            offloaded=offloaded,
            busy=needed * done,
        )
    return slots


def tally(scenario: Scenario, slots: list[Slot], feasible: np.ndarray) -> dict[str, float]:
    """Counts that add up over scenarios."""
    fps, swapped = np.array([slot.fps for slot in slots]), np.array([slot.swapped for slot in slots])
    moves = np.sign(np.diff([slot.decision.clock for slot in slots]))
    changes = np.flatnonzero(moves)
    return {
        "feasible": int(feasible.sum()),
        "at_target": int((feasible & (fps >= scenario.setup.fps - 1e-6)).sum()),
        "offered": scenario.setup.fps * len(slots),
        "frames": float(fps.sum()),
        "points": float(sum(slot.points for slot in slots)),
        "throttled_seconds": sum(slot.throttled for slot in slots),
        "swap_seconds": int(swapped.sum()),
        "late_swap_seconds": int((swapped & ~scenario.burst_arrives).sum()),
        "model_loads": sum(slot.loads for slot in slots),
        "clock_reversals": int(((np.diff(moves[changes]) != 0) & (np.diff(changes) <= _SOON)).sum()),
    }
