"""Reading and writing users' files, so that a failure is a plain message and loses nothing."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from regrow_codegen.errors import RegrowError

MAX_FILE_BYTES = 1 << 30


def read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            refuse_too_big(path, os.fstat(file.fileno()).st_size)
            data = file.read(MAX_FILE_BYTES + 1)  # a pipe tells no size
    except OSError as error:
        raise RegrowError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    refuse_too_big(path, len(data))
    return data


def refuse_too_big(path: str | os.PathLike[str], size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise RegrowError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GB. Use a part of it.")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Writes every file in full beside its place, and only then moves them all in."""
    staged: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            if path.is_dir():
                raise RegrowError(f"Cannot write {path}: it is a folder. Name a file.")
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{secrets.token_hex(8)}.part")
            with staged[path].open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, part in staged.items():
            part.replace(path)
    except OSError as error:
        raise RegrowError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        for part in staged.values():
            part.unlink(missing_ok=True)
