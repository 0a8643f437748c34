"""Gives each frame to a model or the server as a decision says, and exactly one result for it, in order."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from . import wire
from .link import Link
from .shelf import Shelf
from .terms import Decision, Setup

_SERVER = -1


@dataclass(frozen=True)
class Result:
    index: int  # of the frame, from 0
    value: Any
    model: str  # its name, or "server"
    offloaded: bool = False


@dataclass(frozen=True)
class _Sent:
    index: int
    answer: Future[Any]
    frame: bytes  # as sent; the caller may have reused its own buffer by now
    due: float


@dataclass
class Work:
    """Since the start of the slot."""

    frames: Counter[int] = field(default_factory=Counter)
    offloaded: int = 0
    failed: int = 0
    seconds: float = 0.0  # in local inference
    cpu_seconds: float = 0.0


class Dispatcher:
    def __init__(self, setup: Setup, shelf: Shelf, link: Link | None, deadline: float, decision: Decision) -> None:
        self._setup, self._shelf, self._link, self._deadline = setup, shelf, link, deadline
        self._waiting: deque[Result | _Sent] = deque()
        self._credit: dict[int, float] = {}
        self.decision, self.work, self.count = decision, Work(), 0

    def submit(self, frame: Any) -> None:
        # Each frame goes to whoever is owed the most, which spreads the heavy model's frames evenly.
        rates = {model: rate for model, rate in {_SERVER: self.decision.offload, **self.decision.mix}.items() if rate}
        total = sum(rates.values())
        self._credit = {model: self._credit.get(model, 0) + rate / total for model, rate in rates.items()}
        model = max(self._credit, key=self._credit.__getitem__, default=self.decision.fallback)
        self._credit[model] = self._credit.get(model, 0) - 1
        if model != _SERVER and self._behind():
            model = self.decision.fallback
        sent = self._link.send(frame) if model == _SERVER and self._link else None
        if sent:
            self._waiting.append(_Sent(self.count, *sent, due=time.perf_counter() + self._deadline))
        else:
            self._waiting.append(self._run(self.count, frame, self.decision.fallback if model == _SERVER else model))
        self.count += 1

    def ready(self, until: float = 0.0) -> Iterator[Result]:
        """The results that come by then."""
        while self._waiting:
            first = self._waiting[0]
            if isinstance(first, _Sent):
                try:
                    failure: object = first.answer.exception(max(min(until, first.due) - time.perf_counter(), 0))
                except TimeoutError:
                    if time.perf_counter() < first.due:
                        if until < first.due:
                            return
                        continue
                    failure = f"no answer in {self._deadline:g} s"
                first = self._settle(first, failure)
            self._waiting.popleft()
            yield first

    def _behind(self) -> bool:
        """Whether inference alone has overrun the slot so far, as when another program takes the CPU."""
        heaviest = max(self._setup.models[model].seconds for model in self.decision.mix) / self.decision.clock
        frames = self.work.frames.total() + self.work.offloaded + len(self._waiting)
        return self.work.seconds > (frames + 1) / self.decision.fps + heaviest

    def _settle(self, sent: _Sent, failure: object) -> Result:
        if failure is None:
            self.work.offloaded += 1
            return Result(sent.index, sent.answer.result(), "server", offloaded=True)
        assert self._link
        sent.answer.cancel()  # and if it comes after all, nobody reads it
        self._link.failed(str(failure).rstrip("."))
        self.work.failed += 1
        return self._run(sent.index, wire.decode(sent.frame), self.decision.fallback)

    def _run(self, index: int, frame: Any, wanted: int) -> Result:
        model, infer = self._shelf.get(wanted)
        start, cpu = time.perf_counter(), time.thread_time()
        value = infer(frame)
        self.work.seconds += time.perf_counter() - start
        self.work.cpu_seconds += time.thread_time() - cpu
        self.work.frames[model] += 1
        return Result(index, value, self._setup.models[model].name)
