"""The picture files that a user names, and the guard that keeps results off them."""

import os
from collections.abc import Iterable
from pathlib import Path

from regrow_codegen.errors import RegrowError

from ..pictures import find_pictures

Place = str | os.PathLike[str]


def list_pictures(places: Place | Iterable[Place]) -> list[Path]:
    """Each file, and the pictures in and below each folder."""
    paths = [Path(places)] if isinstance(places, str | os.PathLike) else [Path(place) for place in places]
    if not paths:
        raise RegrowError("No pictures were named. Name a file or a folder.")
    return [
        found for path in paths for found in (find_pictures(path, recursive=True) if os.path.isdir(path) else [path])
    ]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(os.path.realpath(path))  # which also sees through a `..` after a folder yet to be made
    except OSError:
        return None
    return status.st_dev, status.st_ino


def spare_inputs(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuses an output that is an input, under whatever name or link."""
    taken = set(map(_identity, inputs)) - {None}
    for output in outputs:
        if _identity(output) in taken:
            raise RegrowError(f"{output} is an input, and is never overwritten. Choose another output.")
