"""Class names: reading them from a text file, and lining them up with a model's classes."""

import json
import os
import re
from collections.abc import Sequence

from regrow_codegen.errors import RegrowError

from ..files import read_file

MAX_CLASSES = 1 << 16
_NOTHING = {"background", "__background__", "_background_", "void", "unlabeled", "unlabelled", "???"}

Labels = str | os.PathLike[str] | Sequence[str]


def read_labels(source: Labels) -> list[str]:
    """The names in a file, or those given."""
    if isinstance(source, str | os.PathLike):
        return parse_labels(read_file(source), str(source))
    return [str(label) for label in source]


def parse_labels(data: bytes, name: str) -> list[str]:
    """One name a line. If every line starts with a number, as in `7 car`, that is its class."""
    try:
        text = data.decode(json.detect_encoding(data)).lstrip("\ufeff").rstrip("\x1a")
    except UnicodeError as error:
        raise RegrowError(f"{name} is not text in UTF-8 or UTF-16. Save it in UTF-8.") from error
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    if not lines or len(lines) > MAX_CLASSES or "\0" in text:
        raise RegrowError(f"{name} is not a list of 1 to {MAX_CLASSES:,} classes. Put one name on each line.")
    numbered = [found for line in lines if (found := re.fullmatch(r"([0-9]{1,5})[ :,;]+(.+)", line))]
    if len(numbered) < len(lines):
        return lines
    names = {int(found[1]): found[2] for found in numbered}
    if len(names) < len(lines):
        raise RegrowError(f"{name} gives two names to one class number. Number each class once.")
    return [names.get(number, unnamed(number)) for number in range(max(names) + 1)]


def unnamed(number: int) -> str:
    return f"class {number}"


def fit_labels(labels: list[str], classes: int | None, binary: bool, model: str) -> list[str]:
    """One name for each class. A list that is off by one would silently misname them all."""
    if binary and len(labels) < 2:
        return ["background", *(labels or ["foreground"])]
    if not labels or classes is None or len(labels) == classes:
        return labels
    if len(labels) == classes + 1 and labels[0].lower() in _NOTHING:
        return labels[1:]
    raise RegrowError(f"{model} has {classes} classes, but there are {len(labels)} labels. Give one for each class.")
