"""Runs a `regrow` command as a user does, and measures it."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# A child's peak of memory starts at its parent's, so a small parent stands between.
LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss, file=sys.stderr)"""


@dataclass(frozen=True)
class Ran:
    result: Any  # the JSON that it printed, or None if it refused
    message: str  # its last line on standard error
    seconds: float
    megabytes: float  # of memory, at its peak
    first_silence: float  # seconds until its first line on standard error, or its end


def regrow_command(folder: str, *arguments: object, under: Sequence[str] = ()) -> Ran:
    """`under` is a program that runs it, such as one that sets limits."""
    command, times = [*under, sys.executable, "-m", "regrow", *map(str, arguments), "--json"], [time.perf_counter()]
    with tempfile.TemporaryFile("w+") as out:
        launch, lines = [sys.executable, "-Sc", LAUNCHER, *command], [""]
        with subprocess.Popen(launch, cwd=folder, stdout=out, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or ():
                lines.append(line.rstrip())
                times.append(time.perf_counter())
        out.seek(0)
        printed = out.read()
    status, kilobytes = map(int, lines.pop().split())
    if not printed and status != 2:
        sys.exit("\n".join([f"{command} ended with {status}", *lines]))
    result = json.JSONDecoder().raw_decode(printed)[0] if printed else None  # the monitor prints one a line
    return Ran(result, lines[-1], times[-1] - times[0], kilobytes / 1024, times[1] - times[0])
