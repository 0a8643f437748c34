"""What a sketch prints: lines of text, and among them rows of numbers."""

import re
from dataclasses import dataclass

LONGEST_LINE = 1 << 20  # bytes
NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|[-+]?(?:nan|inf)|ovf"
# A number, or `name:number` as the Arduino IDE's plotter takes it.
FIELD = re.compile(rf"(?:([^\W\d][\w.]*):)?({NUMBER})", re.IGNORECASE)


@dataclass(frozen=True)
class Numbers:
    values: tuple[float, ...]
    names: tuple[str, ...]  # empty unless every value has one


class Lines:
    """Gathers bytes into lines that are safe to show on a terminal."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[str]:
        *lines, self._rest = re.split(rb"[\r\n]", self._rest + data)
        if len(self._rest) > LONGEST_LINE:
            lines, self._rest = [*lines, self._rest[:200] + b"..."], b""
        return [visible(line.decode(errors="replace")) for line in lines if line.strip()]


def visible(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\t" else "\ufffd" for c in text)


def fields(line: str) -> list[str]:
    """A comma always separates, since neither Arduino nor MicroPython prints a decimal comma."""
    line = re.sub(r":\s+", ":", line).strip().rstrip(",;")
    return re.split(r"\s*[,;\t]\s*", line) if re.search(r"[,;\t]", line) else line.split()


def numbers(line: str) -> Numbers | None:
    found = [FIELD.fullmatch(field) for field in fields(line)]
    matches = [match for match in found if match]
    if not found or len(matches) < len(found):
        return None
    # Arduino prints "ovf" for a float too large for it.
    values = tuple(float(match[2].lower().replace("ovf", "nan")) for match in matches)
    return Numbers(values, tuple(match[1] for match in matches) if all(match[1] for match in matches) else ())


def header(line: str, count: int) -> tuple[str, ...]:
    """The names in a line that could head rows of that many numbers. Words with only spaces between are prose."""
    names = tuple(fields(line))
    usable = re.search(r"[,;\t]", line) and len(set(names)) == len(names) == count
    return names if usable and all(re.fullmatch(r"[^\W\d][\w .()\[\]/%°-]*", name) for name in names) else ()
