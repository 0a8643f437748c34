"""Times a model by the timer of the firmware that runs it, in an emulator or on a real board."""

import numpy as np

from regrow_codegen.errors import RegrowError

from ..boards import Board
from ..device import Device
from ..protocol import Command, Status
from .meter import Lap

# Per unit: how much predicting is measured, and what a byte on the line counts as.
BUDGETS = {"instructions": (150e6, 3000), "cycles": (30e6, 3000), "microseconds": (3e6, 50)}


def tick_unit(board: Board | None, clock_hz: int) -> tuple[str, float]:
    """What ticks measure on that emulated board, or with None on a real one, and how many make one of it."""
    if board and board.qemu:
        return "instructions", board.qemu.ticks_per_instruction
    return ("cycles", 1.0) if board and board.emulator == "simavr" else ("microseconds", clock_hz / 1e6)


class Timer:
    def __init__(self, device: Device, emulated: Board | None) -> None:
        if not (clock_hz := device.channel.greeting.clock_hz):
            raise RegrowError(
                f"The firmware on {device.channel.line.port} has no timer. Build it with RG_CLOCK, as docs/boards.md "
                "shows; for an emulated board, give --board without --port."
            )
        self._device = device
        self._unit, self._ticks = tick_unit(emulated, clock_hz)

    def predict(self, row: np.ndarray) -> tuple[Lap, list[Lap]]:
        (reply,) = self._device.ask_rows(Command.TIME, row[None])
        (idle, *_), *laps = np.frombuffer(reply.data, "<u4").reshape(-1, reply.value).tolist()
        whole, *layers = (self._lap(max(ticks - idle, 0), *stack) for ticks, *stack in laps)
        return whole, layers

    def affords(self, lap: Lap) -> int:
        budget, per_byte = BUDGETS[self._unit]
        return int(budget / (getattr(lap, self._unit) + per_byte * (self._device.interface.input.nbytes + 50)))

    def retrain(self, rows: np.ndarray, targets: np.ndarray) -> tuple[Lap, bool]:
        self._device.send_samples(rows, targets)
        steps = list(self._device.retraining())
        return self._lap(sum(step.value for step in steps)), steps[-1].status == Status.OK

    def _lap(self, ticks: int, stack: int | None = None) -> Lap:
        amount = ticks / self._ticks
        return Lap(**{self._unit: amount if self._unit == "microseconds" else round(amount)}, stack=stack)
