"""Measures models, and really loads and unloads them."""

import ctypes
import gc
import platform
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from statistics import median
from typing import Any

import psutil

from regrow_codegen.errors import RegrowError

from ..inference.progress import Note
from .models import Infer, Model
from .terms import Profile

_MOST_RUNS, _ENOUGH_SECONDS = 7, 0.4
_RETRY_SECONDS = 30


def measure(model: Model, sample: Any) -> Profile:
    """Its memory is what unloading gives back, which leaves out the libraries that its first load brings in."""
    start = time.perf_counter()
    infer = _warmed(model, sample)
    load_seconds, times = time.perf_counter() - start, list[float]()
    while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        infer(sample)
        times.append(time.perf_counter() - start)
    held = _resident_mb()
    del infer
    megabytes = max(held - _resident_mb(), model.least_mb)
    return Profile(model.name, float(model.accuracy), max(median(times), 1e-6), megabytes, load_seconds)


def _warmed(model: Model, sample: Any) -> Infer:
    infer = model.load()
    if not callable(infer):
        raise RegrowError(f"The loader of {model.name} must return a function from a frame to its result.")
    infer(sample)  # runtimes take much of their time and memory at the first frame
    return infer


def _resident_mb() -> float:
    _give_back()
    return psutil.Process().memory_info().rss / 2**20


def _give_back() -> None:
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps freed memory for itself
        ctypes.CDLL(None).malloc_trim(0)


class Shelf:
    """Loads in the background, one model at a time, so that the frames go on."""

    def __init__(self, models: Sequence[Model], profiles: Sequence[Profile], sample: Any, note: Note) -> None:
        self._models, self._profiles, self._sample, self._note = models, profiles, sample, note
        self._loader = ThreadPoolExecutor(1, "regrow-load")
        self._held: dict[int, Future[Infer]] = {}
        self._retry_at: dict[int, float] = {}
        self.loads = 0

    def state(self) -> tuple[frozenset[int], frozenset[int]]:
        """Those loaded, and those loading. One that failed to load is left out for a while."""
        done = {model: future.exception() for model, future in self._held.items() if future.done()}
        for model, error in done.items():
            if error:
                self._note(f"Cannot load {self._models[model].name} again ({error}); going on without it.")
                self._retry_at[model] = time.perf_counter() + _RETRY_SECONDS
                del self._held[model]
        return frozenset(self._held.keys() & done), frozenset(self._held.keys() - done)

    def hold(self, wanted: frozenset[int]) -> None:
        resting = {model for model in wanted if self._retry_at.get(model, 0) > time.perf_counter()}
        if self._held and resting == wanted:
            return
        unwanted = self._held.keys() - wanted
        for model in unwanted:
            self._held.pop(model).cancel()
        if unwanted:
            self._loader.submit(_give_back)
        new = (wanted - resting or wanted) - self._held.keys()
        for model in sorted(new, key=lambda model: self._profiles[model].megabytes):
            self._held[model] = self._loader.submit(_warmed, self._models[model], self._sample)
            self.loads += 1

    def get(self, model: int) -> tuple[int, Infer]:
        """Waits for it. If it cannot be loaded, another stands in."""
        for each in (model, *self._held):
            if each in self._held and not self._held[each].exception():
                return each, self._held[each].result()
        for each in sorted(range(len(self._models)), key=lambda each: self._profiles[each].megabytes):
            self._held[each] = future = self._loader.submit(_warmed, self._models[each], self._sample)
            if not future.exception():
                return each, future.result()
        raise RegrowError(f"No model can be loaded any more: {future.exception()}") from future.exception()

    def close(self) -> None:
        self._loader.shutdown(cancel_futures=True)
        self._held.clear()
        _give_back()
