"""The governor that goes around an inference loop."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from regrow_codegen.errors import RegrowError, require_choice

from ..inference.progress import Note
from . import wire
from .dispatch import Dispatcher, Result, Work
from .link import Link
from .machine import Machine
from .models import Model
from .policies import DEFAULT_POLICY, POLICIES
from .shelf import Shelf, measure
from .status import Log, Status
from .terms import CLOCK_STEPS, Decision, Profile, Readings, Setup

MAX_MODELS = 16
_LOGGER = logging.getLogger("regrow")


class Governor:
    """Runs each frame on the most accurate model that heat, memory and the target `fps` allow. Use it in a `with`.

    sample: a typical frame, on which the models are measured.
    server, token: where frames may be offloaded. Without `server`, none leaves the machine.
    server_accuracy: that of the server's model; by default, that of the best one here.
    deadline: the seconds after which an offloaded frame is run here instead.
    set_clocks: it may lower the CPU's and GPU's clocks, which takes root and affects every program.
    limit: the temperature to stay under, in C; by default the kernel's lowest throttling trip, or 80.
    reserve_mb: the memory to leave free.
    log, on_slot: a CSV file for each slot's Status, and a function to call with it.
    root: where sys/ and proc/ are.
    note: takes its remarks; by default they are warnings of the `regrow` logger.
    """

    def __init__(
        self,
        models: Sequence[Model],
        fps: float,
        sample: Any,
        *,
        policy: str = DEFAULT_POLICY,
        server: str | None = None,
        token: str | None = None,
        server_accuracy: float | None = None,
        deadline: float = 0.5,
        set_clocks: bool = False,
        limit: float | None = None,
        reserve_mb: float = Setup.reserve_mb,
        slot_seconds: float = 1.0,
        log: str | os.PathLike[str] | None = None,
        on_slot: Callable[[Status], None] | None = None,
        root: str | os.PathLike[str] = "/",
        note: Note = _LOGGER.warning,
    ) -> None:
        require_choice("policy", policy, POLICIES)
        if not 0 < len({model.name for model in models}) == len(models) <= MAX_MODELS:
            raise RegrowError(f"Give 1 to {MAX_MODELS} models, each with a name of its own.")
        _require_within("fps", fps, 0.01, 100_000)
        _require_within("deadline", deadline, 0.001, 600)
        _require_within("slot_seconds", slot_seconds, 0.01, 60)
        _require_within("reserve_mb", reserve_mb, 0, 2**30)
        _require_within("limit", 80 if limit is None else limit, 30, 150)
        self._slot_seconds, self._on_slot, self._note = slot_seconds, on_slot, note
        self._log = None if log is None else Log(Path(log))
        self._machine = Machine(Path(root).resolve(), note)

        with ExitStack() as stack:
            self._link = None
            if server is not None:
                wire.encode(sample)  # refuses a kind of frame that could not be sent
                self._link = Link(server, token, deadline, note)
                stack.callback(self._link.close)
            models, profiles = self._measure(models, sample)
            stack.callback(self._machine.clocks.restore)
            clocks = self._machine.clocks.take() if set_clocks else ()
            best = profiles[-1].accuracy if server_accuracy is None else server_accuracy
            limit = self._machine.thermometers.limit() if limit is None else limit
            offloads = best if self._link else None
            self.setup = Setup(profiles, fps, limit, reserve_mb, clocks or CLOCK_STEPS, bool(clocks), offloads)
            self._policy, self._shelf = POLICIES[policy](self.setup), Shelf(models, profiles, sample, note)
            stack.callback(self._shelf.close)
            self._expected_mb = math.inf
            first = self._decide(
                Readings(self._machine.temperatures(), self._machine.available_mb(), link_fps=self._link_fps())
            )
            for model in first.loaded:
                self._shelf.get(model)
            self._dispatcher = Dispatcher(self.setup, self._shelf, self._link, deadline, first)
            self._cleanup: ExitStack | None = stack.pop_all()
        self._start = self._slot_start = self._slot_cpu = self._due = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Restores the clocks and unloads the models."""
        cleanup, self._cleanup = self._cleanup, None
        if cleanup:
            cleanup.close()

    def run(self, frames: Iterable[Any]) -> Iterator[Result]:
        """One result for each frame, in order. It takes frames no faster than the target rate, and drops none."""
        source = iter(frames)
        while True:
            yield from self._dispatcher.ready(until=self._due)
            try:
                frame = next(source)
            except StopIteration:
                break
            except Exception:
                yield from self.finish()
                raise
            yield from self.submit(frame)
        yield from self.finish()

    def submit(self, frame: Any) -> list[Result]:
        """For a loop of your own: the results that are ready, which with a server may lag. End with `finish`."""
        if not self._cleanup:
            raise RegrowError("The governor is closed. Use it inside its `with` block.")
        if not self._dispatcher.count:
            self._start = self._slot_start = self._due = time.perf_counter()
            self._slot_cpu = time.thread_time()
        time.sleep(max(self._due - time.perf_counter(), 0))
        now = time.perf_counter()
        if now - self._slot_start >= self._slot_seconds:
            self._next_slot(now)
        # Light frames make up the time that heavy ones took, but a long stall is not made up.
        self._due = max(self._due, now - self._slot_seconds / 4) + 1 / self._dispatcher.decision.fps
        self._dispatcher.submit(frame)
        return list(self._dispatcher.ready())

    def finish(self) -> list[Result]:
        """The results that are still to come."""
        return list(self._dispatcher.ready(until=math.inf))

    def _measure(self, models: Sequence[Model], sample: Any) -> tuple[list[Model], tuple[Profile, ...]]:
        fitting = []
        for model in sorted(models, key=lambda model: model.accuracy):
            if model.least_mb < self._machine.available_mb():
                fitting.append(model)
            else:
                self._note(f"{model.name} is left out: it needs {model.least_mb:,.0f} MB, which is not free.")
        if not fitting:
            raise RegrowError("No model fits in the available memory. Free some, or add a smaller model.")
        return fitting, tuple(measure(model, sample) for model in fitting)

    def _link_fps(self) -> float:
        return self._link.capacity() if self._link else 0.0

    def _decide(self, readings: Readings) -> Decision:
        decision = self._policy(readings)
        self._machine.clocks.set(decision.clock)
        self._shelf.hold(decision.loaded)
        new = decision.loaded - readings.loaded - readings.loading
        if new:  # the machine shows a load only as it goes on
            gone = (readings.loaded | readings.loading) - decision.loaded
            taken, freed = (sum(self.setup.models[model].megabytes for model in each) for each in (new, gone))
            self._expected_mb = readings.available_mb - taken + freed
        return decision

    def _next_slot(self, now: float) -> None:
        dispatcher, seconds, cpu = self._dispatcher, now - self._slot_start, time.thread_time()
        work, (loaded, loading) = dispatcher.work, self._shelf.state()
        readings = Readings(
            self._machine.temperatures(),
            min(self._machine.available_mb(), self._expected_mb if loading else math.inf),
            loaded,
            loading,
            link_fps=self._link_fps(),
            last=dispatcher.decision,
            seconds=seconds,
            clock=dispatcher.decision.clock if self.setup.sets_clocks else 1.0,
            frames={model: count / seconds for model, count in work.frames.items()},
            offloaded=work.offloaded / seconds,
            busy=work.seconds / seconds,
            # In CPU time, since waiting for a camera is not a cost.
            overhead=min(max(cpu - self._slot_cpu - work.cpu_seconds, 0) / seconds, 1),
        )
        dispatcher.decision, dispatcher.work = self._decide(readings), Work()
        self._slot_start, self._slot_cpu = now, cpu
        status = Status(self.setup, now - self._start, readings, work.failed)
        if self._log:
            try:
                self._log.add(status)
            except OSError as error:
                self._note(f"The log cannot be written any more ({error.strerror}). Going on without it.")
                self._log = None
        if self._on_slot:
            self._on_slot(status)


def _require_within(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise RegrowError(f"{name} is {value}; choose a value from {low:g} to {high:,}.")
