"""Greets a board, and works out why one does not answer."""

import re
import struct
import time
from dataclasses import dataclass

from regrow_codegen.errors import RegrowError

from .line import Line
from .protocol import VERSION, Command, request_frame

OTHER_BAUDS = (115_200, 9_600, 57_600, 38_400, 19_200, 230_400, 460_800, 921_600)
PATIENCE = 8.0  # seconds, which covers a bootloader's wait
BAUD_PATIENCE = 0.3


@dataclass(frozen=True)
class Greeting:
    payload: int  # the most bytes of data in one request
    signature: int  # of the model
    clock_hz: int  # 0 if the firmware has no timer


def try_greeting(line: Line, sequence: int, seconds: float) -> Greeting | None:
    deadline, wait = time.monotonic() + seconds, 0.05 + 400 / line.baud
    while time.monotonic() < deadline:
        line.write(request_frame(sequence, Command.HELLO))
        again, wait = min(time.monotonic() + wait, deadline), min(1.3 * wait, 0.5)
        while (left := again - time.monotonic()) > 0:
            for reply in line.read(left):
                if reply.version != VERSION:
                    raise RegrowError(
                        f"The firmware speaks protocol {reply.version}, and this Regrow {VERSION}. Flash it again."
                    )
                if reply.sequence == sequence and len(reply.data) == 8:
                    return Greeting(reply.value, *struct.unpack("<II", reply.data))
    return None


def greet(line: Line, sequence: int) -> Greeting:
    if greeting := try_greeting(line, sequence, PATIENCE):
        return greeting
    raise no_answer(line)


def is_text(heard: bytes) -> bool:
    return len(re.findall(r"[\0-\x06\x0e-\x1a\ufffd]", heard.decode(errors="replace"))) * 10 < len(heard)


def no_answer(line: Line) -> RegrowError:
    """Goes by what the board did send, and tries the other usual baud rates."""
    heard, asked, silent = line.heard, line.baud, f"The board on {line.port} does not answer"
    fix = "Put Regrow's firmware on it with `regrow flash`, or add the serial link to your sketch."
    if b">>> " in heard:
        return RegrowError(f"{silent}: it is at MicroPython's prompt. Reset it, or run `regrow flash`.")
    if is_text(heard):
        said = (heard.decode(errors="replace").strip().splitlines() or [""])[-2:][0]
        return RegrowError(f"{silent}: it runs other firmware, which prints {said[:60]!r}. {fix}")
    for baud in () if "://" in line.port else (baud for baud in OTHER_BAUDS if baud != asked):
        line.set_baud(baud)
        line.read(0)
        line.heard = b""
        if try_greeting(line, 1, BAUD_PATIENCE):
            return RegrowError(f"{silent} at {asked} baud, but it does at {baud}. Give --baud {baud}.")
        if len(line.heard) > 8 and is_text(line.heard):
            return RegrowError(f"{silent} at {asked} baud, but it prints text at {baud}. Give --baud {baud}.")
    if heard:
        return RegrowError(f"{silent}, and what it sends is not text at {asked} baud. Check --baud. {fix}")
    return RegrowError(f"{silent} at {asked} baud. Check the port and --baud. {fix}")
