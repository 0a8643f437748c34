"""Installs a model's module and main.py on a MicroPython board, with mpremote."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from regrow_codegen.errors import RegrowError
from regrow_codegen.program import Program

from ..packaging import write_package
from ..packaging.micropython import board_files, memory_bytes
from ..packaging.mpy_file import ARCHES, SUB_VERSION, VERSION
from .running import run_tool

ASK = """import gc, os, sys
gc.collect()
disk = os.statvfs(".")
print("regrow:", getattr(sys.implementation, "_mpy", 0), gc.mem_free(), disk[0] * disk[3])"""
# A main.py that serves this module may hold the user's own work, and stays. Any other is set aside, never lost.
PUT_IN_PLACE = """import os
os.rename("regrow.mpy.new", "{name}.mpy")
names = os.listdir()
old = open("main.py", "rb").read() if "main.py" in names else b""
if b"{name}.link(" in old:
    os.remove("regrow.py.new")
else:
    if old:
        aside = next(n for n in ("main.%d.bak" % i for i in range(1, 10000)) if n not in names)
        os.rename("main.py", aside)
        print("regrow:", aside)
    os.rename("regrow.py.new", "main.py")"""
HEAP_MARGIN = 4096  # bytes, for main.py


def install(program: Program, port: str, note: Callable[[str], None]) -> None:
    """The board is reset afterwards, which starts main.py."""
    note(f"Asking the board on {port} about itself")
    abi, heap, disk = map(int, re.findall(r"regrow: (\d+) (\d+) (\d+)", _mpremote(port, "exec", ASK))[-1])
    arch = arch_for(abi)
    note(f"Building the module for {arch}")
    files = board_files(program, arch)
    module, learner = len(files[f"{program.name}.mpy"]), program.graph.learner
    stored = learner.shape.storage_bytes() if learner else 0
    for what, needed, free in (
        ("heap", module + memory_bytes(program) + stored + HEAP_MARGIN, heap),
        ("its file system", module + stored + HEAP_MARGIN, disk),
    ):
        if needed > free:
            raise RegrowError(
                f"The model is too big for the board: it needs {needed:,} bytes of {what}, and {free:,} are free. "
                "Use a smaller model or capacity, or build it into MicroPython, where its constants stay in flash."
            )
    note(f"Copying {program.name}.mpy and main.py")
    with tempfile.TemporaryDirectory() as folder:
        mpy, main = map(str, write_package(Path(folder), files))
        finish = PUT_IN_PLACE.format(name=program.name)
        copies = ("cp", mpy, ":regrow.mpy.new", "+", "cp", main, ":regrow.py.new", "+")
        for aside in re.findall(r"regrow: (\S+)", _mpremote(port, *copies, "exec", finish, "+", "reset")):
            note(f"The board's own main.py is now {aside}")


def arch_for(abi: int) -> str:
    """From sys.implementation._mpy, which packs the file version, its sub-version and the architecture."""
    if (abi & 0xFF, abi >> 8 & 3) != (VERSION, SUB_VERSION):
        raise RegrowError(
            f"This MicroPython does not load .mpy files of version {VERSION}.{SUB_VERSION}. Install 1.23 to 1.29, or "
            "build it with the usermod folder of `regrow emit --format micropython`."
        )
    number = abi >> 10 & 0xF
    # A Cortex-M also runs the code of those before it.
    usable = [name for name, arch in ARCHES.items() if arch.number == number or 4 <= arch.number < number <= 8]
    if not usable:
        raise RegrowError(
            "Regrow has no native module for this board's processor. Build MicroPython with the usermod folder of "
            "`regrow emit --format micropython`."
        )
    return usable[-1]


def _mpremote(port: str, *commands: str) -> str:
    done, log = run_tool("mpremote", ["connect", f"port:{port}", *commands], lambda line: None)
    if "could not enter raw repl" in log:
        raise RegrowError(f"The board on {port} does not answer as MicroPython. Install MicroPython on it first.")
    if not done:
        raise RegrowError(f"mpremote failed: {(log.strip().splitlines() or ['no reason given'])[-1]}. Try again.")
    return log
