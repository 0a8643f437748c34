"""Trained filters, and their file: a versioned .npz of integer arrays, with no pickle."""

import io
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regrow_codegen.errors import RegrowError

from ..files import read_file, write_files
from .pixel import NEIGHBOURS

VERSION = 1
PRESETS = ("fast", "best")
MAX_FILTERS = 8000  # in a table, so that with 8 turns each their slots fit 16 bits
MAX_TABLES = 8
MAX_SHIFT = 15
_MAX_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class Table:
    """The filters of one pass: one for any code, then one for each key of one, two and three bytes."""

    keys: tuple[np.ndarray, ...]  # three arrays, of the least key of each set of symmetric ones
    weights: np.ndarray  # int8: filters x 24 neighbours x side x side
    shift: int  # a weight counts 2 ** -shift

    @property
    def step(self) -> int:
        """2 where the windows are of the input, and patches 4x4; 1 where they are of the result so far, and 3x3."""
        return int(self.weights.shape[2]) - 2


@dataclass(frozen=True, eq=False)
class Bank:
    """A chain of tables for clean pictures and, unless it is empty, one for those that have been through JPEG."""

    clean: tuple[Table, ...]
    jpeg: tuple[Table, ...] = ()

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = {"regrow_bank": np.array([VERSION, len(self.clean), len(self.jpeg)], np.int32)}
        for number, table in enumerate(self.clean + self.jpeg):
            arrays[f"header{number}"] = np.array([table.shift, *map(len, table.keys)], np.int32)
            arrays[f"keys{number}"] = np.concatenate(table.keys).astype(np.int32)
            arrays[f"weights{number}"] = table.weights
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **arrays)
        write_files({Path(path): file.getvalue()})


def check_preset(preset: str) -> None:
    if preset not in PRESETS:
        raise RegrowError(f"There is no preset {preset!r}. Use {' or '.join(PRESETS)}.")


def preset_path(preset: str) -> Path:
    check_preset(preset)
    return Path(__file__).with_name("banks") / f"{preset}.bank"


def load_bank(path: str | os.PathLike[str]) -> Bank:
    data = read_file(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise ValueError("too large")
        arrays = np.load(io.BytesIO(data), allow_pickle=False)
        version, *counts = arrays["regrow_bank"].tolist()
        if version != VERSION:
            raise RegrowError(f"{path} is a bank of version {version}, and this Regrow reads {VERSION}. Update Regrow.")
        clean, jpeg = counts
        if not (1 <= clean <= MAX_TABLES and 0 <= jpeg <= MAX_TABLES):
            raise ValueError("no tables, or too many")
        tables = tuple(_read_table(arrays, number, first=number in (0, clean)) for number in range(clean + jpeg))
    except RegrowError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy raise many kinds
        raise RegrowError(
            f"{path} is not a filter bank, or is damaged. Make one with `regrow upscale-train`."
        ) from error
    return Bank(tables[:clean], tables[clean:])


def _read_table(arrays: np.lib.npyio.NpzFile, number: int, first: bool) -> Table:
    """The kernels check no bounds, so all that decides an address is checked here."""
    header, joined, weights = (arrays[f"{name}{number}"] for name in ("header", "keys", "weights"))
    shift, *counts = header.tolist()
    keys, side = tuple(np.split(joined, np.cumsum(counts[:2]))), 4 if first else 3
    if not (
        (header.dtype, joined.dtype, weights.dtype) == (np.int32, np.int32, np.int8)
        and [part.shape for part in keys] == [(count,) for count in counts]
        and weights.shape == (1 + len(joined), NEIGHBOURS, side, side)
        and len(weights) <= MAX_FILTERS
        and 0 <= shift <= MAX_SHIFT
        and all((part >> 8 * length == 0).all() for length, part in enumerate(keys, 1))
    ):
        raise ValueError("a table does not hold together")
    return Table(keys, weights, shift)
