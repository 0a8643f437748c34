"""Builds one function with gcc -O2 for a core, and measures its calls in an emulator."""

import socket
import struct
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regrow import toolchain
from regrow.boards import find_board
from regrow.emulation import simavr
from regrow.emulation.probe import Probe
from regrow.image import Image, read_image

ARM = {
    "cortex-m0": ("-mcpu=cortex-m0", "-mthumb"),
    "cortex-m4": ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
}
FLAGS = ("-O2", "-w", "-I.", "-ffunction-sections", "-fdata-sections", "-fno-exceptions", "-Wl,--gc-sections")

# Takes rows over the UART, and answers each with its result and Timer1's count of cycles.
AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/io.h>
#include <stdint.h>
uint32_t ENTRY(const void *x);
static volatile uint16_t overflows;
ISR(TIMER1_OVF_vect) { overflows++; }
int main(void) {
    static uint8_t row[ROW_BYTES];
    uint32_t reply[2];
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);
    TIMSK1 = _BV(TOIE1);
    TCCR1B = _BV(CS10);
    for (;;) {
        for (unsigned i = 0; i < ROW_BYTES; i++) { loop_until_bit_is_set(UCSR0A, RXC0); row[i] = UDR0; }
        TCNT1 = 0;
        TIFR1 = _BV(TOV1);
        overflows = 0;
        sei();
        const uint16_t start = TCNT1;
        reply[0] = ENTRY(row);
        const uint16_t end = TCNT1;
        cli();
        reply[1] = ((uint32_t)overflows << 16 | end) - start - 4; /* less the reading of the timer */
        for (unsigned i = 0; i < 8; i++) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = ((uint8_t *)reply)[i]; }
    }
}
"""


@dataclass(frozen=True, eq=False)
class Subject:
    """C or C++ with a function that takes one row and returns a 32-bit label or a float."""

    sources: Mapping[str, str]
    entry: str
    rows: np.ndarray
    returns_float: bool


@dataclass(frozen=True, eq=False)
class Measured:
    counts: np.ndarray  # per row: instructions, or on AVR cycles
    cycles: float
    flash: int
    answers: np.ndarray


def link_arm(core: str, sources: Mapping[str, str], entries: Sequence[str]) -> Image:
    compiler = toolchain.system_tool("arm-none-eabi-gcc", "gcc-arm-none-eabi libnewlib-arm-none-eabi")
    command = [compiler, *ARM[core], *FLAGS, "--specs=nano.specs", "--specs=nosys.specs", "-nostartfiles", "-Tlink.ld"]
    command += [f"-Wl,-e,{entries[0]}", *(f"-Wl,-u,{entry}" for entry in entries), *_units(sources), "-lm"]
    return read_image(
        toolchain.build(command, {**sources, **toolchain.shipped("regrow_boards", "virtual/link.ld")}, ".elf")
    )


def measure(core: str, subject: Subject) -> Measured:
    if core == "avr":
        return _measure_avr(subject)
    image = link_arm(core, subject.sources, [subject.entry])
    probe = Probe(core, image)
    costs, answers = [], []
    for row in subject.rows:
        probe.cpu.mem_write(probe.space, row.tobytes())
        costs.append(probe.measure(subject.entry, probe.space, len(row)))
        answers.append(probe.float_result() if subject.returns_float else costs[-1].result)
    counts = np.array([cost.instructions for cost in costs])
    return Measured(counts, float(np.mean([cost.cycles for cost in costs])), len(image.flash), _typed(subject, answers))


def _measure_avr(subject: Subject) -> Measured:
    board = find_board("mega2560")
    rows = subject.rows.astype(np.float32) if subject.rows.dtype == np.float64 else subject.rows  # AVR's double
    sources = {**subject.sources, "main.c": AVR_MAIN}
    command = [toolchain.system_tool("avr-gcc", "gcc-avr avr-libc"), f"-mmcu={board.chip}", *FLAGS]
    command += [f"-DENTRY={subject.entry}", f"-DROW_BYTES={rows[0].nbytes}", *_units(sources)]
    image = read_image(toolchain.build(command, sources, ".elf"))
    replies = []
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        memory = Path(folder, "flash")
        memory.write_bytes(image.flash.ljust(board.memory_bytes, b"\xff"))
        with simavr.powered(board, memory, listener), socket.create_connection(listener.getsockname(), 20) as line:
            stream = line.makefile("rb")
            for row in rows:
                line.sendall(row.tobytes())
                replies.append(struct.unpack("<II", stream.read(8)))
    answers, counts = np.array(replies).T
    return Measured(counts, float(counts.mean()), len(image.flash), _typed(subject, answers.tolist()))


def _units(sources: Mapping[str, str]) -> list[str]:
    return sorted(name for name in sources if name.endswith((".c", ".cpp")))


def _typed(subject: Subject, words: list[int]) -> np.ndarray:
    return np.array(words, np.uint32).view(np.float32 if subject.returns_float else np.int32)
