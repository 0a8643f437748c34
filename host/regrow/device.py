"""A board, real or emulated, reached through pyserial."""

import contextlib
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from regrow_codegen.description import Description
from regrow_codegen.errors import RegrowError

from .line import Line
from .model import Model
from .ports import BAUD, find_port
from .protocol import Command, Reply, Status
from .rows import as_rows
from .serial_channel import MOST_RESTARTS, Replaced, Restarted, SerialChannel, TooLong
from .session import Session

SAVE_STEPS = 16  # per request
T = TypeVar("T")


def connect(port: str, model: Model | None = None, baud: int = BAUD) -> "Device":
    """Opens a serial port, a pyserial URL such as socket://host:port, or with "auto" the one board on USB.

    The board describes its own model. Give `model` to have that checked, and to pull from a blend.
    """
    line = Line(find_port() if port == "auto" else str(port), baud)
    try:
        return Device(line, model)
    except BaseException:
        line.close()
        raise


@dataclass(frozen=True)
class Tally:
    commit: int  # changes with each save
    samples: tuple[int, ...]  # per class, or one count where there are no classes
    progress: float | None  # of a training under way, from 0 to 1, where the learner tells


class Device(Session):
    """Each change is saved to the board's storage before the call returns, and is made once even if it restarts."""

    training_budget = 20_000
    channel: SerialChannel

    def __init__(self, line: Line, model: Model | None) -> None:
        self.on_restart = lambda: None
        self.on_progress: Callable[[str], None] = lambda text: None
        self._forgets = False  # whether it was changed, and has no storage
        channel = SerialChannel(line)
        channel.on_restart = self._restarted
        if model is not None:
            description = Description.of(model.graph)
            if description.signature != channel.greeting.signature:
                raise RegrowError(
                    f"The board on {line.port} runs another model than this one. Flash it with this one first."
                )
        else:
            try:
                description = Description.unpack(channel.read_all(Command.DESCRIBE))
            except (zlib.error, LookupError, TypeError, ValueError) as error:
                raise RegrowError(
                    f"The board's description of its model is unreadable ({error}). Flash it again."
                ) from error
        super().__init__(channel, description, model)
        if description.shape and self.state().busy:
            self._changed()  # finishes what an interrupted command left

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.line.close()

    def tally(self) -> Tally:
        _ = self.shape
        reply = self.channel.ask(Command.TALLY)
        done, whole, *samples = struct.unpack(f"<{len(reply.data) // 2}H", reply.data)
        return Tally(reply.value, tuple(samples), done / whole if whole else None)

    def ask_rows(
        self, command: Command, rows: np.ndarray, argument: int = 0, most: int = 1, heads: np.ndarray | None = None
    ) -> Iterator[Reply]:
        """Sends up to `most` rows a request, each after its head, or in parts one that the line cannot carry whole."""
        channel, at = self.channel, 0
        heads = np.empty((len(rows), 0), np.uint8) if heads is None else heads
        rows = rows.reshape(len(rows), self.interface.input.size).view(np.uint8)

        def in_parts() -> Reply:
            channel.ask(Command.WRITE_ROW, 0, rows[at].tobytes())
            return channel.ask(command, argument, heads[at].tobytes())

        while at < len(rows):
            count = min(most, channel.size // (heads.shape[1] + rows.shape[1]))
            with contextlib.suppress(TooLong):
                batch = np.hstack([heads[at : at + count], rows[at : at + count]]).tobytes()
                yield channel.ask(command, argument, batch) if count else self._whole(in_parts)
                at += count or 1
                self.on_progress(f"{min(at, len(rows)):,} of {len(rows):,} rows")

    def _answer(self, X: Any, output_bytes: int, left_out: int = 0) -> np.ndarray:
        command, most = Command.RUN if output_bytes else Command.PREDICT, self.channel.payload // (output_bytes or 4)
        replies = self.ask_rows(command, as_rows(self.interface, X), left_out, max(most, 1))
        return np.frombuffer(b"".join(reply.data for reply in replies), np.uint8).copy()

    def _feed(self, samples: np.ndarray, restart: bool, answer_bytes: int) -> np.ndarray:
        channel, busy, answers, at = self.channel, (Status.BUSY,), [], 0
        if restart:
            channel.ask(Command.FEED, 1, allowed=busy)
        try:
            with channel.unbroken():
                while at < len(samples):
                    count = min(self.interface.hop or 1, channel.size // samples[0].nbytes)
                    with contextlib.suppress(TooLong):
                        if not count:
                            channel.ask(Command.WRITE_ROW, 0, samples[at].tobytes())
                        reply = channel.ask(Command.FEED, 0, samples[at : at + count].tobytes(), busy)
                        answers.append(reply.data)
                        at += reply.value
                        self.on_progress(f"{at:,} of {len(samples):,} samples")
        except Restarted as error:
            raise Restarted(f"{error} It has lost the samples that were pushed, so feed them again.") from None
        return np.frombuffer(b"".join(answers), np.uint8).copy()

    def _whole(self, work: Callable[[], T]) -> T:
        """Starts the work again if the board restarts during it."""
        for _ in range(MOST_RESTARTS):
            with self.channel.unbroken() as outermost:
                try:
                    return work()
                except Restarted:
                    if not outermost:
                        raise
        raise self.channel.keeps_restarting()

    def send_samples(self, rows: np.ndarray, targets: np.ndarray) -> None:
        """As the C takes them. Nothing is saved."""
        list(self.ask_rows(Command.ADD, rows, most=len(rows), heads=targets[:, None].view(np.uint8)))

    def _add(self, rows: np.ndarray, targets: np.ndarray) -> None:
        if self.state().loaded == "foreign":
            self.channel.ask(Command.SAVE, 1, allowed=(Status.BUSY,))  # refuses now, before any sample is taken
        for _ in range(MOST_RESTARTS):
            wanted = None
            with contextlib.suppress(Restarted), self.channel.unbroken():
                self.send_samples(rows, targets)
                wanted = self.tally()
                return self._changed()
            if wanted and (found := self.tally()).commit != wanted.commit:
                left = self._unsaved(targets, np.subtract(wanted.samples, found.samples))
                rows, targets = rows[left], targets[left]
        raise self.channel.keeps_restarting()

    def _unsaved(self, targets: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """A small EEPROM is saved in two commits, oldest samples first. So each class lacks its newest, if any."""
        classes = np.zeros_like(targets)
        if self.interface.task == "classes":
            places = {label: place for place, label in enumerate(self.labels)}
            classes = np.array([places[t] for t in targets.tolist()]) if self.interface.integer_labels else targets
        return np.sort(np.hstack([np.flatnonzero(classes == c)[::-1][:count] for c, count in enumerate(missing)]))

    def _changed(self) -> None:
        status = Status.BUSY.value
        while status == Status.BUSY:
            status = self.channel.ask(Command.SAVE, SAVE_STEPS, allowed=(Status.BUSY, Status.REFUSED)).status
            self.on_progress("Saving")
        self._forgets = status == Status.REFUSED

    def _restarted(self) -> None:
        self.on_restart()
        if self._forgets:
            raise Replaced("The board has restarted, and has no storage, so it forgot its samples. Teach it again.")

    def classes_for(self, wanted: Sequence[Any]) -> list[int]:
        def claim() -> list[int]:
            known = self.labels
            classes = Session.classes_for(self, wanted)
            if self.labels != known:
                self._changed()
            return classes

        return self._whole(claim)

    def retraining(self) -> Iterator[Reply]:
        """Its steps, each with the ticks that it took. Nothing is saved."""
        _, status = self.shape, Status.BUSY.value
        while status == Status.BUSY:
            reply = self.channel.ask(Command.RETRAIN, self.training_budget, allowed=(Status.BUSY, Status.KEPT))
            status = reply.status
            self.on_progress("Retraining")
            yield reply

    def retrain(self, on_step: Callable[[], None] = lambda: None) -> bool:
        def work() -> bool:
            for reply in self.retraining():
                if reply.status == Status.BUSY:
                    on_step()
            self._changed()
            return reply.status == Status.OK

        return self._whole(work)

    def push(self, model: Model) -> None:
        self._whole(lambda: Session.push(self, model))
