"""Users' text and Python's numbers as C text that means nothing more than they do."""

import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np

from .errors import RegrowError


def check_model_name(name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", name):
        raise RegrowError(
            f"The name {name!r} cannot start C names. Use up to 32 letters, digits and underscores, "
            "beginning with a letter."
        )
    if is_reserved(name):
        raise RegrowError(f"The name {name!r} belongs to the runtime or to a C header. Choose another.")


def is_reserved(name: str) -> bool:
    """Whether `<name>.h` or `<name>_...` would clash with the runtime or shadow a system header."""
    headers = "assert ctype endian errno features float inttypes limits locale math setjmp signal string time"
    lower = name.lower()
    return lower in {"rg", "regrow", *headers.split()} or bool(
        re.fullmatch(r"rg_.*|std(arg|bool|def|int|io|lib)", lower)
    )


def model_name_from(text: str) -> str:
    """A usable model name for a file's stem."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:24]
    return name if name[:1].isalpha() and not is_reserved(name) else f"model_{name}".rstrip("_")


def constants(prefix: str, texts: Iterable[object]) -> tuple[str, ...]:
    """A distinct upper-case C name for each text. Text with no ASCII letters goes by its position."""
    names: dict[str, None] = {}
    for position, text in enumerate(texts):
        name = re.sub(r"[^A-Za-z0-9]+", "_", str(text)).strip("_").upper()[:40] or str(position)
        while name in names:
            name += f"_{position}"
        names[name] = None
    return tuple(f"{prefix.upper()}_{name}" for name in names)


def comment(text: object) -> str:
    """Text that can neither end a comment nor hide anything inside one."""
    visible = "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in str(text)[:200])
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", visible)


def real(value: float) -> str:
    """The shortest C constant that is this float."""
    return f"{np.float32(value)!s}f"


def assembly(lines: Sequence[str]) -> str:
    """The body of a function that is all assembly, in statements short enough for C99's limit on a string."""
    statements = []
    # A conditional instruction must stay in the statement that has its IT.
    starts = [at + (at > 0 and lines[at - 1].startswith("it ")) for at in range(0, len(lines), 100)]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        texts = (line if line.endswith(":") else "  " + line for line in (".syntax unified", *lines[start:end]))
        statements.append("    __asm__ volatile(\n" + "\n".join(f'        "{text}\\n"' for text in texts) + ");")
    return "\n".join(statements)


def initialiser(values: np.ndarray, indent: str = "    ") -> str:
    """The lines between the braces of an array's definition."""
    if values.ndim > 1:
        rows = [initialiser(row, indent + " ").strip().rstrip(",") for row in values]
        return "\n".join(f"{indent}{{{row}}}," for row in rows)
    if values.dtype == np.uint32:
        texts = [f"0x{value:08x}" for value in values.tolist()]
    elif values.dtype == np.float32:
        texts = [text + "f" for text in values.astype(str).tolist()]
    else:
        texts = list(map(str, values.tolist()))
    count = (98 - len(indent)) // (max(map(len, texts)) + 2)
    return "\n".join(indent + ", ".join(texts[at : at + count]) + "," for at in range(0, len(texts), count))
