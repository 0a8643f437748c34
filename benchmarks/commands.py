"""Runs a `regrow` command as a user does, and measures it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Ran:
    result: Any  # the JSON that it printed, or None if it refused
    message: str  # its last line on standard error
    seconds: float
    megabytes: float  # of memory, at its peak


def regrow_command(folder: str, *arguments: object) -> Ran:
    command, start = [sys.executable, "-m", "regrow", *map(str, arguments), "--json"], time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as notes:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=notes)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        notes.seek(0)
        printed, lines = out.read(), notes.read().splitlines() or [""]
    if not printed and process.returncode != 2:
        sys.exit("\n".join(lines))
    return Ran(json.loads(printed) if printed else None, lines[-1], time.perf_counter() - start, usage.ru_maxrss / 1024)
