"""Counts the instructions in a block of machine code, and models their cycles at zero wait states.

An instruction takes 1 cycle. A load takes 2, but on Cortex-M4 only 1 straight after another load. A
store takes 2 on Cortex-M0. LDRD and STRD take 3, and LDM, STM, PUSH and POP 1 plus their registers.
"""

import struct

TAKEN_BRANCH = {"cortex-m0": 1, "cortex-m4": 2, "rv32": 1}  # further cycles
LOAD, STORE = -1, -2  # in place of a number of cycles


def block_cost(core: str, code: bytes) -> tuple[int, int]:
    """Instructions and cycles, without the cost of a taken branch at the end."""
    halves = [*struct.unpack(f"<{len(code) // 2}H", code), 0]
    at = instructions = cycles = previous = 0
    while at < len(halves) - 1:
        first = halves[at]
        wide = first & 3 == 3 if core == "rv32" else first >= 0xE800
        kind = _risc_v(first) if core == "rv32" else _thumb32(first, halves[at + 1]) if wide else _thumb16(first)
        if kind == LOAD:
            cycles += 1 if core == "cortex-m4" and previous == LOAD else 2
        else:
            cycles += 1 + (core == "cortex-m0") if kind == STORE else kind
        at, instructions, previous = at + 1 + wide, instructions + 1, kind
    return instructions, cycles


def _risc_v(first: int) -> int:
    return LOAD if first & 0x7F == 0x03 or first & 0xE001 == 0x4000 else 1


def _thumb16(code: int) -> int:
    if code >> 11 == 0b01001:
        return LOAD
    if code >> 12 == 0b0101:
        return LOAD if code >> 9 & 7 >= 3 else STORE
    if 0b0110 <= code >> 12 <= 0b1001:
        return LOAD if code & 0x800 else STORE
    if code >> 12 == 0b1100:
        return 1 + (code & 0xFF).bit_count()
    return 1 + (code & 0x1FF).bit_count() if code & 0xF600 == 0xB400 else 1


def _thumb32(first: int, second: int) -> int:
    if first & 0xFE40 == 0xE800:
        return 1 + second.bit_count()
    if first & 0xFE40 == 0xE840:
        return 3 if first & 0x120 else LOAD  # the others here are table branches and exclusives
    if first & 0xFE00 == 0xF800 or first & 0xFF20 == 0xED00:
        return LOAD if first & 0x10 else STORE
    return 1 + (second & 0xFF) if first & 0xFE00 == 0xEC00 and first & 0x180 else 1
