"""Builds the stock firmware for a board, and says when a model does not fit it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from regrow_codegen.emit import emit
from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.link import Link
from regrow_codegen.program import Program, lower

from . import toolchain
from .boards import Board
from .image import Image, read_image

PORT_RAM = {"avr": 16}  # bytes that a port keeps; 600 for the others
LEARNING_CODE = {"avr": 29_500}  # bytes in the stock firmware of a model that learns; 50,000 for the others
FIXED_CODE = 8_000


def stack_bytes(board: Board, program: Program) -> int:
    """A bound on the stock firmware's stack: votes and sums per class, and a row or two while learning."""
    last, learner = program.steps[-1], program.graph.learner
    row = last.site.inputs[0]
    return board.stack + 16 * last.lowered.output.size + (row.nbytes + 4 * row.size if learner else 0)


def shortfall(board: Board, graph: Graph, image: Image | None = None, guess_code: bool = True) -> str | None:
    """What the board lacks for the model's stock firmware. Without an image, its code is estimated or left out."""
    program, learner = lower(graph), graph.learner
    if image:
        flash, ram = len(image.flash), image.ram
    else:
        flash = program.flash + guess_code * (LEARNING_CODE.get(board.core, 50_000) if learner else FIXED_CODE)
        ram = program.ram + Link(board.link_payload).struct(program).nbytes + PORT_RAM.get(board.core, 600)
    storage = learner.shape.storage_bytes(board.storage.block, board.storage.write) if learner else 0
    lacks = [
        f"{needed:,} bytes of {what} where {board.name} has {has:,}"
        for what, needed, has in (
            ("flash", flash, board.program_flash(learner is not None)),
            ("RAM", ram + stack_bytes(board, program), board.ram),
            ("storage", storage, board.storage.size),
        )
        if needed > has
    ]
    return " and ".join(lacks) or None


def require_fit(board: Board, graph: Graph, image: Image | None = None, guess_code: bool = True) -> None:
    if lack := shortfall(board, graph, image, guess_code):
        raise RegrowError(
            f"The model is too big for the board: it needs {lack}. Use fewer or shallower trees, the compact "
            f"layout or a smaller capacity; `regrow train --board {board.name}` sizes the learning to fit."
        )


def firmware_sources(board: Board, graph: Graph) -> dict[str, str]:
    sources = emit(lower(graph, core=board.core), Link(board.link_payload))
    sources |= toolchain.shipped("regrow_firmware", "app/main.c", "app/rg_port.h")
    return sources | toolchain.shipped("regrow_boards", board.port)


def build_firmware(board: Board, graph: Graph, transfer: bool = True) -> Image:
    """The stock application. Without `transfer`, it has no pull and no push."""
    require_fit(board, graph, guess_code=False)
    image = link(board, firmware_sources(board, graph), "reset", [] if transfer else ["-DRG_NO_TRANSFER"])
    require_fit(board, graph, image)
    return image


def link(board: Board, sources: Mapping[str, str], entry: str, flags: Sequence[str] = ()) -> Image:
    """Compiles every .c file among the sources for the board, keeping only what the entry point reaches."""
    sources = dict(sources)
    if board.core == "avr":
        # The regions are widened so that Regrow, not the linker, says by how much a model is too big.
        regions = [
            f"-Wl,--defsym=__{name}_REGION_LENGTH__={size}" for name, size in (("TEXT", "1024K"), ("DATA", "60K"))
        ]
        command = [
            toolchain.system_tool("avr-gcc", "gcc-avr avr-libc"),
            f"-mmcu={board.chip}",
            "-Os",
            "-mcall-prologues",
            "-mstrict-X",
            *regions,
        ]
    else:
        sources |= toolchain.shipped("regrow_boards", board.link_script)
        # With no -g at all, zig strips the symbols.
        command = [
            *toolchain.ZIG,
            *toolchain.ZIG_TARGETS[board.core],
            "-O2",
            "-g1",
            "-ffreestanding",
            "-fomit-frame-pointer",
        ]
        command += ["-T", Path(board.link_script).name, f"-Wl,-e,{entry}"]
    sizes = {"FLASH_SIZE": board.flash, "RAM_SIZE": board.ram, "STORAGE_SIZE": board.storage.size}
    sizes |= {"STORAGE_BLOCK": board.storage.block, "STORAGE_WRITE": board.storage.write}
    command += [f"-DRG_{name}={value}UL" for name, value in sizes.items()]
    command += ["-std=c99", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", *flags]
    return read_image(
        toolchain.build([*command, *sorted(name for name in sources if name.endswith(".c"))], sources, ".elf")
    )
