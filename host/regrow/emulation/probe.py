"""Calls the functions of a linked program in Unicorn, and measures each call."""

from dataclasses import dataclass

import unicorn

from ..image import Image
from .cycles import TAKEN_BRANCH, block_cost
from .machine import RAM_START, Machine

STACK = 128 << 10
SPACE = 4 << 20  # for arguments
PAINT = b"\xa5"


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
        self._visits: dict[tuple[int, int], int] = {}
        self._costs: dict[tuple[int, int], tuple[int, int]] = {}
        self._end = self._taken = 0
        self._hook: int | None = None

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
        core, address, bottom = self._machine.core, self._image.symbols[name], self._machine.ram_end - STACK
        self._count(True)
        self._visits.clear()
        self._end, self._taken = address & ~1, 0
        self.cpu.mem_write(bottom, PAINT * STACK)
        result = self._machine.call(address, *arguments)
        instructions, cycles = 0, (self._taken + 1) * TAKEN_BRANCH[core]  # the return is a branch too
        for block, visits in self._visits.items():
            if block not in self._costs:
                self._costs[block] = block_cost(core, bytes(self.cpu.mem_read(*block)))
            instructions += visits * self._costs[block][0]
            cycles += visits * self._costs[block][1]
        return Cost(result, instructions, cycles, len(self.cpu.mem_read(bottom, STACK).lstrip(PAINT)))

    def _count(self, on: bool) -> None:
        # A block hook, because the hook for single instructions misses the skipped ones of an IT block.
        if on == (self._hook is not None):
            return
        if self._hook is None:
            self._hook = self.cpu.hook_add(unicorn.UC_HOOK_BLOCK, self._visit)
        else:
            self.cpu.hook_del(self._hook)
            self._hook = None
        self.cpu.ctl_flush_tb()  # type: ignore[attr-defined]

    def _visit(self, _cpu: object, address: int, size: int, _data: object) -> None:
        block = address, size
        self._visits[block] = self._visits.get(block, 0) + 1
        self._taken += address != self._end
        self._end = address + size
