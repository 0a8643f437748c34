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


def intel_hex(path: Path) -> str:
    """What an ELF file puts in flash, in the form that programmers and bootloaders take."""
    records: list[tuple[int, int, bytes]] = []  # the low half of an address, a type and data
    with path.open("rb") as file:
        for segment in ELFFile(file).iter_segments("PT_LOAD"):
            data, start, at = segment.data(), segment["p_paddr"], 0
            while at < len(data):
                high, low = divmod(start + at, 1 << 16)
                if not at or not low:
                    records.append((0, 4, high.to_bytes(2)))
                records.append((low, 0, data[at : at + 16 - low % 16]))
                at += 16 - low % 16
    lines = (bytes([len(data), *low.to_bytes(2), kind, *data]) for low, kind, data in [*records, (0, 1, b"")])
    return "".join(f":{line.hex().upper()}{-sum(line) % 256:02X}\n" for line in lines)
