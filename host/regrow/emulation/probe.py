"""Calls the functions of a linked program in Unicorn, and measures each call."""

import ctypes
import functools
from dataclasses import dataclass

import numpy as np
import unicorn
from unicorn.unicorn_py3 import unicorn as binding

from regrow_codegen.errors import RegrowError

from .. import toolchain
from ..image import Image
from .cycles import TAKEN_BRANCH, block_cost
from .machine import RAM_START, Machine

STACK = 128 << 10
SPACE = 4 << 20  # for arguments
PAINT = b"\xa5"
SLOTS = 1 << 18
BLOCK = np.dtype([("address", "u4"), ("size", "u4"), ("visits", "i8")])
COUNTS = np.dtype(
    [("end", "u8"), ("taken", "u8"), ("used", "u8"), ("blocks", BLOCK, SLOTS), ("slots", "u4", 2 * SLOTS)]
)


@dataclass(frozen=True)
class Cost:
    result: int
    instructions: int
    cycles: int
    stack: int  # bytes, by how much of a painted stack was overwritten


class Probe:
    def __init__(self, core: str, image: Image) -> None:
        self._image = image
        self.space = RAM_START + image.ram + 4096 & ~7  # an address that is free for arguments
        self._machine = Machine(core, image.flash, self.space - RAM_START + SPACE + STACK)
        self.cpu = self._machine.cpu
        for address, data in image.segments:
            self.cpu.mem_write(address, data)
        self._counts = np.zeros((), COUNTS)
        self._costs = np.empty((0, 2), np.int64)  # the instructions and cycles of each block seen
        self._hook = ctypes.c_size_t()

    def set_float_argument(self, bits: int) -> None:
        """A core with an FPU takes a float argument here, and the others among the integers."""
        if self._machine.core == "cortex-m4":
            self.cpu.reg_write(unicorn.arm_const.UC_ARM_REG_S0, bits & 0xFFFF_FFFF)

    def float_result(self) -> int:
        """The bits of the float that the last call returned."""
        hard = self._machine.core == "cortex-m4"
        return int(self.cpu.reg_read(unicorn.arm_const.UC_ARM_REG_S0)) if hard else self._machine.result

    def call(self, name: str, *arguments: int) -> int:
        """Without measuring, which is many times quicker."""
        self._count(False)
        return self._machine.call(self._image.symbols[name], *arguments)

    def measure(self, name: str, *arguments: int) -> Cost:
        return self.measure_parts(name, None, *arguments)[0]

    def measure_parts(self, name: str, marker: str | None, *arguments: int) -> list[Cost]:
        """The cost up to each call of the function `marker`, and then up to the end."""
        address, parts = self._image.symbols[name], []
        self._count(True)
        self._counts["end"], self._counts["taken"] = address & ~1, 1  # the return is a branch too
        self.cpu.mem_write(self._machine.ram_end - STACK, PAINT * STACK)
        if marker:
            at = self._image.symbols[marker] & ~1
            hook = self.cpu.hook_add(unicorn.UC_HOOK_BLOCK, lambda *_: parts.append(self._lap(0)), begin=at, end=at)
            self.cpu.ctl_flush_tb()  # type: ignore[attr-defined]
        try:
            result = self._machine.call(address, *arguments)
        finally:
            if marker:
                self.cpu.hook_del(hook)
                self.cpu.ctl_flush_tb()  # type: ignore[attr-defined]
        return [*parts, self._lap(result)]

    def _lap(self, result: int) -> Cost:
        """Takes the counts so far, and starts them and the stack's paint afresh."""
        core, counts, bottom = self._machine.core, self._counts, self._machine.ram_end - STACK
        if counts["used"] == SLOTS:
            raise RegrowError(f"The program has over {SLOTS:,} blocks of code, too many to count. Use fewer rows.")
        blocks = counts["blocks"][: counts["used"]]
        new = blocks[len(self._costs) :].tolist()
        costs = [block_cost(core, bytes(self.cpu.mem_read(address, size))) for address, size, _ in new]
        self._costs = np.vstack([self._costs, *costs])
        instructions, cycles = (blocks["visits"] @ self._costs).tolist()
        cycles += int(counts["taken"]) * TAKEN_BRANCH[core]
        blocks["visits"] = counts["taken"] = 0
        stack = len(self.cpu.mem_read(bottom, STACK).lstrip(PAINT))
        if (free := stack - (self._machine.ram_end - self._machine.stack_pointer)) > 0:
            self.cpu.mem_write(self._machine.ram_end - stack, PAINT * free)
        return Cost(result, instructions, cycles, stack)

    def _count(self, on: bool) -> None:
        # A block hook, because the hook for single instructions misses the skipped ones of an IT block.
        if on == bool(self._hook):
            return
        # Unicorn's Python binding takes only hooks in Python, so this goes to its C library.
        library, engine = binding.uclib, self.cpu._uch
        if on:
            counts, everywhere = ctypes.c_void_p(self._counts.ctypes.data), (ctypes.c_uint64(1), ctypes.c_uint64(0))
            library.uc_hook_add(engine, ctypes.byref(self._hook), unicorn.UC_HOOK_BLOCK, _visit(), counts, *everywhere)
        else:
            library.uc_hook_del(engine, self._hook)
            self._hook.value = 0
        self.cpu.ctl_flush_tb()  # type: ignore[attr-defined]


@functools.cache
def _visit() -> ctypes.c_void_p:
    library = toolchain.host_library(toolchain.shipped("regrow.emulation", "counter.c"), "counter.c")
    return ctypes.cast(ctypes.CDLL(str(library)).visit, ctypes.c_void_p)
