"""The boards that Regrow knows: one folder each, with a board.toml."""

import functools
import tomllib
from dataclasses import dataclass
from importlib.resources import files

from regrow_codegen.errors import require_choice

DEFAULT_BOARD = "virtual-m4"


@dataclass(frozen=True)
class Storage:
    size: int
    block: int  # bytes per erase; 1 for an EEPROM
    write: int
    in_flash: bool  # whether it takes the top of the program's flash


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    core: str
    emulator: str
    port: str  # the port file, from the boards' folder
    flash: int
    ram: int
    stack: int  # bytes that the stock firmware needs, apart from what grows with the model
    link_payload: int
    storage: Storage
    link_script: str = ""
    chip: str = ""

    def program_flash(self, learns: bool) -> int:
        return self.flash - self.storage.size * (learns and self.storage.in_flash)

    @property
    def memory_bytes(self) -> int:
        """Of an emulator's file: the flash, then any storage outside it."""
        return self.flash + self.storage.size * (not self.storage.in_flash)


@functools.cache
def all_boards() -> dict[str, Board]:
    boards = {}
    for folder in sorted(files("regrow_boards").iterdir(), key=lambda folder: folder.name):
        if (description := folder / "board.toml").is_file():
            fields = tomllib.loads(description.read_text("utf-8"))
            boards[folder.name] = Board(folder.name, storage=Storage(**fields.pop("storage")), **fields)
    return boards


def find_board(name: str) -> Board:
    require_choice("The board", name, all_boards())
    return all_boards()[name]
