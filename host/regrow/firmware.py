"""Builds the stock firmware for a board, and says when a model does not fit it."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from regrow_codegen.emit import emit
from regrow_codegen.errors import RegrowError, require_choice
from regrow_codegen.graph import Graph
from regrow_codegen.link import Link
from regrow_codegen.program import Program, lower

from . import toolchain
from .boards import Board
from .files import read_file
from .image import Image, read_image

AVR_FLAGS = (
    "-mcall-prologues",
    "-mstrict-X",
    "-mrelax",
    "-fno-move-loop-invariants",
    "-fno-tree-ter",
)  # each saves flash
PORT_RAM = {"avr": 32}  # bytes that a port keeps; 600 for the others
WINDOW_STACK = 576  # bytes that the stock firmware needs while a window's features are computed
# Estimates of the stock firmware's code, in bytes.
FIXED_CODE, LEARNING_CODE, AVR_LEARNING_CODE, AVR_WIDE_SAMPLES, AVR_DOUBT = 8_000, 50_000, 30_000, 2_500, 4_000


def stack_bytes(board: Board, program: Program) -> int:
    """A bound on the stock firmware's stack: votes and sums per class, and a row or two while learning."""
    last, learner = program.steps[-1], program.graph.learner
    row = last.site.inputs[0]
    # Votes and probabilities are per class. Any other output lies in the shared buffer.
    classes = last.lowered.output.size if program.graph.interface.task == "classes" else 1
    window = WINDOW_STACK * bool(program.graph.interface.hop)
    return (
        max(board.stack, window) + 16 * classes + 8 * len(program.steps) + (row.nbytes + 4 * row.size if learner else 0)
    )


def shortfall(board: Board, graph: Graph, image: Image | None = None, guess_code: bool = True) -> str | None:
    """What the board lacks for the model's stock firmware. Without an image, its code is estimated or left out."""
    program, learner = lower(graph), graph.learner
    if image:
        flash, ram = len(image.flash), image.ram
    else:
        flash = program.flash + guess_code * _code_bytes(board, graph)
        ram = program.ram + Link(board.link_payload).struct(program).nbytes + PORT_RAM.get(board.core, 600)
        ram += board.storage.size if learner and board.qemu and board.qemu.stand_in else 0
    storage = learner.shape.storage_bytes(board.storage.block, board.storage.write) if learner else 0
    room = board.program_flash(learner is not None)
    needs = {
        "flash": (flash, room),
        "RAM": (ram + stack_bytes(board, program), board.ram),
        "storage": (storage, board.storage.size),
    }
    lacks = {
        what: f"{needed:,} bytes of {what} where {board.name} has {has:,}"
        for what, (needed, has) in needs.items()
        if needed > has
    }
    # A model that learns all but fills an Uno, and there the compiler decides.
    close = guess_code and not image and abs(flash - room) < AVR_DOUBT and set(lacks) <= {"flash"}
    if close and board.core == "avr" and not board.framework and shutil.which("avr-gcc"):
        return shortfall(board, graph, link(board, firmware_sources(board, graph), "reset"))
    return " and ".join(lacks.values()) or None


def _code_bytes(board: Board, graph: Graph) -> int:
    if not graph.learner:
        return FIXED_CODE
    if board.core != "avr":
        return LEARNING_CODE
    return AVR_LEARNING_CODE + AVR_WIDE_SAMPLES * (graph.learner.shape.code != "uint8")


def require_fit(board: Board, graph: Graph, image: Image | None = None, guess_code: bool = True) -> None:
    if lack := shortfall(board, graph, image, guess_code):
        raise RegrowError(
            f"The model is too big for the board: it needs {lack}. Use fewer or shallower trees, the compact "
            f"layout or a smaller capacity; `regrow train --board {board.name}` sizes the learning to fit."
        )


def board_files(board: Board, *suffixes: str) -> dict[str, str]:
    """The board's own sources of those kinds, by their bare names."""
    paths = (path for path in board.source_paths() if path.suffix in suffixes)
    return {path.name: read_file(path).decode("utf-8-sig", "replace") for path in paths}


def firmware_sources(board: Board, graph: Graph) -> dict[str, str]:
    sources = emit(lower(graph, core=board.core), Link(board.link_payload))
    sources |= toolchain.shipped("regrow_firmware", "app/main.c", "app/rg_port.h")
    return sources | board_files(board, ".c", ".h")


def build_firmware(board: Board, graph: Graph, transfer: bool = True, watch_stack: bool = False) -> Image:
    """The stock application. Without `transfer`, it has no pull and no push."""
    require_fit(board, graph, guess_code=False)
    flags = ["-DRG_NO_TRANSFER"] * (not transfer)
    flags += [f"-DRG_STACK_FLOOR={'__heap_start' if board.core == 'avr' else 'bss_end'}"] * watch_stack
    image = link(board, firmware_sources(board, graph), "reset", flags)
    require_fit(board, graph, image)
    return image


def definitions(board: Board) -> list[str]:
    """The flags that give the board's numbers to its port and to the link."""
    sizes = {"FLASH_SIZE": board.flash, "RAM_SIZE": board.ram, "STORAGE_SIZE": board.storage.size}
    sizes |= {"STORAGE_BLOCK": board.storage.block, "STORAGE_WRITE": board.storage.write}
    clock = ["-DRG_CLOCK=rg_port_ticks", f"-DRG_CLOCK_HZ={board.clock_hz}UL"] if board.clock_hz else []
    return [*(f"-DRG_{name}={value}UL" for name, value in sizes.items()), *clock]


def compiler(board: Board, entry: str = "reset") -> list[str]:
    """The command that compiles and links for a bare-metal board, with its link scripts in the current folder."""
    if board.framework:
        raise RegrowError(f"{board.name} runs on {board.framework}. Build for it with `regrow build`.")
    if board.core == "avr":
        command = [toolchain.system_tool("avr-gcc", "gcc-avr avr-libc"), f"-mmcu={board.chip}", "-Os", *AVR_FLAGS]
        # The regions are widened so that Regrow, not the linker, says by how much a model is too big.
        command += ["-Wl,--defsym=__TEXT_REGION_LENGTH__=1024K", "-Wl,--defsym=__DATA_REGION_LENGTH__=60K"]
    else:
        require_choice(f"The core of {board.name}", board.core, (*toolchain.ZIG_TARGETS, "avr"))
        # With no -g at all, zig strips the symbols.
        command = [*toolchain.ZIG, *toolchain.ZIG_TARGETS[board.core], "-O2", "-g1", "-ffreestanding"]
        command += ["-fomit-frame-pointer", "-T", "link.ld", f"-Wl,-e,{entry}"]
    return [*command, "-std=c99", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]


def link(board: Board, sources: Mapping[str, str], entry: str, flags: Sequence[str] = ()) -> Image:
    """Compiles every .c file among the sources for the board, keeping only what the entry point reaches."""
    return read_image(link_file(board, sources, entry, flags), board.origin)


def link_file(board: Board, sources: Mapping[str, str], entry: str, flags: Sequence[str] = ()) -> Path:
    """As `link`, giving the ELF file in the cache."""
    command = [*compiler(board, entry), *definitions(board), *flags]
    command += sorted(name for name in sources if name.endswith(".c"))
    return toolchain.build(command, {**sources, **board_files(board, ".ld")}, ".elf")
