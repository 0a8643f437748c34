"""The boards that Regrow knows: one folder each, with a board.toml."""

import functools
import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from regrow_codegen.errors import RegrowError, require_choice
from regrow_codegen.program import CORES

from .files import read_file

DEFAULT_BOARD = "virtual-m4"
EMULATORS = {"unicorn": "Unicorn", "qemu": "QEMU", "simavr": "simavr", "micropython": "MicroPython's Unix port"}


@dataclass(frozen=True)
class Storage:
    size: int
    block: int  # bytes per erase; 1 for an EEPROM
    write: int
    in_flash: bool  # whether it takes the top of the program's flash


@dataclass(frozen=True)
class Qemu:
    machine: str
    clock_hz: int  # the rate at which QEMU runs the port's timer
    icount: int  # an instruction takes 2 ** icount nanoseconds
    uart: int = 0  # which of the machine's serial ports has the link
    stand_in: int = 0  # the address of RAM that stands in for flash that QEMU cannot write

    @property
    def ticks_per_instruction(self) -> float:
        return self.clock_hz * (1 << self.icount) / 1e9


@dataclass(frozen=True)
class Board:
    name: str
    folder: str
    title: str
    core: str
    flash: int
    ram: int
    stack: int  # bytes that the stock firmware needs, apart from what grows with the model
    link_payload: int
    storage: Storage
    sources: tuple[str, ...] = ()  # from the board's folder, or else from Regrow's boards/ or firmware/
    origin: int = 0  # the address of the program's flash
    clock_hz: int = 0  # of rg_port_ticks; 0 if the port has no timer
    chip: str = ""
    usb: tuple[str, ...] = ()  # the vendor:product numbers of its serial port
    boot_seconds: float = 0.0  # for which its bootloader must be sent nothing, after opening the port restarts it
    emulator: str = ""
    tried: str = "not built"  # what was done with a board that has no emulator
    qemu: Qemu | None = None
    platformio: dict[str, str] = field(default_factory=dict, compare=False)  # lines of its environment

    @property
    def framework(self) -> str:
        """What its firmware runs on, or nothing for bare metal."""
        return "micropython" if self.emulator == "micropython" else self.platformio.get("framework", "")

    @property
    def status(self) -> str:
        return f"emulated in {EMULATORS[self.emulator]}" if self.emulator else self.tried

    @property
    def memory_bytes(self) -> int:
        """Of an emulator's file: the flash, then any storage outside it."""
        return self.flash + self.storage.size * (not self.storage.in_flash)

    def program_flash(self, learns: bool) -> int:
        return self.flash - self.storage.size * (learns and self.storage.in_flash)

    def source_paths(self) -> list[Path]:
        homes = (Path(self.folder), boards_folder(), Path(str(files("regrow_firmware"))))
        return [
            next((home / name for home in homes if (home / name).exists()), homes[0] / name) for name in self.sources
        ]


def boards_folder() -> Path:
    return Path(str(files("regrow_boards")))


@functools.cache
def all_boards() -> dict[str, Board]:
    return {path.parent.name: _read(path.parent) for path in sorted(boards_folder().glob("*/board.toml"))}


def find_board(name: str) -> Board:
    """One of Regrow's by its name, or a user's own by its folder."""
    if name not in all_boards() and Path(name, "board.toml").is_file():
        return _read(Path(name).resolve())
    require_choice("The board", name, all_boards())
    return all_boards()[name]


def _read(folder: Path) -> Board:
    path = folder / "board.toml"
    try:
        fields = tomllib.loads(read_file(path).decode("utf-8-sig"))
        fields |= {key: tuple(fields.get(key, ())) for key in ("sources", "usb")}
        fields |= {key: kind(**fields[key]) for key, kind in (("storage", Storage), ("qemu", Qemu)) if key in fields}
        board = Board(folder.name, str(folder), **fields)
        for part in filter(None, (board, board.storage, board.qemu)):
            for key, kind in type(part).__annotations__.items():
                if kind in (int, str, bool) and type(getattr(part, key)) is not kind:
                    raise TypeError(f"{key} must be of type {kind.__name__}")
    except (TypeError, ValueError) as error:
        raise RegrowError(f"{path} is not a board's description: {error}. docs/new-board.md has the keys.") from error
    require_choice(f"The core in {path}", board.core, CORES)
    require_choice(f"The emulator in {path}", board.emulator, ("", *EMULATORS))
    return board
