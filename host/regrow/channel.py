"""Requests and their replies, over whatever carries the frames."""

from collections.abc import Callable, Iterator

from regrow_codegen.errors import RegrowError

from .protocol import Command, Reply, Status, parse_reply, request_frame

# Sends a frame, and yields the frames that come back.
Carrier = Callable[[bytes], Iterator[bytes]]

FAILURES = {
    Status.BUSY: "The device is in the middle of a training or a save. Let it finish, or restart it.",
    Status.FOREIGN: "The device's storage holds what a model with other features learned. `regrow reset` erases it.",
    Status.INVALID: "The device found the request invalid.",
    Status.FULL: "The device has no room left, in its storage or among its spare labels.",
    Status.IO: "The device could not write its storage. What was saved before is intact.",
    Status.REFUSED: "The firmware was built without this command.",
}


class Channel:
    """Over a carrier that loses nothing. `SerialChannel` is for a wire."""

    def __init__(self, carrier: Carrier) -> None:
        self._carrier = carrier
        self._sequence = 0
        self.payload = self.ask(Command.HELLO).value  # the most bytes of data in one request

    def ask(self, command: Command, argument: int = 0, data: bytes = b"", allowed: tuple[Status, ...] = ()) -> Reply:
        """Raises for any status but OK and the allowed ones."""
        reply = self._exchange(command, argument, data)
        if reply.status not in allowed:
            check(reply.status)
        return reply

    def _exchange(self, command: Command, argument: int, data: bytes) -> Reply:
        self._sequence = (self._sequence + 1) % 256
        replies = map(parse_reply, self._carrier(request_frame(self._sequence, command, argument, data)))
        return next(reply for reply in replies if reply)

    def read_all(self, command: Command, item_bytes: int = 1) -> bytes:
        """For commands that take the first item wanted, and reply with the number of items and some of them."""
        data = bytearray()
        while True:
            reply = self.ask(command, len(data) // item_bytes)
            data += reply.data
            if len(data) >= reply.value * item_bytes or not reply.data:
                return bytes(data)


def check(status: int) -> None:
    if status != Status.OK:
        raise RegrowError(
            next((text for known, text in FAILURES.items() if known == status), f"The device gave status {status}.")
        )
