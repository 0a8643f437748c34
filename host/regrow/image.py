"""A linked program, read from its ELF file."""

from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile


@dataclass(frozen=True)
class Image:
    flash: bytes  # from the board's origin
    ram: int  # bytes of static data
    symbols: dict[str, int]
    segments: tuple[tuple[int, bytes], ...]  # each at the address where the program uses it


def read_image(path: Path, origin: int = 0) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        loaded = [segment for segment in elf.iter_segments("PT_LOAD") if segment["p_filesz"]]
        # Below the origin there is only a copy of the vectors.
        parts = [(segment["p_paddr"] - origin, segment.data()) for segment in loaded if segment["p_paddr"] >= origin]
        flash = bytearray(b"\xff") * max(at + len(data) for at, data in parts)
        for at, data in parts:
            flash[at : at + len(data)] = data
        writable = SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_WRITE
        return Image(
            bytes(flash),
            sum(section["sh_size"] for section in elf.iter_sections() if section["sh_flags"] & writable == writable),
            {
                symbol.name: symbol["st_value"]
                for table in elf.iter_sections("SHT_SYMTAB")
                for symbol in table.iter_symbols()  # type: ignore[attr-defined]
            },
            tuple((segment["p_vaddr"], segment.data()) for segment in loaded),
        )
