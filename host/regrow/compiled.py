"""The emitted C, built for this machine and called through cffi."""

from collections.abc import Iterator
from typing import Any

import cffi
import numpy as np

from regrow_codegen.description import Description
from regrow_codegen.emit import emit
from regrow_codegen.link import Link

from . import toolchain
from .channel import Channel, check
from .model import Model
from .rows import as_rows
from .session import Session

LINK = Link(payload=60_000)
WIDEST = 16384  # row that library.c narrows from doubles

ffi = cffi.FFI()
ffi.cdef("""
    void library_predict(void *state, const void *rows, bool doubles, size_t count, size_t output_bytes,
                         unsigned left_out, void *out);
    int library_add(void *state, const void *rows, const void *labels, size_t count);
    void library_layers(void *state, const void *rows, size_t count, const size_t *sizes, void **outputs);
    size_t library_push(void *state, bool restart, const void *samples, size_t count, void *out);
    size_t library_exchange(void *state, void *link, const char *frame, size_t size, void *reply);
""")


class Compiled(Session):
    """Not for two threads at once. Compile one for each: the second costs only its state."""

    def __init__(self, model: Model) -> None:
        sources = emit(model.program, LINK) | toolchain.shipped("regrow_firmware", "app/library.c")
        library = toolchain.host_library(sources, "library.c")
        self._program = model.program
        self._library = ffi.dlopen(str(library))
        link_bytes = LINK.struct(model.program).nbytes
        state, link = (ffi.new("uint64_t[]", size // 8 + 1) for size in (model.program.ram, link_bytes))
        reply = bytearray(4 * link_bytes + 4096)
        self._state, exchange = state, self._library.library_exchange

        def carry(frame: bytes) -> Iterator[bytes]:
            yield bytes(reply[: exchange(state, link, frame, len(frame), ffi.from_buffer(reply))])

        super().__init__(Channel(carry), Description.of(model.graph), model)

    def _answer(self, X: Any, output_bytes: int, left_out: int = 0) -> np.ndarray:
        rows = as_rows(self.interface, X, keep_doubles=self.interface.input.size <= WIDEST)
        out = np.empty(len(rows) * (output_bytes or 4), np.uint8)
        given = (ffi.from_buffer(rows), rows.dtype == np.float64, len(rows))
        self._library.library_predict(self._state, *given, output_bytes, left_out, ffi.from_buffer(out))
        return out

    def layer_outputs(self, X: Any) -> list[np.ndarray]:
        rows, tensors = as_rows(self.interface, X), self._program.graph.tensors[1:]
        outputs = [np.empty((len(rows), tensor.size), tensor.dtype) for tensor in tensors]
        sizes, places = [tensor.nbytes for tensor in tensors], list(map(ffi.from_buffer, outputs))
        self._library.library_layers(self._state, ffi.from_buffer(rows), len(rows), sizes, places)
        return outputs

    def _feed(self, samples: np.ndarray, restart: bool, answer_bytes: int) -> np.ndarray:
        out = np.empty(len(samples) * answer_bytes, np.uint8)
        given = ffi.from_buffer(samples), len(samples), ffi.from_buffer(out)
        return out[: self._library.library_push(self._state, restart, *given) * answer_bytes]

    def _add(self, rows: np.ndarray, targets: np.ndarray) -> None:
        check(self._library.library_add(self._state, ffi.from_buffer(rows), ffi.from_buffer(targets), len(rows)))
