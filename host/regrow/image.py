"""A linked program, read from its ELF file."""

from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile


@dataclass(frozen=True)
class Image:
    flash: bytes  # from address 0
    ram: int  # bytes of static data
    symbols: dict[str, int]
    segments: tuple[tuple[int, bytes], ...]  # each at the address where the program uses it


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        loaded = [segment for segment in elf.iter_segments("PT_LOAD") if segment["p_filesz"]]
        flash = bytearray(b"\xff") * max(segment["p_paddr"] + segment["p_filesz"] for segment in loaded)
        for segment in loaded:
            flash[segment["p_paddr"] : segment["p_paddr"] + segment["p_filesz"]] = segment.data()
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
