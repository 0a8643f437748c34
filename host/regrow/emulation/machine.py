"""A virtual board's core and memory in Unicorn."""

import struct

import unicorn
from unicorn import arm_const, riscv_const

from regrow_codegen.errors import RegrowError

RAM_START = 0x2000_0000
RETURN = 0x1FFF_F000  # where a called function returns to, and the machine stops
PAGE = 4096


class Machine:
    def __init__(self, core: str, flash: bytes, ram: int) -> None:
        self.core = core
        self.ram_end = RAM_START + ram
        self.thumb = core != "rv32"
        if self.thumb:
            # With UC_MODE_MCLASS, an "M0" would run M4 instructions without a fault.
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.cpu.ctl_set_cpu_model(
                arm_const.UC_CPU_ARM_CORTEX_M0 if core == "cortex-m0" else arm_const.UC_CPU_ARM_CORTEX_M4
            )
            self._stack, self._return = arm_const.UC_ARM_REG_SP, arm_const.UC_ARM_REG_LR
            self._arguments = range(arm_const.UC_ARM_REG_R0, arm_const.UC_ARM_REG_R0 + 4)
        else:
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self._stack, self._return = riscv_const.UC_RISCV_REG_SP, riscv_const.UC_RISCV_REG_RA
            self._arguments = range(riscv_const.UC_RISCV_REG_A0, riscv_const.UC_RISCV_REG_A0 + 4)
        self.cpu.mem_map(0, -(-len(flash) // PAGE) * PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.cpu.mem_map(RAM_START, -(-ram // PAGE) * PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        self.cpu.mem_map(RETURN, PAGE)
        self.cpu.mem_write(0, flash)

    def boot(self) -> None:
        """Runs from the two words at address 0 until the machine is stopped."""
        stack, entry = struct.unpack("<II", self.cpu.mem_read(0, 8))
        self._run(entry, stack)

    def call(self, address: int, *arguments: int) -> int:
        """Calls a function with up to four integers or addresses, and returns its integer result."""
        for register, value in zip(self._arguments, arguments, strict=False):
            self.cpu.reg_write(register, value & 0xFFFF_FFFF)
        self._run(address, self.ram_end)
        return self.result

    @property
    def result(self) -> int:
        return int(self.cpu.reg_read(self._arguments[0]))

    @property
    def stack_pointer(self) -> int:
        return int(self.cpu.reg_read(self._stack))

    def _run(self, entry: int, stack: int) -> None:
        self.cpu.reg_write(self._stack, stack)
        self.cpu.reg_write(self._return, RETURN | self.thumb)
        try:
            self.cpu.emu_start(entry | self.thumb, RETURN)
        except unicorn.UcError as error:
            raise RegrowError(f"The emulated {self.core} crashed: {error}.") from error
