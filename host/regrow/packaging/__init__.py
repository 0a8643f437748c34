"""Writes a model's C in the form that each ecosystem takes, without overwriting a user's own files."""

from collections.abc import Mapping
from pathlib import Path

from regrow_codegen.errors import RegrowError, require_choice
from regrow_codegen.program import Program

from ..files import read_file, write_files

FORMATS = ("c", "arduino", "platformio", "micropython")
MADE_BY_REGROW = b"made by Regrow"
STARTERS = ("main.py", "CMakeLists.txt", "partitions.csv", "*.ino")  # users edit these, so they are written once


def package(program: Program, format: str, link: bool) -> Mapping[str, str | bytes]:
    """Paths within a folder, and their contents."""
    require_choice("The format", format, FORMATS)
    if format == "micropython":
        from .micropython import micropython_files

        return micropython_files(program)
    from .library import library_files
    from .plain import plain_files

    return plain_files(program, link) if format == "c" else library_files(program, link, format == "platformio")


def write_package(folder: Path, files: Mapping[str, str | bytes]) -> list[Path]:
    """Returns the files that now hold those contents: all but the starters that differ from them."""
    contents = {}
    for name, content in files.items():
        path, data = folder / name, content.encode() if isinstance(content, str) else content
        if path.is_file() and (before := read_file(path)) != data:
            if any(path.match(starter) for starter in STARTERS):
                continue
            if MADE_BY_REGROW in data[:100] and MADE_BY_REGROW not in before[:100]:
                raise RegrowError(f"{path} exists and was not made by Regrow. Choose another name or folder.")
        contents[path] = data
    write_files(contents)
    return list(contents)
