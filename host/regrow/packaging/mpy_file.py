"""Links C into a native MicroPython module: a .mpy file of version 6.3, as MicroPython 1.23 and later load."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

from regrow_codegen.errors import RegrowError

from .. import toolchain

VERSION, SUB_VERSION, SMALL_INT_BITS = 6, 3, 31
VIPER, RELOCATED, HAS_ZEROS = 2, 0x10, 0x40
TEXT, ZEROS, QSTRS, TABLE = 0, 4, 6, 8  # what the loader can add the address of to a word


@dataclass(frozen=True)
class Arch:
    number: int  # in the file, and in sys.implementation._mpy
    flags: tuple[str, ...]
    relative: int  # the type of ELF relocation that adds the load address


ARCHES = {
    "x64": Arch(2, ("-target", "x86_64-freestanding-none", "-mcpu=baseline"), 8),
    "armv6m": Arch(4, toolchain.ZIG_TARGETS["cortex-m0"], 23),
    "armv7emsp": Arch(7, toolchain.ZIG_TARGETS["cortex-m4"], 23),
    "rv32imc": Arch(11, toolchain.ZIG_TARGETS["rv32"], 3),
}
FLAGS = ("-O2", "-g1", "-pie", "-fPIE", "-fvisibility=hidden", "-ffreestanding", "-fno-stack-protector")
SECTIONS = (
    "-ffunction-sections",
    "-fdata-sections",
    "-fomit-frame-pointer",
    "-Wl,--gc-sections",
    "-T",
    "native.ld",
    "-Wl,-e,rg_entry,-z,norelro",
)


def native_module(arch: Arch, sources: Mapping[str, str], main: str, qstrs: Sequence[str], memory: int) -> bytes:
    """The module gets `memory` bytes of zeros. Its first interned string names it."""
    library = toolchain.build([*toolchain.ZIG, *arch.flags, *FLAGS, *SECTIONS, main], sources, ".elf")
    with library.open("rb") as file:
        code, word, moves = _placed(ELFFile(file), arch)
    parts = [bytes([ord("M"), VERSION, arch.number << 2 | SUB_VERSION, SMALL_INT_BITS]), _uint(len(qstrs)), _uint(0)]
    parts += [_uint(len(text) << 1) + text.encode() + b"\0" for text in qstrs]
    parts += [_uint(len(code) << 3 | VIPER), code, _uint(RELOCATED | HAS_ZEROS), _uint(memory)]
    parts += [bytes([what << 1 | 1]) + _uint(at // word << 1) for at, what in moves]
    return b"".join(parts) + b"\xff"


def _placed(elf: ELFFile, arch: Arch) -> tuple[bytes, int, list[tuple[int, int]]]:
    """The code, the bytes in a word, and which words get which address."""
    text, variables = elf.get_section_by_name(".text"), elf.get_section_by_name(".variables")
    assert text is not None
    assert text["sh_addr"] == 0
    code, word = bytearray(text.data()), elf.elfclass // 8
    loaded = len(code) - 24  # native.ld ends the code with room for rg_loaded
    moves = [(loaded + word * index, what) for index, what in enumerate((TABLE, QSTRS, ZEROS))]
    tables = (section for section in elf.iter_sections() if isinstance(section, RelocationSection))
    relocations = [relocation for table in tables for relocation in table.iter_relocations()]
    if (variables and variables["sh_size"]) or any(each["r_info_type"] != arch.relative for each in relocations):
        raise RegrowError("This model's C cannot be a native module. Build MicroPython with its usermod folder.")
    for relocation in relocations:
        at = relocation["r_offset"]
        if relocation.is_RELA():
            code[at : at + word] = relocation["r_addend"].to_bytes(word, "little")
        moves.append((at, TEXT))
    return bytes(code), word, moves


def _uint(number: int) -> bytes:
    """Seven bits a byte, highest first, with the top bit set on all but the last."""
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in reversed(groups[1:])), groups[0]])
