"""The host's side of the serial protocol's frames. docs/protocol.md has the bytes."""

import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum

VERSION = 1
END = b"\xc0"
HEAD = struct.Struct("<BBBBI")
REQUEST, REPLY, WINDOWED, READING = range(4)  # the kinds of message
WINDOW_UNIT = 8  # bytes


class Command(IntEnum):
    HELLO = 0
    DESCRIBE = 1
    PREDICT = 2
    RUN = 3
    STATUS = 4
    READ_SAMPLES = 5
    READ_BANK = 6
    TALLY = 7
    OBSERVE = 8
    TIME = 9
    WRITE_ROW = 10
    WATCH = 11
    PING = 12
    ADD = 16
    NAME_LABEL = 17
    RETRAIN = 18
    SAVE = 19
    RESET = 20
    WRITE_BANK = 21
    USE_BANK = 22
    FEED = 23


class Status(IntEnum):
    """rg_status_t."""

    OK = 0
    BUSY = 1
    KEPT = 2
    STALE = 3
    EMPTY = 4
    FOREIGN = 5
    DAMAGED = 6
    INVALID = 7
    FULL = 8
    IO = 9
    REFUSED = 10
    CLOSED = 11


@dataclass(frozen=True)
class Reply:
    version: int
    sequence: int
    status: int
    value: int
    data: bytes
    kind: int = REPLY


def request_frame(
    sequence: int, command: int, argument: int = 0, data: bytes = b"", window: tuple[int, int] | None = None
) -> bytes:
    """A `window` asks for only a part of the reply's data: its offset and its size, in whole units."""
    message = HEAD.pack(VERSION, sequence, command, WINDOWED if window else REQUEST, argument)
    if window:
        message += struct.pack("<HH", window[0] // WINDOW_UNIT, window[1] // WINDOW_UNIT)
    message += data
    message += struct.pack("<I", zlib.crc32(message))
    return END + message.replace(b"\xdb", b"\xdb\xdd").replace(END, b"\xdb\xdc").replace(b"\3", b"\xdb\xde") + END


def parse_reply(frame: bytes) -> Reply | None:
    """A reply or a reading. None for noise, a damaged frame, or the echo of a request."""
    message = frame.strip(END).replace(b"\xdb\xdc", END).replace(b"\xdb\xdd", b"\xdb")
    if len(message) < HEAD.size + 4 or struct.pack("<I", zlib.crc32(message[:-4])) != message[-4:]:
        return None
    version, sequence, status, kind, value = HEAD.unpack_from(message)
    return Reply(version, sequence, status, value, message[HEAD.size : -4], kind) if kind in (REPLY, READING) else None
