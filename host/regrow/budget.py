"""What a model may take of a chip, and the real build that shows whether it does."""

import contextlib
from dataclasses import dataclass

import numpy as np

from regrow_codegen.errors import RegrowError

from .benchmark import bench
from .boards import DEFAULT_BOARD, Board, all_boards
from .firmware import build_firmware, stack_bytes
from .measuring.counting import usual_program
from .model import Model
from .record import Build
from .rows import as_rows

MEASURED_ROWS = 24


@dataclass(frozen=True)
class Budget:
    """The limits are on a program that holds only the model. On a board, its stock firmware must fit too."""

    board: Board | None = None
    flash: int | None = None
    ram: int | None = None
    instructions: int | None = None  # per prediction; on AVR, cycles

    def excess(self, flash: float, ram: float, instructions: float | None = None) -> str:
        """In words, what is over its limit."""
        board = self.board
        needs = (
            (flash, "bytes of flash", (self.flash, board.flash if board else None)),
            (ram, "bytes of RAM", (self.ram, board.ram if board else None)),
            (instructions or 0, "instructions", (self.instructions,)),
        )
        over = (
            f"{need:,.0f} {what}" for need, what, limits in needs if any(need > most for most in filter(None, limits))
        )
        return " and ".join(over)

    def confirm(self, model: Model, rows: np.ndarray) -> Build:
        """Raises if the model does not fit."""
        if self.board and not self.board.framework:
            build_firmware(self.board, model.graph)
        build = measured(model, self.board, rows, self.instructions is not None)
        if excess := self.excess(build.flash, build.ram, build.instructions):
            raise RegrowError(f"it needs {excess}")
        return build


def stand_in(board: Board | None) -> Board:
    """A board with the same core that builds bare and is quickest to measure on."""
    boards = all_boards()
    if board is None:
        return boards[DEFAULT_BOARD]
    alike = [each for each in (board, *boards.values()) if each.core == board.core and each.emulator]
    bare = sorted((each for each in alike if not each.framework), key=lambda each: each.emulator != "unicorn")
    return bare[0] if bare else boards[DEFAULT_BOARD]


def measured(model: Model, board: Board | None, rows: np.ndarray | None, timed: bool = False) -> Build:
    """An outside emulator runs only if it is `timed`. Without a run, or if it learns, the stack is a bound."""
    twin = stand_in(board)
    built_for = board if board and board.core == twin.core and not board.framework else twin
    bound = stack_bytes(built_for, model.program)
    if timed or twin.emulator == "unicorn":
        with contextlib.suppress(*() if timed else (RegrowError,)):
            some = None if rows is None else as_rows(model.graph.interface, rows[:: -(-len(rows) // MEASURED_ROWS)])
            report = bench(model, twin, some)
            stack = bound if model.graph.learner else report.stack or 0
            return Build(
                built_for.name, report.flash, report.ram + stack, report.worst_instructions or report.worst_cycles
            )
    image = usual_program(twin, model.graph)
    return Build(built_for.name, len(image.flash), image.ram + bound)
