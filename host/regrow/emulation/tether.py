"""Runs an emulator as a process that cannot outlive this one."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any

from regrow_codegen.errors import RegrowError

# A second shell ends the whole group when its standard input closes, however this process ends.
WATCH = "read -r _; kill -9 0"


@contextlib.contextmanager
def tethered(
    command: Sequence[str], descriptors: Sequence[int] = (), **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """It is in a process group of its own, so that Ctrl-C leaves it running until its memory has been kept."""
    if os.name != "posix":
        raise RegrowError("This emulator needs Linux or macOS. Use WSL, a virtual board, or a real one with --port.")
    with subprocess.Popen(["sh", "-c", WATCH], stdin=subprocess.PIPE, process_group=0) as watcher:
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, **options}
        with subprocess.Popen(command, pass_fds=descriptors, process_group=watcher.pid, **options) as process:
            try:
                yield process
            finally:
                process.kill()
