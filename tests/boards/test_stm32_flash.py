"""The STM32F405's flash driver, which QEMU cannot run, against the controller as its manual (RM0090) describes it."""

import unicorn
from unicorn import arm_const

from regrow import toolchain
from regrow.boards import find_board
from regrow.firmware import board_files, link

FLASH, STORAGE = 0x0800_0000, 0x0800_4000
SECTORS = [(FLASH + 0x4000 * n, 0x4000) for n in range(4)] + [(FLASH + 0x10000, 0x10000)]
KEYR, SR, CR = 0xC04, 0xC0C, 0xC10
LOCK, STRT, BSY, PG, SER, WORDS = 1 << 31, 1 << 16, 1 << 16, 1, 2, 2 << 8
PROGRAM = """
#include "rg_port.h"
int main(void) {
    rg_storage_t s;
    rg_port_storage(&s);
    int failed = s.erase(s.context, 0) | s.erase(s.context, 3 * s.block_size);
    return failed | s.write(s.context, 4, " regrow!!" + 1, 8) | s.write(s.context, s.size - 4, "last", 4);
}
void *root __attribute__((used, section(".vectors"))) = main;
"""


class Controller:
    def __init__(self, cpu):
        self.cpu, self.control, self.keys, self.busy, self.faults = cpu, LOCK, [], 0, []

    def read(self, cpu, offset, size, data):
        if offset == SR:
            self.busy = max(self.busy - 1, 0)
            return BSY * bool(self.busy)
        return self.control

    def write(self, cpu, offset, size, value, data):
        if offset == KEYR:
            self.keys.append(value)
            self.require(self.control & LOCK, "a key while unlocked is a bus error")
            if self.keys == [0x45670123, 0xCDEF89AB]:
                self.control, self.keys = 0, []
        elif offset == CR and not self.control & LOCK:
            self.require(not self.busy, "CR written while busy")
            self.control = value & ~STRT
            if value & STRT and value & SER:
                start, length = SECTORS[value >> 3 & 15]
                self.cpu.mem_write(start, b"\xff" * length)
                self.busy = 3

    def program(self, cpu, access, address, size, value, data):
        self.require((self.control, size, self.busy, address % 4) == (PG | WORDS, 4, 0, 0), "a write out of sequence")
        self.busy = 3

    def require(self, condition, fault):
        self.faults += [] if condition else [fault]


def test_the_driver_unlocks_erases_programs_and_locks_as_the_manual_says():
    board = find_board("netduinoplus2")
    sources = board_files(board, ".c", ".h") | toolchain.shipped("regrow_firmware", "app/rg_port.h", "runtime/regrow.h")
    sources |= toolchain.shipped("regrow_firmware", "runtime/rg_platform.h") | {"main.c": PROGRAM}
    image = link(board, sources, "reset")
    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
    controller = Controller(cpu)
    cpu.mem_map(FLASH, 1 << 20)
    cpu.mem_map(0x2000_0000, board.ram)
    cpu.mmio_map(0x4002_3000, 4096, controller.read, None, controller.write, None)
    cpu.hook_add(unicorn.UC_HOOK_MEM_WRITE, controller.program, begin=FLASH, end=FLASH + (1 << 20))
    cpu.mem_write(board.origin, image.flash)
    cpu.reg_write(arm_const.UC_ARM_REG_SP, 0x2000_0000 + board.ram)
    cpu.reg_write(arm_const.UC_ARM_REG_LR, FLASH | 1)
    cpu.emu_start(image.symbols["main"], FLASH, count=100_000)

    assert (cpu.reg_read(arm_const.UC_ARM_REG_R0), controller.faults, controller.control) == (0, [], LOCK)
    blank, untouched = b"\xff" * 0x4000, bytes(0x4000)
    expected = untouched + blank[:4] + b"regrow!!" + blank[12:] + 2 * untouched + blank[4:] + b"last"
    assert cpu.mem_read(FLASH, len(expected)) == expected
