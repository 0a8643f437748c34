"""Which models the predictive policy keeps in memory: it loads on need, and unloads only when memory runs short."""

import math
from itertools import combinations_with_replacement

from .terms import Readings, Setup, fastest, smallest

_WORTH_LOADING, _STALL = 0.01, 0.4  # of the span of accuracies: the cost of a load, and of a second's wait for one
_SLACK_TO_LOAD, _SLACK_TO_KEEP = 0.7, 0.88
_SPARE_MB = 16.0
_FIRST_WAIT, _LONGEST_WAIT, _FORGIVEN_AFTER = 1.0, 120.0, 20.0  # s


def frontier(setup: Setup, models: frozenset[int]) -> list[int]:
    """Fastest first, the models that no mix of the others beats: the upper hull of accuracy against time."""
    hull: list[int] = []
    for model in sorted(models, key=lambda model: (setup.models[model].seconds, -model)):
        new = setup.models[model]
        if hull and new.accuracy <= setup.models[hull[-1]].accuracy:
            continue
        while len(hull) > 1:
            first, middle = setup.models[hull[-2]], setup.models[hull[-1]]
            by_middle = (middle.accuracy - first.accuracy) * (new.seconds - first.seconds)
            if by_middle > (new.accuracy - first.accuracy) * (middle.seconds - first.seconds):
                break
            hull.pop()
        hull.append(model)
    return hull


def accuracy_span(setup: Setup) -> float:
    return max(setup.models[-1].accuracy, setup.server_accuracy or 0) - setup.models[0].accuracy or 1.0


class Residency:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._span, everyone = setup, accuracy_span(setup), range(len(setup.models))
        self._pairs, self._least = list(combinations_with_replacement(everyone, 2)), smallest(setup, everyone)
        self._wait, self._loaded_at, self._unloaded_at, self._now = _FIRST_WAIT, -1e9, -1e9, 0.0

    def choose(self, readings: Readings, seconds: float, worst: float) -> frozenset[int]:
        """The two models whose mix does best in `seconds` of profile time a frame, and those that fit beside them.

        One of them must have time to spare even at the `worst`, since a lighter model would take a while to load.
        """
        setup, room, held = self._setup, readings.room_mb(self._setup), readings.loaded | readings.loading
        self._now += readings.seconds
        may_load = not readings.loading and self._now - self._unloaded_at >= self._wait
        sizes = [profile.megabytes for profile in setup.models]
        # A load leaves some memory to spare, so that a small change does not undo it.
        needs = [size if model in held else size + _SPARE_MB for model, size in enumerate(sizes)]
        bridge = min((sizes[model] for model in readings.loaded), default=0.0)

        def merit(pair: tuple[int, ...]) -> float:
            models = set(pair)
            new, need = models - held, sum(needs[model] for model in models)
            if need > room or (new and not may_load):
                return -math.inf
            stalls = new == models and need + bridge > room  # nothing can run meanwhile
            stall = _STALL * setup.models[smallest(setup, models)].load_seconds if stalls else 0
            company = need + sizes[self._least] <= room
            quickest = setup.models[fastest(setup, models | {self._least} if company else models)].seconds
            risk = quickest > worst * (_SLACK_TO_LOAD if new else _SLACK_TO_KEEP)
            return self._accuracy(pair, seconds) - (len(new) * _WORTH_LOADING + stall + risk) * self._span

        wanted = set(max([(self._least, self._least), *self._pairs], key=merit))
        room -= sum(needs[model] for model in wanted)
        # The smallest is the one to have when memory runs out or the server fails.
        for model in sorted((held | {self._least} if may_load else held) - wanted, key=sizes.__getitem__):
            if needs[model] <= room:
                wanted.add(model)
                room -= needs[model]

        if held - wanted:  # each load that is soon undone doubles the wait before the next
            undone = self._unloaded_at < self._loaded_at > self._now - _FORGIVEN_AFTER
            settled = self._now - self._unloaded_at > self._wait + _FORGIVEN_AFTER
            self._wait = min(2 * self._wait, _LONGEST_WAIT) if undone else _FIRST_WAIT if settled else self._wait
            self._unloaded_at = self._now
        if wanted - held:
            self._loaded_at = self._now
        return frozenset(wanted)

    def _accuracy(self, pair: tuple[int, ...], seconds: float) -> float:
        light, heavy = self._setup.models[pair[0]], self._setup.models[pair[1]]
        if seconds >= heavy.seconds:
            return heavy.accuracy
        if seconds >= light.seconds:
            share = (seconds - light.seconds) / (heavy.seconds - light.seconds)
            return light.accuracy + share * (heavy.accuracy - light.accuracy)
        return self._setup.models[0].accuracy - self._span * (1 - seconds / light.seconds)  # it misses the target
