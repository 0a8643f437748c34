"""Upscaling files and folders: where each result goes, and one file from start to finish."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from regrow_codegen.errors import RegrowError

from ..pictures import Picture, check_writable, find_pictures, read_picture, write_picture
from .inputs import spare_inputs
from .upscaler import Upscaler

FORMATS = ("png", "jpg", "webp", "tif")
_SLOW_TO_WRITE = 50_000_000  # bytes


def plan(
    inputs: Sequence[Path], output: Path | None, scale: int, kind: str | None, recursive: bool
) -> dict[Path, Path]:
    """The file to write for each picture. No two are the same, and none is an input."""
    if kind is not None and kind not in FORMATS:
        raise RegrowError(f"There is no format {kind!r}. Use one of {', '.join(FORMATS)}.")
    one_file = len(inputs) == 1 and not os.path.isdir(inputs[0])
    if output and one_file and output.suffix and not os.path.isdir(output):
        if kind:
            raise RegrowError(f"The name {output} already gives the format. Leave out --format.")
        targets = {inputs[0]: output}
    elif output and not os.path.isdir(output) and (os.path.exists(output) or output.suffix[1:].lower() in FORMATS):
        raise RegrowError(f"{output} names a file, but these results need a folder. Name one.")
    else:
        targets = _named(_folders(inputs, output, scale, recursive), f"_x{scale}.{kind or 'png'}")
    spare_inputs(targets, targets.values())
    return targets


def _folders(inputs: Sequence[Path], output: Path | None, scale: int, recursive: bool) -> dict[Path, Path]:
    folders: dict[Path, Path] = {}
    for path in inputs:
        if os.path.isdir(path):
            whole = path.resolve() if path.name in ("", "..") else path
            root = output or whole.parent / f"{whole.name}_x{scale}"
            folders |= {found: root / found.parent.relative_to(path) for found in find_pictures(path, recursive)}
        else:
            folders[path] = output or path.parent
    return folders


def _named(folders: dict[Path, Path], ending: str) -> dict[Path, Path]:
    """a.jpg gives a_x2.png, or a.jpg_x2.png where there is an a.png too. Some disks ignore case."""
    stems = Counter((folder, path.stem.casefold()) for path, folder in folders.items())
    targets: dict[Path, Path] = {}
    owners: dict[str, Path] = {}
    for path, folder in folders.items():
        targets[path] = folder / ((path.name if stems[folder, path.stem.casefold()] > 1 else path.stem) + ending)
        other = owners.setdefault(str(targets[path]).casefold(), path)
        if other != path:
            raise RegrowError(f"{other} and {path} would both become {targets[path]}. Rename one, or run them apart.")
    return targets


def upscale_file(
    upscaler: Upscaler, path: Path, target: Path, scale: int, source: str, progress: Callable[[str, float | None], None]
) -> dict[str, object]:
    picture = read_picture(path)
    if picture.frames > 1:
        raise RegrowError(
            f"{path} has {picture.frames} frames or pages, and only stills are upscaled. Save each apart."
        )
    check_writable(target, picture, scale)
    source = upscaler.source_of(picture.pixels) if source == "auto" else source
    pixels = upscaler.upscale(picture.pixels, scale, source=source, progress=lambda share: progress("Upscaling", share))
    picture = Picture(pixels, picture.profile)  # which frees the input
    if pixels.nbytes > _SLOW_TO_WRITE:
        progress(f"Writing {target}", None)
    write_picture(target, picture, consume=True)
    return {
        "input": str(path),
        "output": str(target),
        "width": pixels.shape[1],
        "height": pixels.shape[0],
        "source": source,
    }
