"""Prints a benchmark's tables as Markdown, and holds its figures to their targets."""

import sys
from collections.abc import Iterable, Sequence

_missed: list[str] = []


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def at_least(name: str, figure: float, target: float) -> None:
    _hold(name, figure, figure >= target, f"at least {target:,}")


def at_most(name: str, figure: float, target: float) -> None:
    _hold(name, figure, figure <= target, f"at most {target:,}")


def _hold(name: str, figure: float, met: bool, target: str) -> None:
    print(f"{'met   ' if met else 'MISSED'}  {name}: {round(figure, 2):,} ({target})", flush=True)
    if not met:
        _missed.append(name)


def finish() -> None:
    sys.exit(f"Missed: {'; '.join(_missed)}" if _missed else 0)
