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
    first_silence: float  # seconds until its first line on standard error, or its end


def regrow_command(folder: str, *arguments: object) -> Ran:
    command, times = [sys.executable, "-m", "regrow", *map(str, arguments), "--json"], [time.perf_counter()]
    with tempfile.TemporaryFile("w+") as out:
        process, lines = subprocess.Popen(command, cwd=folder, stdout=out, stderr=subprocess.PIPE, text=True), [""]
        for line in process.stderr or ():
            lines.append(line.rstrip())
            times.append(time.perf_counter())
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter())
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        printed = out.read()
    if not printed and process.returncode != 2:
        sys.exit("\n".join(lines))
    result = json.JSONDecoder().raw_decode(printed)[0] if printed else None  # the monitor prints one a line
    return Ran(result, lines[-1], times[-1] - times[0], usage.ru_maxrss / 1024, times[1] - times[0])
