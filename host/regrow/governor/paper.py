"""Kim, Choi and Kwak's H&M policy, as a pure function from readings to a decision."""

from .terms import Decision, Readings, Setup, fastest, smallest

REFERENCE_BELOW_LIMIT = 10.0  # C; the paper gives none, and in simulation it throttles now and then at 8
_TIME_RESERVE = 0.08


def paper_policy(setup: Setup, readings: Readings) -> Decision:
    least = smallest(setup, range(len(setup.models)))
    loaded, room = {least}, readings.room_mb(setup) - setup.models[least].megabytes
    for model, profile in enumerate(setup.models):
        if model not in loaded and profile.megabytes <= room:
            loaded.add(model)
            room -= profile.megabytes

    most = 0.0 if setup.server_accuracy is None else setup.fps
    clock, offload = setup.clocks[-1], most
    if readings.last:
        hot = any(degrees > setup.limit - REFERENCE_BELOW_LIMIT for degrees in readings.temperatures.values())
        step = -1 if hot else 1
        clock = setup.clocks[min(max(setup.clocks.index(readings.last.clock) + step, 0), len(setup.clocks) - 1)]
        offload = min(max(readings.last.offload + step * most / len(setup.clocks), 0), most)

    # Where the clocks cannot be set, choosing the model as if they had been still sheds the heat.
    slowdown = (readings.slowdown(setup) or 1 / readings.clock) * readings.clock / clock
    local = setup.fps - min(offload, readings.link_fps)
    usable, time = readings.usable(setup, frozenset(loaded)), 1 - readings.overhead - _TIME_RESERVE
    holding = [model for model in usable if local * setup.models[model].seconds * slowdown <= time]
    chosen = max(holding, default=fastest(setup, usable))
    return Decision(frozenset(loaded), clock, offload, {chosen: setup.fps - offload}, fallback=chosen)
