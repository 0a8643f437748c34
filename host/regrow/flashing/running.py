"""Runs PlatformIO or mpremote, which are an optional extra."""

import contextlib
import importlib.util
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence

from ..extras import missing

PYTHON = (sys.executable,)


def run_tool(
    module: str, arguments: Sequence[str], on_line: Callable[[str], None], settings: Mapping[str, str] | None = None
) -> tuple[bool, str]:
    """Whether it succeeded, and all that it printed."""
    if not importlib.util.find_spec(module):
        raise missing(module, "boards")
    lines = []
    with subprocess.Popen(
        [*PYTHON, "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **(settings or {}), "PYTHONUNBUFFERED": "1"},
        text=True,
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                on_line(line.rstrip())
        except BaseException:
            # Ctrl-C reaches it too, but at some moments PlatformIO then waits for ever on a thread of its own.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
            process.kill()
            raise
    return not process.returncode, "".join(lines)
