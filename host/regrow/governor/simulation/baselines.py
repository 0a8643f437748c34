"""What a program gets without H&M: one model, all the offloading that the link takes, and the kernel's governors."""

from collections.abc import Callable

from ..terms import Decision, Policy, Readings, Setup

_TRIP_BELOW_LIMIT = 6.0  # C
_SWITCH_ON_BELOW_TRIP = 10.0


def _fixed_program(setup: Setup, clock: float) -> Decision:
    """Its model is the best that holds the target on a cool phone with no link."""
    model = max((at for at, each in enumerate(setup.models) if each.seconds * setup.fps <= 0.95), default=0)
    offload = 0.0 if setup.server_accuracy is None else setup.fps
    return Decision(frozenset({model}), clock, offload, {model: setup.fps - offload}, model)


def no_governor(setup: Setup) -> Policy:
    return lambda readings: _fixed_program(setup, 1.0)


def step_wise(setup: Setup) -> Policy:
    """As Linux's: a step down while over the trip and not cooling, a step up while under it and not warming."""
    level, before = len(setup.clocks) - 1, 0.0

    def decide(readings: Readings) -> Decision:
        nonlocal level, before
        hottest = max(readings.temperatures.values())
        over, warming = hottest >= setup.limit - _TRIP_BELOW_LIMIT, hottest >= before
        if over == warming:
            level = min(max(level + (-1 if over else 1), 0), len(setup.clocks) - 1)
        before = hottest
        return _fixed_program(setup, setup.clocks[level])

    return decide


def power_allocator(setup: Setup) -> Policy:
    """After Linux's: a PID loop sets a power budget around a guess at what is sustainable, and the clock meets it."""
    sustainable, integral, before = 0.4, 0.0, None  # power is a share of that at full clock
    proportional = sustainable / _SWITCH_ON_BELOW_TRIP

    def decide(readings: Readings) -> Decision:
        nonlocal integral, before
        error = setup.limit - _TRIP_BELOW_LIMIT - max(readings.temperatures.values())
        if error > _SWITCH_ON_BELOW_TRIP:
            integral, before = 0.0, None
            return _fixed_program(setup, 1.0)
        integral = min(max(integral + 0.1 * proportional * error, -sustainable), 1 - sustainable)
        change, before = 0.0 if before is None else error - before, error
        budget = sustainable + proportional * ((2 if error > 0 else 1) * error + 0.25 * change) + integral
        return _fixed_program(setup, max((c for c in setup.clocks if c**2 <= budget), default=setup.clocks[0]))

    return decide


BASELINES: dict[str, Callable[[Setup], Policy]] = {"none": no_governor, "step-wise": step_wise, "pid": power_allocator}
